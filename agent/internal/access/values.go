package access

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/kube/apply"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/internal/render"
	"github.com/hubward/hubward/internal/render/appspec"
)

// ErrNoValues marks the absence of an object or a key that is not optional.
var ErrNoValues = errors.New("it waits for source.helm.valuesFrom")

// Values reads what an app's valuesFrom names, each object once. Only confirmed absence counts as such. It also returns
// a record of each key that it has looked for, even with an error.
func (a *Access) Values(ctx context.Context, spec *appspec.Spec) (_ render.ClusterValues, read []state.Value, _ error) {
	if err := render.PermitsValues(spec); err != nil {
		return render.ClusterValues{}, nil, err
	}
	values := render.ClusterValues{Read: true, Texts: map[appspec.ValuesKey]string{}}
	objects := map[manifest.Key]map[string]string{}
	for _, reference := range spec.ValuesFrom() {
		key := spec.KeyOf(reference)
		data, known := objects[key.Object()]
		if !known {
			var err error
			if data, err = a.data(ctx, key.Object()); err != nil {
				return values, read, fmt.Errorf("source.helm.valuesFrom: reading %s: %w", key, err)
			}
			objects[key.Object()] = data
		}
		text, found := data[key.Key]
		switch read = append(read, state.Value{ValuesKey: key}); {
		case found:
			values.Texts[key], read[len(read)-1].Digest = text, digest.Of([]byte(text))
		case reference.Optional:
		case data == nil:
			return values, read, fmt.Errorf("%w: %s, which is to have key %s, does not exist", ErrNoValues, key.Object(), key.Key)
		default:
			return values, read, fmt.Errorf("%w: %s has no key %s", ErrNoValues, key.Object(), key.Key)
		}
	}
	return values, read, nil
}

// data gives nil for an object that does not exist.
func (a *Access) data(ctx context.Context, key manifest.Key) (map[string]string, error) {
	object, err := a.Objects.Get(ctx, apply.Target{Resource: resourceOf(key), Namespace: key.Namespace, Name: key.Name})
	switch {
	case err != nil || object == nil:
		return nil, err
	case a.Withholds(object):
		return nil, errors.New("in the agent's namespace, an app may read only the Secrets that apps have put there")
	}
	return dataOf(object), nil
}

func resourceOf(key manifest.Key) schema.GroupVersionResource {
	if key.Kind == state.SecretKind.Kind {
		return corev1.SchemeGroupVersion.WithResource("secrets")
	}
	return corev1.SchemeGroupVersion.WithResource("configmaps")
}

// dataOf returns the texts of a ConfigMap or Secret, as the API server gave it.
func dataOf(object *unstructured.Unstructured) map[string]string {
	members, _ := object.Object["data"].(map[string]any)
	data := make(map[string]string, len(members))
	for key, member := range members {
		if data[key], _ = member.(string); manifest.IsSecret(object) {
			decoded, _ := base64.StdEncoding.DecodeString(data[key])
			data[key] = string(decoded)
		}
	}
	return data
}
