package report

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// CompareSecret adds how one of the listed Secrets differs from the live one, which it reads only if the app wants it.
func (l *Listing) CompareSecret(name types.NamespacedName, read func() (*corev1.Secret, error)) {
	key := manifest.Key{Kind: state.SecretKind.Kind, Namespace: name.Namespace, Name: name.Name}
	at := slices.IndexFunc(l.wanted, func(object state.Object) bool { return object.Key() == key })
	if at < 0 || l.sensitive {
		return
	}
	if live, err := read(); err != nil {
		l.objects[at].Comparison = &v1alpha1.SecretComparison{Failure: "the agent cannot read the Secret: " + err.Error()}
	} else {
		l.objects[at].Comparison = compareSecret(live, l.wanted[at].Manifest, l.applied[key].Manifest)
	}
}

// compareSecret takes the manifest that is wanted, and the one that was applied, which may be nil.
func compareSecret(live *corev1.Secret, wantedManifest, appliedManifest []byte) *v1alpha1.SecretComparison {
	wanted, valid := decodeSecret(wantedManifest)
	if !valid {
		// The decoder's error may quote a value.
		return &v1alpha1.SecretComparison{Failure: "the manifest is not that of a valid Secret"}
	}
	comparison := new(v1alpha1.SecretComparison)
	for _, key := range slices.Sorted(maps.Keys(wanted.Data)) {
		if value, present := live.Data[key]; !present || !bytes.Equal(value, wanted.Data[key]) {
			comparison.Data = append(comparison.Data, key)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(wanted.Annotations)) {
		if live.Annotations[key] != wanted.Annotations[key] {
			comparison.Annotations = append(comparison.Annotations, key)
		}
	}
	applied, _ := decodeSecret(appliedManifest)
	for _, key := range slices.Sorted(maps.Keys(applied.Data)) {
		if _, kept := wanted.Data[key]; !kept {
			comparison.Dropped = append(comparison.Dropped, key)
		}
	}
	return comparison
}

// decodeSecret reads a manifest as the API server would, with its stringData over its data.
func decodeSecret(encoded []byte) (secret corev1.Secret, valid bool) {
	valid = json.Unmarshal(encoded, &secret) == nil
	if secret.Data == nil {
		secret.Data = map[string][]byte{}
	}
	for key, text := range secret.StringData {
		secret.Data[key] = []byte(text)
	}
	return secret, valid
}
