package layer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/evaluate/template"
	"github.com/hubward/hubward/internal/limit"
)

// resolution works out the templates of one row's layers, each when it is first needed.
type resolution struct {
	// row has the merged values, with a *deferredValue for each template that no higher layer replaced.
	row      values.Map
	deferred bool
	// active are the templates being worked out, each waiting for the next.
	active []*deferredValue
	budget template.Budget
	work   *int
}

// deferredValue is a template of a layer. It implements template.Deferred.
type deferredValue struct {
	resolution *resolution
	tree       *template.Tree
	done       bool
	value      any
	err        error
}

func (r *resolution) deferValue(tree *template.Tree) any {
	r.deferred = true
	return &deferredValue{resolution: r, tree: tree}
}

func (r *resolution) finish() (values.Map, error) {
	if !r.deferred {
		return r.row, nil
	}
	resolved, err := template.Resolve(r.row[valuesKey])
	r.row[valuesKey] = resolved
	return r.row, err
}

func (v *deferredValue) Resolve() (any, error) {
	if v.done {
		return v.value, v.err
	}
	r := v.resolution
	if start := slices.Index(r.active, v); start >= 0 {
		var steps []string
		for _, waiting := range r.active[start:] {
			steps = append(steps, fmt.Sprintf("%s (%s:%d)", waiting.key(), waiting.tree.Node.File, waiting.tree.Node.Line))
		}
		return nil, v.tree.Node.Errorf("the values form a cycle: %s -> %s", strings.Join(steps, " -> "), v.key())
	}
	if len(r.active) == limit.LayerReferences {
		return nil, v.tree.Node.Errorf("the chain of values that need one another is over the limit of %d", limit.LayerReferences)
	}
	r.active = append(r.active, v)
	v.value, v.err = v.tree.Expand(r.row, template.Expansion{Work: r.work})
	r.active, v.done = r.active[:len(r.active)-1], true
	// Values that refer to values can double at each step, at no cost until they are written out.
	if err := cmp.Or(template.CheckSize(v.value), r.budget.Spend(v.value)); err != nil {
		v.value, v.err = nil, v.tree.Node.Blame(err)
	}
	return v.value, v.err
}

// key returns the dotted path of the value, for a message.
func (v *deferredValue) key() string { return v.pathIn(v.resolution.row[valuesKey], valuesKey) }

func (v *deferredValue) pathIn(value any, path string) (found string) {
	switch typed := value.(type) {
	case *deferredValue:
		if typed == v {
			return path
		}
	case []any:
		for i, item := range typed {
			found += v.pathIn(item, fmt.Sprintf("%s.%d", path, i))
		}
	case values.Map:
		for key, member := range typed {
			found += v.pathIn(member, path+"."+key)
		}
	}
	return found
}
