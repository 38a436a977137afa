package health

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const anyKind = "*"

var kindName = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9-]{0,62}$`)

// Rules are a user's rules, which rank over the built-in ones. A nil *Rules has none.
type Rules struct {
	byKind map[schema.GroupKind]*rule
}

// RuleError is a mistake in one field of a rule.
type RuleError struct {
	// Index is the rule's place in the list.
	Index int
	// Field is its name in YAML.
	Field   string
	Message string
}

// Error gives the path, then the mistake.
func (e *RuleError) Error() string {
	return fmt.Sprintf("health[%d].%s: %s", e.Index, e.Field, e.Message)
}

// Compile checks rules and prepares them. Its error joins a *RuleError for each rule that has a mistake.
func Compile(rules []v1alpha1.HealthRule) (*Rules, error) {
	if len(rules) > limit.HealthRules {
		message := fmt.Sprintf("there are %d health rules, and the limit is %d", len(rules), limit.HealthRules)
		return nil, errors.Join(&RuleError{Index: limit.HealthRules, Field: "kind", Message: message})
	}
	compiled := &Rules{byKind: make(map[schema.GroupKind]*rule, len(rules))}
	var mistakes []error
	size := 0
	for i, source := range rules {
		if size += len(source.Degraded) + len(source.Paused) + len(source.Healthy) + len(source.Message); size > limit.HealthRulesBytes {
			message := fmt.Sprintf("this takes the health rules over the limit of %d KiB", limit.HealthRulesBytes>>10)
			return nil, errors.Join(append(mistakes, &RuleError{Index: i, Field: "healthy", Message: message})...)
		}
		if mistake := compiled.add(source); mistake != nil {
			mistake.Index = i
			mistakes = append(mistakes, mistake)
		}
	}
	if len(mistakes) > 0 {
		return nil, errors.Join(mistakes...)
	}
	return compiled, nil
}

func (r *Rules) add(source v1alpha1.HealthRule) *RuleError {
	if mistake := checkSubject(source); mistake != nil {
		return mistake
	}
	kind := schema.GroupKind{Group: source.Group, Kind: source.Kind}
	if r.byKind[kind] != nil {
		return &RuleError{Field: "kind", Message: "there is already a rule for " + subjectOf(source)}
	}
	r.byKind[kind] = newRule(usersRule, source)
	_, mistake := r.byKind[kind].expressions()
	return mistake
}

func checkSubject(source v1alpha1.HealthRule) *RuleError {
	switch group := source.Group; {
	case source.Kind != anyKind && !kindName.MatchString(source.Kind):
		return &RuleError{Field: "kind", Message: fmt.Sprintf(`must be the name of a kind or "*", not %q`, source.Kind)}
	case group == "core" || group == "v1":
		return &RuleError{Field: "group", Message: "leave it out for the core group"}
	case strings.Contains(group, "/"):
		return &RuleError{Field: "group", Message: fmt.Sprintf("%q has a version; give only the group", group)}
	case group != "" && len(validation.IsDNS1123Subdomain(strings.TrimPrefix(group, "*."))) > 0:
		return &RuleError{Field: "group", Message: fmt.Sprintf(`must be an API group, or "*." and the end of one, not %q`, group)}
	}
	return nil
}

func subjectOf(source v1alpha1.HealthRule) string {
	return strings.TrimPrefix(source.Group+"/"+source.Kind, "/")
}

// find prefers an exact kind to "*", and then the longest match of the group.
func (r *Rules) find(kind schema.GroupKind) *rule {
	if r == nil {
		return nil
	}
	return cmp.Or(r.findByGroup(kind.Group, kind.Kind), r.findByGroup(kind.Group, anyKind))
}

func (r *Rules) findByGroup(group, kind string) *rule {
	found := r.byKind[schema.GroupKind{Group: group, Kind: kind}]
	for more := true; found == nil && more; {
		if _, group, more = strings.Cut(group, "."); more {
			found = r.byKind[schema.GroupKind{Group: "*." + group, Kind: kind}]
		}
	}
	return found
}

// rule compiles its expressions when they are first needed.
type rule struct {
	name        string
	expressions func() (expressions, *RuleError)
}

func newRule(origin string, source v1alpha1.HealthRule) *rule {
	return &rule{
		name:        origin + subjectOf(source),
		expressions: sync.OnceValues(func() (expressions, *RuleError) { return compileRule(source) }),
	}
}
