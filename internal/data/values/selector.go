package values

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Selector is a label selector over dotted keys, compared as text. Unlike Kubernetes' own, it puts no
// bounds on what a key or a value may look like. An empty one matches everything.
type Selector []Requirement

// Requirement is one condition of a selector.
type Requirement metav1.LabelSelectorRequirement

// NewSelector checks a selector as it was written, which may be nil.
func NewSelector(written *metav1.LabelSelector) (Selector, error) {
	if written == nil {
		return nil, nil
	}
	var selector Selector
	for _, key := range slices.Sorted(maps.Keys(written.MatchLabels)) {
		selector = append(selector, Requirement{Key: key, Operator: metav1.LabelSelectorOpIn, Values: []string{written.MatchLabels[key]}})
	}
	for _, expression := range written.MatchExpressions {
		if err := Requirement(expression).check(); err != nil {
			return nil, fmt.Errorf("selector: %w", err)
		}
		selector = append(selector, Requirement(expression))
	}
	return selector, nil
}

func (r Requirement) check() error {
	if r.Key == "" {
		return errors.New("an expression needs a key")
	}
	switch r.Operator {
	case metav1.LabelSelectorOpIn, metav1.LabelSelectorOpNotIn:
		if len(r.Values) == 0 {
			return fmt.Errorf("operator %s on key %q needs values", r.Operator, r.Key)
		}
	case metav1.LabelSelectorOpExists, metav1.LabelSelectorOpDoesNotExist:
		if len(r.Values) > 0 {
			return fmt.Errorf("operator %s on key %q takes no values", r.Operator, r.Key)
		}
	default:
		return fmt.Errorf("operator %q on key %q is not In, NotIn, Exists or DoesNotExist", r.Operator, r.Key)
	}
	return nil
}

// Matches reports whether keys meet every requirement.
func (s Selector) Matches(keys Map) bool {
	return !slices.ContainsFunc(s, func(r Requirement) bool { return !r.Matches(keys) })
}

// Matches reports whether keys meet the requirement.
func (r Requirement) Matches(keys Map) bool {
	value, exists := Lookup(keys, r.Key)
	switch r.Operator {
	case metav1.LabelSelectorOpExists:
		return exists
	case metav1.LabelSelectorOpDoesNotExist:
		return !exists
	default:
		return (exists && slices.Contains(r.Values, Text(value))) == (r.Operator == metav1.LabelSelectorOpIn)
	}
}

// String gives the requirement as kubectl would write it.
func (r Requirement) String() string {
	switch {
	case r.Operator == metav1.LabelSelectorOpExists:
		return r.Key
	case r.Operator == metav1.LabelSelectorOpDoesNotExist:
		return "!" + r.Key
	case r.Operator == metav1.LabelSelectorOpIn && len(r.Values) == 1:
		return r.Key + "=" + r.Values[0]
	default:
		return fmt.Sprintf("%s %s (%s)", r.Key, strings.ToLower(string(r.Operator)), strings.Join(r.Values, ", "))
	}
}
