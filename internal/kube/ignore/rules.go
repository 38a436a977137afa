// Package ignore says which rules of ignoreDifferences concern an object, and which of its fields they name.
package ignore

import (
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/jq"
	"github.com/hubward/hubward/internal/data/pattern"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Rules name the fields of one object that others may change. Their JSON form is part of an agent's stored state.
type Rules struct {
	Pointers    []string `json:"ignore,omitempty"`
	Expressions []string `json:"ignoreJQ,omitempty"`
	Managers    []string `json:"ignoreManagers,omitempty"`
	// FollowGit says that a change to such a field in the manifest is applied.
	FollowGit bool `json:"ignoreFollowsGit,omitempty"`
}

// IsEmpty reports whether the rules name nothing.
func (r Rules) IsEmpty() bool { return len(r.Pointers)+len(r.Expressions)+len(r.Managers) == 0 }

// NameSameFields reports whether two sets of rules differ at most in what becomes of a later change.
func (r Rules) NameSameFields(other Rules) bool {
	return slices.Equal(r.Pointers, other.Pointers) && slices.Equal(r.Expressions, other.Expressions) && slices.Equal(r.Managers, other.Managers)
}

// Find returns the fields that the pointers and expressions name in an object. What a Secret's manifest calls
// stringData is in its data. If an expression goes over a limit, it returns those of the pointers, and the error.
func (r Rules) Find(object map[string]any) ([]jsontext.Pointer, error) {
	found, err := jq.Find(r.Expressions, object)
	for _, pointer := range r.Pointers {
		found = append(found, jsontext.Pointer(pointer))
	}
	if object["kind"] == "Secret" && object["apiVersion"] == "v1" {
		for i, pointer := range found {
			if jsontext.Pointer("/stringData").Contains(pointer) {
				found[i] = "/data" + pointer[len("/stringData"):]
			}
		}
	}
	return found, err
}

// For gathers the rules of an app that match an object.
func For(app *v1alpha1.AppSpec, object manifest.Key) (rules Rules) {
	for _, rule := range app.IgnoreDifferences {
		if !matches(rule, object) {
			continue
		}
		rule = Simplify(rule)
		rules.Pointers = append(rules.Pointers, rule.JSONPointers...)
		rules.Expressions = append(rules.Expressions, rule.JQPathExpressions...)
		rules.Managers = append(rules.Managers, rule.ManagedFieldsManagers...)
	}
	respect := app.SyncPolicy.RespectIgnoreDifferences
	rules.FollowGit = !rules.IsEmpty() && respect != nil && !*respect
	return rules
}

// Simplify writes as JSON pointers those of a rule's expressions that are only a path.
func Simplify(rule v1alpha1.IgnoreDifference) v1alpha1.IgnoreDifference {
	expressions := rule.JQPathExpressions
	rule.JSONPointers, rule.JQPathExpressions = slices.Clip(rule.JSONPointers), nil
	for _, expression := range expressions {
		if pointer, plain := jq.Pointer(expression); plain {
			rule.JSONPointers = append(rule.JSONPointers, pointer)
		} else {
			rule.JQPathExpressions = append(rule.JQPathExpressions, expression)
		}
	}
	return rule
}

func matches(rule v1alpha1.IgnoreDifference, object manifest.Key) bool {
	is := func(written, value string) bool {
		return written == "" || written == value || written == "*" && !rule.Globs
	}
	ofType := is
	if rule.Globs {
		ofType = fits
	}
	return is(rule.Name, object.Name) && is(rule.Namespace, object.Namespace) && ofType(rule.Kind, object.Kind) && ofType(rule.Group, object.Group)
}

// IsGlob reports whether a group or kind is more than a name.
func IsGlob(text string) bool { return strings.ContainsAny(text, `*?[{\`) }

// fits is false for a glob that is invalid, as in Argo CD.
func fits(glob, value string) bool {
	if glob == "*" || !IsGlob(glob) {
		return glob == "*" || glob == value
	}
	// A pattern of paths has no empty segment, and the core group has no name.
	parsed, err := pattern.Parse("_" + glob)
	if err != nil {
		return false
	}
	_, matched := parsed.Match("_" + value)
	return matched
}

// Field returns the place in an app of one of its rules, or of a part of that.
func Field(rule int, below ...string) string {
	return strings.Join(append([]string{"spec.ignoreDifferences", strconv.Itoa(rule)}, below...), ".")
}

// Check returns the first mistake in the rule of an app that has that index.
func Check(index int, rule v1alpha1.IgnoreDifference) error {
	for _, pointer := range rule.JSONPointers {
		if !strings.HasPrefix(pointer, "/") {
			return document.FieldErrorf(Field(index, "jsonPointers"), "%q must start with /", pointer)
		}
	}
	for i, expression := range rule.JQPathExpressions {
		if err := jq.Check(expression); err != nil {
			return document.FieldErrorf(Field(index, "jqPathExpressions", strconv.Itoa(i)), "%q: %v", limit.Clip(expression, quotedBytes), err)
		}
	}
	return nil
}

const quotedBytes = 200
