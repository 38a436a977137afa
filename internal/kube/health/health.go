// Package health judges whether a live object works: by a user's rule for its kind, else by a built-in one, else as
// one of Kubernetes' own kinds, else by the conventions that operators share.
package health

import (
	"cmp"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Verdict is an object's health, and the reason for any but Healthy.
type Verdict struct {
	Health  v1alpha1.Health
	Message string
	// Rule names what decided.
	Rule string
	// Paused says that a Progressing object waits on purpose, so that it has not stalled.
	Paused bool
	// Until, if set, is when the rule may answer otherwise though the object has not changed.
	Until time.Time
}

var (
	healthy = Verdict{Health: v1alpha1.HealthHealthy}

	severity = map[v1alpha1.Health]int{v1alpha1.HealthProgressing: 1, v1alpha1.HealthUnknown: 2, v1alpha1.HealthDegraded: 3}
)

// Of judges a saved object, taking its annotations for those of its manifest. It is safe for concurrent use.
func (r *Rules) Of(object *unstructured.Unstructured) Verdict {
	if annotation := manifest.HealthIgnoredBy(object); annotation != "" {
		return healthy.by("ignored by " + annotation)
	}
	return r.ofLive(object)
}

// ofLive does not let an annotation leave the object out, since anyone may have put it there.
func (r *Rules) ofLive(object *unstructured.Unstructured) Verdict {
	if object.GetDeletionTimestamp() != nil {
		return verdict(v1alpha1.HealthProgressing, "it is being deleted").by("deletion")
	}
	kind := object.GroupVersionKind().GroupKind()
	if own := r.find(kind); own != nil {
		return own.judge(object).by(own.name)
	}
	if builtIn := builtIns().find(kind); builtIn != nil {
		return builtIn.judge(object).by(builtIn.name)
	}
	if native, known := ofNative(object); known {
		return native.by("Kubernetes' " + kind.Kind)
	}
	return byConventions(object).by(conventionsRule)
}

// Worse reports whether a is less healthy than b.
func Worse(a, b v1alpha1.Health) bool { return severity[a] > severity[b] }

func verdict(health v1alpha1.Health, message string) Verdict {
	return Verdict{Health: health, Message: limit.Clip(message, limit.MessageBytes)}
}

// by names the rule, unless the verdict names a finer one.
func (v Verdict) by(rule string) Verdict {
	v.Rule = cmp.Or(v.Rule, rule)
	return v
}

// or returns the less healthy of two verdicts, and the first of equals.
func (v Verdict) or(other Verdict) Verdict {
	if Worse(other.Health, v.Health) {
		return other
	}
	return v
}

func condition(object *unstructured.Unstructured, conditionType string) map[string]any {
	return conditionIn(mapAt(object.Object, "status"), conditionType)
}
