package source

import (
	"strings"

	"github.com/Masterminds/semver/v3"
)

// TagRange is a revision that stands for the highest of some git tags.
type TagRange struct {
	// Prefix starts every tag that counts, and is no part of its version.
	Prefix string
	// Range is as it was written. One such as 1.x may also be a ref's name.
	Range string
	// TagsFirst says that a tag which fits wins over a ref of that name.
	TagsFirst bool

	constraints *semver.Constraints
}

// ParseTagRange reports whether a revision is a range. A version, even a partial one such as v1, is only a name, and so is x.
func ParseTagRange(revision string) (TagRange, bool) {
	found := TagRange{Range: revision}
	if inner, closed := strings.CutSuffix(revision, "]"); closed {
		found.Prefix, found.Range, found.TagsFirst = strings.Cut(inner, "[")
	}
	// Every app's revision comes by here, and nearly all are plain names.
	if !strings.ContainsAny(found.Range, "*xX<>=~^|, ") || strings.EqualFold(found.Range, "x") || isVersion(found.Range) {
		return TagRange{}, false
	}
	var err error
	found.constraints, err = semver.NewConstraint(found.Range)
	return found, err == nil
}

// TagsFirst returns the revision that means what Argo CD makes of a tagPrefix, which may be empty, and a targetRevision.
// Where it matters, a range is written PREFIX[RANGE], as no ref can be.
func TagsFirst(prefix, revision string) string {
	const hashLength = 40
	switch found, isRange := ParseTagRange(revision); {
	case isRange && !found.TagsFirst && (prefix != "" || !strings.ContainsAny(revision, "*~^ ")):
		return prefix + "[" + revision + "]"
	case prefix != "" && isVersion(revision) && (len(revision) != hashLength || strings.Contains(revision, ".")):
		return prefix + revision
	}
	return revision
}

func isVersion(text string) bool {
	_, err := semver.NewVersion(text)
	return err == nil
}

// Highest returns the tag with the highest version in the range, if there is one. Of equal versions it takes the first by name.
func (r TagRange) Highest(tags []string) (chosen string) {
	var best *semver.Version
	for _, tag := range tags {
		text, counts := strings.CutPrefix(tag, r.Prefix)
		if !counts {
			continue
		}
		version, err := semver.NewVersion(text)
		if err != nil || !r.constraints.Check(version) {
			continue
		}
		if best == nil || version.GreaterThan(best) || version.Equal(best) && tag < chosen {
			best, chosen = version, tag
		}
	}
	return chosen
}

// String is for people.
func (r TagRange) String() string {
	if r.Prefix == "" {
		return r.Range
	}
	return r.Prefix + "[" + r.Range + "]"
}
