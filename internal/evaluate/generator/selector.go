package generator

import (
	"cmp"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/evaluate/template"
)

// placement says where a selector is written.
type placement bool

const (
	inside placement = true
	beside placement = false
)

func (r *run) filter(rows []*Row, tree *template.Tree, where placement, outer *Row) []*Row {
	if tree == nil {
		return rows
	}
	selector, err := renderSelector(tree, outer)
	if err != nil {
		return failure(tree.Node.Blame(err))
	} else if len(selector) == 0 {
		return rows
	}
	r.steps.Add(int64(len(rows)))
	var kept []*Row
	for _, row := range rows {
		labels, unmet := r.unmet(selector, row, where)
		if miss := cmp.Or(selector.NearMiss(labels), r.leftBlank(selector, labels)); miss != "" {
			r.nearMiss(tree.Node, labels, r.within(outer, row), miss)
		}
		if unmet < 0 {
			kept = append(kept, row)
		} else if r.Note != nil {
			found := "is not set"
			if value, exists := values.Lookup(labels, selector[unmet].Key); exists {
				found = "is " + values.JSON(value)
			}
			r.notef(tree.Node, r.within(outer, row), "the selector %s drops the row: %s %s", selector[unmet], selector[unmet].Key, found)
		}
	}
	return kept
}

// unmet returns what a selector sees of a row, and the first requirement that the row does not meet, or -1.
func (r *run) unmet(selector values.Selector, row *Row, where placement) (labels values.Map, index int) {
	labels, err := row.Keys()
	switch cluster := row.own.cluster; {
	case where == beside || cluster == nil:
		labels = r.dialect.Labels(labels)
	case cluster.Unselectable:
		return nil, 0
	default:
		labels = cluster.Labels
	}
	return labels, slices.IndexFunc(selector, func(requirement values.Requirement) bool {
		if err != nil {
			// A failed row goes only if a key that it certainly has rules it out.
			if _, certain := values.Lookup(labels, requirement.Key); !certain {
				return false
			}
		}
		return !requirement.Matches(labels)
	})
}

func renderSelector(tree *template.Tree, outer *Row) (values.Selector, error) {
	keys, _ := outer.Keys()
	rendered, err := tree.Render(keys)
	if err != nil {
		return nil, err
	}
	// Decoding would drop such a label, and the selector would match more than was meant.
	selector, _ := rendered.(values.Map)
	labels, _ := selector["matchLabels"].(values.Map)
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		if labels[key] == nil {
			return nil, &document.FieldError{Path: []string{"matchLabels", key}, Message: "has no value; for rows that lack the key, use the operator DoesNotExist"}
		}
	}
	var written metav1.LabelSelector
	if err := document.Decode(rendered, &written); err != nil {
		return nil, err
	}
	return values.NewSelector(&written)
}
