package live

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/hubward/hubward/internal/kube/health"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

var unjudged = health.Verdict{Health: v1alpha1.HealthUnknown, Message: "it has not been judged by the new health rules yet"}

// JudgeBy sets the user's health rules, and reports whether that has voided any verdict. The cache keeps no objects, so
// those that the change concerns are Unknown until their kinds have been listed again.
func (c *Cache) JudgeBy(rules []v1alpha1.HealthRule) (voided bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	before := c.rules
	if before.Is(rules) {
		return false
	}
	c.rules = health.NewEdition(rules)
	concerned := map[schema.GroupKind]bool{}
	for key, object := range c.objects {
		if !c.rules.Agrees(before, key.GroupKind()) {
			object.Verdict, object.Retrying, concerned[key.GroupKind()] = unjudged, false, true
			c.objects[key] = object
			c.endInquiry(key)
		}
	}
	for _, w := range slices.Collect(maps.Values(c.watches)) {
		if concerned[w.scope.kind] && !w.forbidden {
			w.stop()
			c.start(w.lifetime, &watcher{cache: c, scope: w.scope, resource: w.resource})
		}
	}
	return len(concerned) > 0
}
