package model

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/kube/apply"
	"github.com/hubward/hubward/internal/kube/health"
	"github.com/hubward/hubward/internal/kube/mask"
)

// MaskRefusal masks the app's Secrets in an error: charts copy their values into other objects too. A sensitive
// app may have a secret anywhere and in any form, so its error is withheld.
func (a *App) MaskRefusal(action string, object *state.Object, err error) error {
	if a.IsSensitive() {
		return a.keepWithheld(action+" "+object.String(), apply.Withhold(err))
	}
	refused, _ := object.Decode() // See ownSecrets.
	return apply.MaskRefusal(err, refused, slices.Clip(a.ownSecrets())...)
}

// HealthOf returns the health of one of the app's objects, with the app's Secrets masked in what a pod says.
func (a *App) HealthOf(object state.Ref, seen Observed) health.Verdict {
	if a.IsSensitive() {
		return a.withheldHealth(object, seen)
	}
	verdict := seen.Judgement()
	if seen.QuotesPod {
		var known mask.Secrets
		for _, secret := range a.ownSecrets() {
			known.AddDocument(secret.Object)
		}
		verdict.Message = known.Text(verdict.Message)
	}
	return verdict
}

func (a *App) ownSecrets() []*unstructured.Unstructured {
	// These manifests were encoded here, and one that did not decode would have nothing to mask.
	if a.secrets == nil {
		a.secrets = []*unstructured.Unstructured{}
		for _, candidate := range a.manifests() {
			if candidate.Is(state.SecretKind) && candidate.Manifest != nil {
				secret, _ := candidate.Decode()
				a.secrets = append(a.secrets, secret)
			}
		}
	}
	return a.secrets
}

// manifests returns all that the app may send: what is applied, what is pending, and the hooks of both.
func (a *App) manifests() []*state.Object {
	var objects []*state.Object
	var hooks []state.Hook
	for _, entry := range a.Inventory {
		objects = append(objects, &entry.Object)
	}
	if a.Applied != nil {
		hooks = a.Applied.Hooks
	}
	if a.Pending != nil {
		hooks = slices.Concat(hooks, a.Pending.Hooks)
		for i := range a.Pending.Objects {
			objects = append(objects, &a.Pending.Objects[i])
		}
	}
	for i := range hooks {
		objects = append(objects, &hooks[i].Object)
	}
	return objects
}
