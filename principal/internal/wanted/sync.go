package wanted

import "github.com/hubward/hubward/pkg/api/v1alpha1"

const (
	subjectHold    = "hold"
	subjectRemoval = v1alpha1.AwaitsRemoval
)

// Subject names what a sync of the app would act on now.
func (t Target) Subject() string {
	switch {
	case t.Released != nil:
		return t.Released.Digest.String()
	case t.Held():
		return subjectHold
	}
	return subjectRemoval
}

// Outdates reports whether a sync request would now let through something that waits for a person, and that came after it.
func (t *Targets) Outdates(request v1alpha1.SyncRequest) bool {
	target := t.Of(request.App, "")
	// A held app is only repaired, and content that is not manual is applied in any case.
	if request.For == "" || target.Held() || target.Released != nil && !target.Released.Manual {
		return false
	}
	return target.Subject() != request.For
}
