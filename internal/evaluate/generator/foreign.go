package generator

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/source"
)

// tameWord stands for a text of which nothing harmless is left.
const tameWord = "x"

var errNoProvider = errors.New("one of github, gitlab and gitea is required")

// foreign marks a row from a forge, whose text nobody has reviewed. That must neither run as a template nor harm other rows.
type foreign struct {
	// pull is nil for a repo's row.
	pull *source.PullRequestRef
	// tame returns harmless values for the keys that hold such text.
	tame func() values.Map
}

func (r *Row) isForeign() (found bool) {
	r.visit(func(part *content) { found = found || part.foreign != nil })
	return found
}

// PullRequests returns those that the row is made of.
func (r *Row) PullRequests() (pulls []*source.PullRequestRef) {
	r.visit(func(part *content) {
		if part.foreign != nil && part.foreign.pull != nil {
			pulls = append(pulls, part.foreign.pull)
		}
	})
	return pulls
}

// ListsPullRequests reports whether a row may come from a pull request.
func (g *Generator) ListsPullRequests() bool {
	return g.kind == kindPullRequest || slices.ContainsFunc(g.children, (*Generator).ListsPullRequests)
}

// Tamed returns the row as it would be if a forge had given it only harmless text, or nil if no forge had a part in it.
func (r *Row) Tamed() *Row {
	if !r.isForeign() {
		return nil
	}
	return r.tamed()
}

func (r *Row) tamed() *Row {
	switch {
	case r == nil:
		return nil
	case r.own.foreign != nil:
		keys := maps.Clone(r.own.keys)
		maps.Copy(keys, r.own.foreign.tame())
		return newRow(r.own.label, keys)
	case r.form == materialized && r.upper != nil:
		return r.upper.tamed()
	}
	return &Row{form: r.form, upper: r.upper.tamed(), lower: r.lower.tamed(), own: r.own}
}

// hasForeignBraces reports whether a forge has given the row a text that could start a template.
func (r *Row) hasForeignBraces() (found bool) {
	r.visit(func(part *content) {
		found = found || part.foreign != nil && strings.Contains(fmt.Sprint(slices.Collect(maps.Values(part.keys))), "{")
	})
	return found
}

// interpolateOnce leaves out the fields that are rendered again later. They see the row so far then, too.
func (g *Generator) interpolateOnce(outer values.Map) (*document.Node, error) {
	spec, err := g.dialect.Interpolate(g.kind, g.node.Without(ValuesKey, "generators"), outer)
	if err != nil {
		return nil, err
	}
	for _, field := range []string{ValuesKey, "generators"} {
		if written := g.node.Get(field); written != nil {
			spec = spec.With(field, written)
		}
	}
	return spec, nil
}
