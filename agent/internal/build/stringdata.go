package build

import (
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/kube/apply"
	"github.com/hubward/hubward/internal/kube/ignore"
	"github.com/hubward/hubward/internal/kube/manifest"
)

// foldStringData moves a Secret's stringData into its data, and remembers which keys were there already.
func (j *job) foldStringData(object *unstructured.Unstructured) {
	if !manifest.IsSecret(object) {
		return
	}
	data, _ := object.Object["data"].(map[string]any)
	plain, _ := object.Object["stringData"].(map[string]any)
	j.encoded.Store(manifest.KeyOf(object), slices.DeleteFunc(slices.Sorted(maps.Keys(data)), func(key string) bool {
		_, overridden := plain[key]
		return overridden
	}))
	apply.FoldStringData(object)
}

func (j *job) encodedKeys(key manifest.Key) []string {
	found, _ := j.encoded.Load(key)
	keys, _ := found.([]string)
	return keys
}

// ignoredIn returns what others may change in an object. A pointer to all of a Secret's stringData leaves out the
// keys that the manifest gave as data, or a commit could no longer change those.
func (j *job) ignoredIn(object *state.Object, folded *unstructured.Unstructured) ignore.Rules {
	rules := ignore.For(&j.spec.App.Spec, object.Key())
	if len(object.Encoded) == 0 || !slices.Contains(rules.Pointers, "/stringData") {
		return rules
	}
	rules.Pointers = slices.DeleteFunc(rules.Pointers, func(pointer string) bool { return pointer == "/stringData" })
	data, _ := folded.Object["data"].(map[string]any)
	for _, key := range slices.Sorted(maps.Keys(data)) {
		if _, encoded := slices.BinarySearch(object.Encoded, key); !encoded {
			rules.Pointers = append(rules.Pointers, string(jsontext.Pointer("/stringData").AppendToken(key)))
		}
	}
	return rules
}

// respell gives kept Secrets the spelling of a render that has come to the same manifests.
func respell(kept, rendered []state.Object) {
	secrets := map[manifest.Key]*state.Object{}
	for i := range rendered {
		if rendered[i].Is(state.SecretKind) {
			secrets[rendered[i].Key()] = &rendered[i]
		}
	}
	for i := range kept {
		if secret := secrets[kept[i].Key()]; secret != nil {
			kept[i].Encoded, kept[i].Ignore = secret.Encoded, secret.Ignore
		}
	}
}
