package build

import (
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/agent/internal/withheld"
	"github.com/hubward/hubward/internal/identity/agentidentity"
	"github.com/hubward/hubward/internal/kube/apply"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/internal/kube/secretstore"
)

type query struct {
	kind            schema.GroupVersionKind
	namespace, name string
}

// lookup answers Helm's function of that name. Only confirmed absence is an empty answer: a failed read fails
// the render, or a chart would generate its passwords anew.
func (j *job) lookup(ctx context.Context, kind schema.GroupVersionKind, namespace, name string) (*unstructured.Unstructured, error) {
	j.reading.Lock()
	defer j.reading.Unlock()
	j.lookedUp = true
	asked := query{kind, namespace, name}
	if _, known := j.seen[asked]; !known {
		found, err := j.read(ctx, kind, namespace, name)
		if err != nil {
			return nil, err
		}
		j.seen[asked] = found
	}
	// A template may change what it is given.
	return j.seen[asked].DeepCopy(), nil
}

func (j *job) read(ctx context.Context, kind schema.GroupVersionKind, namespace, name string) (*unstructured.Unstructured, error) {
	view, err := j.Kinds.Learn(ctx, kind)
	if err != nil {
		return nil, err
	}
	resource, served := view.Exact(kind)
	if !served {
		if view.Failing(kind.Group) {
			return nil, apierrors.NewServiceUnavailable("API group " + kind.Group + " does not answer")
		}
		j.lacksKind = true
		return nil, nil
	}
	if !resource.Namespaced {
		namespace = ""
	}
	client := j.Client.Resource(resource.GroupVersionResource).Namespace(namespace)

	if name == "" {
		list, err := client.List(ctx, metav1.ListOptions{})
		if err != nil {
			return nil, err
		}
		list.Items = slices.DeleteFunc(list.Items, func(item unstructured.Unstructured) bool { return !j.reveal(&item) })
		return &unstructured.Unstructured{Object: list.UnstructuredContent()}, nil
	}
	object, err := client.Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) || err == nil && !j.reveal(object) {
		return nil, nil
	}
	return object, err
}

// hasLookedUp reports whether the chart has asked for an object, or for a list that would have it.
func (j *job) hasLookedUp(object state.Ref) bool {
	j.reading.Lock()
	defer j.reading.Unlock()
	for _, asked := range [][2]string{{object.Namespace, object.Name}, {object.Namespace, ""}, {"", ""}} {
		if _, known := j.seen[query{object.GroupVersionKind(), asked[0], asked[1]}]; known {
			return true
		}
	}
	return false
}

// reveal reports whether a chart may see an object. In the agent's namespace, which a principal may share,
// it sees only the Secrets that apps have put there, and never keys.
func (j *job) reveal(object *unstructured.Unstructured) bool {
	if j.noticeHelm(object); j.hidden[manifest.KeyOf(object)] {
		return false
	} else if !manifest.IsSecret(object) {
		return true
	}
	if j.isHubwards(object) || j.isKeys(object) || object.GetNamespace() == j.Agent && (!apply.WrittenBy(j.Agent, object) || isAccountToken(object)) {
		return false
	}
	j.secrets.AddDocument(object.Object)
	return true
}

// isHubwards reports whether a Secret holds, or would take the place of, an agent's identity or state.
func (j *job) isHubwards(secret *unstructured.Unstructured) bool {
	secretType, _ := secret.Object["type"].(string)
	if secret.GetNamespace() != j.Agent {
		return false
	}
	_, inStore := secret.GetLabels()[secretstore.LabelStore]
	return inStore || strings.HasPrefix(secretType, "hubward.io/") ||
		secret.GetName() == agentidentity.SecretName || secret.GetName() == withheld.SecretName || strings.HasPrefix(secret.GetName(), state.StoreName)
}

func isAccountToken(secret *unstructured.Unstructured) bool {
	return secret.Object["type"] == string(corev1.SecretTypeServiceAccountToken)
}
