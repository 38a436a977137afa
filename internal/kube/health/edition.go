package health

import (
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const upgradeAdvice = "; the principal took this rule, so upgrade the agent"

// Edition is the rules as an agent was sent them at one time. An agent cannot refuse them, so the kinds of a rule that
// it cannot compile are Unknown.
type Edition struct {
	rules   Rules
	list    []v1alpha1.HealthRule
	sources map[*rule]v1alpha1.HealthRule
	// unreadable is the mistake in a rule whose kinds cannot be told, and so may be any.
	unreadable string
}

// NewEdition compiles each rule when it is first needed.
func NewEdition(list []v1alpha1.HealthRule) *Edition {
	e := &Edition{rules: Rules{byKind: map[schema.GroupKind]*rule{}}, list: list, sources: map[*rule]v1alpha1.HealthRule{}}
	for i, source := range list {
		if mistake := checkSubject(source); mistake != nil {
			mistake.Index = i
			e.unreadable = mistake.Error() + upgradeAdvice
		}
		added := newRule(usersRule, source)
		added.expressions = sync.OnceValues(func() (expressions, *RuleError) {
			compiled, mistake := compileRule(source)
			if mistake != nil {
				mistake.Index, mistake.Message = i, mistake.Message+upgradeAdvice
			}
			return compiled, mistake
		})
		e.rules.byKind[schema.GroupKind{Group: source.Group, Kind: source.Kind}], e.sources[added] = added, source
	}
	return e
}

// Is reports whether the edition has exactly these rules.
func (e *Edition) Is(list []v1alpha1.HealthRule) bool { return slices.Equal(e.list, list) }

// Of judges a live object. Whether its manifest leaves it out is for the caller to say.
func (e *Edition) Of(object *unstructured.Unstructured) Verdict {
	if e.unreadable != "" {
		return verdict(v1alpha1.HealthUnknown, e.unreadable)
	}
	return e.rules.ofLive(object)
}

// Overrides reports whether a user has said how to judge an object, so that nothing but the object has a say.
func (e *Edition) Overrides(object *unstructured.Unstructured) bool {
	return e.unreadable != "" || e.rules.find(object.GroupVersionKind().GroupKind()) != nil
}

// Agrees reports whether two editions judge a kind alike.
func (e *Edition) Agrees(other *Edition, kind schema.GroupKind) bool {
	return e.unreadable == other.unreadable && e.sources[e.rules.find(kind)] == other.sources[other.rules.find(kind)]
}
