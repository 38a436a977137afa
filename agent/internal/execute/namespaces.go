package execute

import (
	"context"
	"fmt"
	"maps"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/kube/apply"
)

// namespaceMemory is how long an answer about a namespace serves the other apps that share it.
const namespaceMemory = time.Second

// namespaces reads and creates destination namespaces, once for all the apps that ask together.
type namespaces struct {
	// client is the agent's own, and only reads.
	client *apply.Client
	agent  string

	// mu is held during requests, so that the first to ask answers for the rest.
	mu     sync.Mutex
	recent map[string]namespaceAnswer
}

type namespaceAnswer struct {
	// object is nil for a namespace that does not exist.
	object *unstructured.Unstructured
	at     time.Time
}

func newNamespaces(client *apply.Client, agent string) *namespaces {
	return &namespaces{client: client, agent: agent, recent: map[string]namespaceAnswer{}}
}

func namespaceTarget(name string) apply.Target {
	return apply.Target{Resource: corev1.SchemeGroupVersion.WithResource("namespaces"), Name: name}
}

// exists takes a namespace that the agent may not read to exist.
func (n *namespaces) exists(ctx context.Context, name string) (bool, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	maps.DeleteFunc(n.recent, func(_ string, answer namespaceAnswer) bool { return time.Since(answer.at) > namespaceMemory })
	if _, known := n.recent[name]; !known {
		object, err := n.client.Get(ctx, namespaceTarget(name))
		if apierrors.IsForbidden(err) {
			object = &unstructured.Unstructured{}
		} else if err != nil {
			return false, fmt.Errorf("reading namespace %s: %w", name, err)
		}
		n.recent[name] = namespaceAnswer{object: object, at: time.Now()}
	}
	return n.recent[name].object != nil, nil
}

// NewNamespace returns what the agent in some namespace sends to create another.
func NewNamespace(name, agent string) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(state.NamespaceRef(name).GroupVersionKind())
	object.SetName(name)
	object.SetLabels(map[string]string{apply.LabelAgent: agent})
	return object
}

// create makes a namespace that was absent a moment ago, and returns it whoever was first.
func (n *namespaces) create(ctx context.Context, as *apply.Client, name string) (*unstructured.Unstructured, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if object := n.recent[name].object; object != nil {
		return object, nil
	}
	object, err := as.Create(ctx, namespaceTarget(name), NewNamespace(name, n.agent))
	if apierrors.IsAlreadyExists(err) {
		object, err = n.client.Get(ctx, namespaceTarget(name))
	}
	if err != nil {
		return nil, fmt.Errorf("creating namespace %s: %w", name, err)
	}
	n.recent[name] = namespaceAnswer{object: object, at: time.Now()}
	return object, nil
}
