package generator

import (
	"slices"
	"strings"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/evaluate/template"
)

// The keys that have a meaning of their own in a row.
const (
	ClusterKey = "cluster"
	ValuesKey  = "values"
)

// Row is one row of a generator, or the failure that stands in the place of one or more. It never changes.
//
// A row that is made of others only points to them, and is merged when its keys are asked for. So a large
// matrix takes little memory, and a row whose hash is known from an earlier evaluation is never merged at all.
type Row struct {
	// Hash is equal for rows that have the same keys.
	Hash values.Hash

	form form
	// A joined row has both. A row with values is upper, templated beside lower. A settled row stands for upper.
	upper, lower *Row
	own          *content
}

type form uint8

const (
	// settled rows have their keys, or their failure, in own.
	settled form = iota
	// crossed rows come from a matrix, and overridden rows from a merge. In both, upper wins.
	crossed
	overridden
	// valued rows add own.values.
	valued
)

type content struct {
	keys    values.Map
	err     error
	label   string
	origins []Origin
	app     *document.Node
	values  *template.Tree
}

// Origin is a place that gave a row some of its keys.
type Origin struct {
	// Under is the key below which Node's members are, or "" for the top of the row.
	Under string
	Node  *document.Node
}

func newRow(label string, keys values.Map, origins ...Origin) *Row {
	return &Row{Hash: values.HashOf(keys), own: &content{keys: keys, label: label, origins: origins}}
}

// failedRow stands for rows that are unknown, but for the keys that they would certainly have.
func failedRow(label string, certain values.Map, err error) *Row {
	return &Row{Hash: values.HashOf([]any{certain, err.Error()}), own: &content{keys: certain, label: label, err: err}}
}

func failure(err error) []*Row { return []*Row{failedRow("", nil, err)} }

// join makes a row of two. Either may be nil.
func join(how form, upper, lower *Row) *Row {
	switch {
	case upper == nil:
		return lower
	case lower == nil:
		return upper
	}
	return &Row{Hash: values.Hash{uint64(how)}.And(upper.Hash).And(lower.Hash), form: how, upper: upper, lower: lower}
}

// Keys returns the row's keys. With an error, it returns those that are certain.
func (r *Row) Keys() (values.Map, error) {
	if r == nil {
		return values.Map{}, nil
	}
	if r.form == settled {
		return r.own.keys, r.own.err
	}
	upper, err := r.upper.Keys()
	lower, lowerErr := r.lower.Keys()
	switch {
	case err != nil:
		return upper, err
	case lowerErr != nil:
		return certainOver(upper), lowerErr
	case r.form == valued:
		return addValues(upper, lower, r.own.values)
	case r.form == overridden:
		return override(lower, upper), nil
	default:
		return values.Overlay(lower, upper), nil
	}
}

// certainOver returns the keys that nothing below could change: all but maps, which would merge.
func certainOver(keys values.Map) values.Map {
	certain := make(values.Map, len(keys))
	for key, value := range keys {
		if _, isMap := value.(values.Map); !isMap {
			certain[key] = value
		}
	}
	return certain
}

// override follows the merge rule, but keeps the nulls in .values, which go on top of the layers.
func override(base, over values.Map) values.Map {
	merged := values.Merge(base, over)
	if added, isMap := over[ValuesKey].(values.Map); isMap {
		below, _ := base[ValuesKey].(values.Map)
		merged[ValuesKey] = values.Overlay(below, added)
	}
	return merged
}

func addValues(own, outer values.Map, tree *template.Tree) (values.Map, error) {
	rendered, err := tree.Render(values.Overlay(own, outer))
	if err != nil {
		return values.Without(own, ValuesKey), err
	}
	if _, isMap := rendered.(values.Map); !isMap && rendered != nil {
		return values.Without(own, ValuesKey), tree.Node.Errorf("values must be a map, not %s", values.Describe(rendered))
	} else if !isMap {
		return own, nil
	}
	return values.Overlay(own, values.Map{ValuesKey: rendered}), nil
}

// settle merges the row once, for a row that many will be made from.
func (r *Row) settle() *Row {
	if r == nil || r.form == settled {
		return r
	}
	keys, err := r.Keys()
	return &Row{Hash: r.Hash, upper: r, own: &content{keys: keys, err: err}}
}

// failed reports whether the row is known to have failed, without merging it.
func (r *Row) failed() bool {
	if r == nil {
		return false
	}
	return r.own != nil && r.own.err != nil || r.form != settled && (r.upper.failed() || r.lower.failed())
}

// visit calls see for the parts of the row in rising precedence.
func (r *Row) visit(see func(*content)) {
	if r == nil {
		return
	}
	if r.form != valued {
		r.lower.visit(see)
	}
	r.upper.visit(see)
	if r.own != nil {
		see(r.own)
	}
}

// Label names the row for people, as in "cluster east-1, directory apps/cart". It may be empty.
func (r *Row) Label() string {
	var labels []string
	r.visit(func(part *content) {
		if part.label != "" && !slices.Contains(labels, part.label) {
			labels = append(labels, part.label)
		}
	})
	slices.Reverse(labels)
	return strings.Join(labels, ", ")
}

// Origins returns the places that the row's keys were written in, in rising precedence.
func (r *Row) Origins() []Origin {
	var origins []Origin
	r.visit(func(part *content) {
		origins = append(origins, part.origins...)
		if part.values != nil {
			origins = append(origins, Origin{Under: ValuesKey, Node: part.values.Node})
		}
	})
	return origins
}

// App returns the whole App that a program printed for this row, or nil.
func (r *Row) App() (app *document.Node) {
	r.visit(func(part *content) {
		if part.app != nil {
			app = part.app
		}
	})
	return app
}
