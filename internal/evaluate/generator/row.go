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
	// A joined row has both. A row with values is upper, templated beside lower. A materialized row stands for upper.
	upper, lower *Row
	own          *content
}

type form uint8

const (
	// materialized rows have their keys, or their failure, in own.
	materialized form = iota
	// crossed rows come from a matrix, and overridden rows from a merge. Overlaid rows are only for templates to see.
	// In all, upper wins.
	crossed
	overridden
	overlaid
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
	// dialect is set for the rows that are not materialized.
	dialect *Dialect
	// cluster is set for a cluster whose labels are not its keys.
	cluster *ClusterRow
	// foreign is set for a row that a forge has given.
	foreign *foreign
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

// join makes a row of two. Either may be nil.
func (r *run) join(how form, upper, lower *Row) *Row {
	switch {
	case upper == nil:
		return lower
	case lower == nil:
		return upper
	}
	return &Row{Hash: values.Hash{uint64(how)}.And(upper.Hash).And(lower.Hash), form: how, upper: upper, lower: lower, own: r.joined}
}

// within gives a row together with the row so far.
func (r *run) within(outer, row *Row) *Row { return r.join(overlaid, outer, row) }

// Keys returns the row's keys. With an error, it returns those that are certain.
func (r *Row) Keys() (values.Map, error) {
	if r == nil {
		return values.Map{}, nil
	}
	if r.form == materialized {
		return r.own.keys, r.own.err
	}
	upper, err := r.upper.Keys()
	lower, lowerErr := r.lower.Keys()
	switch {
	case err != nil && r.form == overridden:
		// The failed row may stand for none at all, which would leave the one below as it is.
		return agreed(upper, lower), err
	case err != nil:
		return upper, err
	case lowerErr != nil:
		return certainOver(upper), lowerErr
	case r.form == valued:
		return addValues(r.own.dialect, upper, lower, r.own.values)
	case r.form == overridden:
		return r.own.dialect.Override(lower, upper), nil
	case r.form == overlaid:
		return r.own.dialect.Overlay(lower, upper), nil
	default:
		return r.own.dialect.Cross(lower, upper)
	}
}

// agreed returns the keys that have the same text in both maps, at any depth.
func agreed(a, b values.Map) values.Map {
	both := values.Map{}
	for key, value := range a {
		members, isMap := value.(values.Map)
		if others, alsoMap := b[key].(values.Map); isMap && alsoMap {
			both[key] = agreed(members, others)
		} else if b[key] != nil && values.Text(value) == values.Text(b[key]) {
			both[key] = value
		}
	}
	return both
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

func addValues(dialect *Dialect, own, outer values.Map, tree *template.Tree) (values.Map, error) {
	rendered, err := tree.Render(dialect.Overlay(own, outer))
	if err != nil {
		return values.Without(own, ValuesKey), err
	}
	members, isMap := rendered.(values.Map)
	if !isMap && rendered != nil {
		return values.Without(own, ValuesKey), tree.Node.Errorf("values must be a map, not %s", values.Describe(rendered))
	} else if !isMap {
		return own, nil
	}
	return dialect.WithValues(own, members), nil
}

// materialize merges the row once, for a row that many will be made from.
func (r *Row) materialize() *Row {
	if r == nil || r.form == materialized {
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
	return r.own.err != nil || r.form != materialized && (r.upper.failed() || r.lower.failed())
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
	see(r.own)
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
