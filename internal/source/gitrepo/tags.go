package gitrepo

import (
	"errors"
	"fmt"
	"strings"

	"github.com/hubward/hubward/internal/source"
)

// Choose returns the tag that a range comes to. Any other revision has no tag, and nor has a range that
// is taken as a ref's name. What is to be looked up is then name.
func (r *Refs) Choose(revision string) (name, tag string, err error) {
	wanted, isRange := source.ParseTagRange(revision)
	if !isRange {
		return revision, "", nil
	}
	_, err = r.findName(wanted.Range)
	isName := !errors.Is(err, source.ErrNoRevision)
	if isName && !wanted.TagsFirst {
		return wanted.Range, "", nil
	}
	var tags []string
	for ref := range r.hashes {
		if name, isTag := strings.CutPrefix(ref, tagPrefix); isTag {
			tags = append(tags, name)
		}
	}
	if tag = wanted.Highest(tags); tag != "" {
		return tagPrefix + tag, tag, nil
	} else if isName {
		return wanted.Range, "", nil
	}
	return "", "", fmt.Errorf("%w: no tag is in that range", noRevision(wanted.String()))
}
