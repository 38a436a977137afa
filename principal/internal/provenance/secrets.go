package provenance

import (
	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/internal/kube/mask"
	"github.com/hubward/hubward/internal/render/appsecrets"
	"github.com/hubward/hubward/internal/render/appspec"
	"github.com/hubward/hubward/principal/internal/wanted"
)

// AddSecrets adds the secret values that may be in an object: those of its app, if that is known, and of each app
// that goes to its namespace, since a pod has copies and names no app.
func (t *Tracer) AddSecrets(secrets *mask.Secrets, state *wanted.State, targets []wanted.Target, app, namespace string) error {
	if sequence := state.Release.Sequence; t.swept.Swap(sequence) != sequence {
		t.secrets.Sweep()
	}
	for _, target := range targets {
		for _, version := range []*evaluate.App{target.Released, target.Wanted} {
			if version == nil {
				continue
			}
			spec, err := appspec.Decode(version.Spec)
			if err != nil {
				return err
			}
			if target.Name != app && spec.App.Spec.Destination.Namespace != namespace {
				continue
			}
			// This computation has no error to give.
			its, _ := t.secrets.Get(version.Digest, func() (*mask.Secrets, error) {
				found := new(mask.Secrets)
				appsecrets.Add(found, spec, state.Blobs(&wanted.Targets{Apps: []*evaluate.App{version}}, version.Bundles))
				return found, nil
			})
			secrets.AddAll(its)
		}
	}
	return nil
}
