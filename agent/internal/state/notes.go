package state

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"sync"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/dynamic"
)

const (
	// labelNotesOf holds the namespace of the agent that wrote a note.
	labelNotesOf = "hubward.io/notes-of"
	// annotationNames holds a note's names. Another format would take another key.
	annotationNames = "hubward.io/names"
)

// Name is an object that an app is about to create. It holds no content.
type Name struct {
	App string `json:"app"`
	Ref
	Order int       `json:"order,omitempty"`
	Prune PruneRule `json:"prune,omitempty"`
	Made  bool      `json:"made,omitempty"`
}

// Notes keep track of what is created while admission refuses the state. A note is a ValidatingWebhookConfiguration
// without webhooks, as Kubernetes exempts only such kinds from admission. Each process writes one of its own, and
// deletes it once the state has caught up.
type Notes struct {
	client      dynamic.ResourceInterface
	agent, name string

	// mu is held during requests.
	mu sync.Mutex
	// own is what this process's note holds.
	own map[Name]bool
	// versions has the resourceVersion of each note whose names are in the state from the ticket on.
	versions map[string]string
	ticket   Ticket
}

// NewNotes returns the notes of the agent in that namespace.
func NewNotes(client dynamic.Interface, agent string) *Notes {
	return &Notes{
		client: client.Resource(admissionv1.SchemeGroupVersion.WithResource("validatingwebhookconfigurations")),
		agent:  agent, name: StoreName + "-" + rand.String(10), own: map[Name]bool{}, versions: map[string]string{},
	}
}

// load reads what other processes have noted.
func (n *Notes) load(ctx context.Context) (names []Name, err error) {
	list, err := n.client.List(ctx, metav1.ListOptions{LabelSelector: labelNotesOf + "=" + n.agent})
	if apierrors.IsForbidden(err) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("listing the agent's notes: %w", err)
	}
	for _, note := range list.Items {
		var noted []Name
		if err := json.Unmarshal([]byte(note.GetAnnotations()[annotationNames]), &noted); err != nil {
			return nil, fmt.Errorf("ValidatingWebhookConfiguration %s is damaged: %w", note.GetName(), err)
		}
		names, n.versions[note.GetName()] = append(names, noted...), note.GetResourceVersion()
	}
	return names, nil
}

// enter puts noted names in the inventories. A new render sorts out which are wanted.
func (s *Store) enter(names []Name, stored *Stored) {
	changed := map[string]*App{}
	for _, name := range names {
		if stored.Apps[name.App] == nil {
			stored.Apps[name.App] = &App{Inventory: Inventory{}}
		}
		app := stored.Apps[name.App]
		switch entry := app.Inventory[name.Key()]; {
		case entry == nil:
			entry = &Entry{Object: Object{Ref: name.Ref, Order: name.Order, Prune: name.Prune}, Made: name.Made}
			if app.Inventory[name.Key()], app.Stale = entry, true; app.Departure != nil {
				entry.Leaving = &Leaving{Since: stored.Sequence}
			}
		case entry.Leaving != nil:
			entry.Leaving.Unconfirmed = true
		}
		changed[name.App] = app
	}
	for name, app := range changed {
		s.notes.ticket = s.PutApp(name, app)
	}
	if len(s.notes.versions) > 0 {
		s.dirtied.Raise()
	}
}

// StoreNames returns once the names would survive a crash. Their entries must have been queued for writing.
func (s *Store) StoreNames(ctx context.Context, names []Name) error {
	n := s.notes
	n.mu.Lock()
	defer n.mu.Unlock()
	all := maps.Clone(n.own)
	for _, name := range names {
		all[name] = true
	}
	encoded, err := json.Marshal(slices.Collect(maps.Keys(all)))
	if err != nil {
		return err
	}
	note := &unstructured.Unstructured{}
	note.SetGroupVersionKind(admissionv1.SchemeGroupVersion.WithKind("ValidatingWebhookConfiguration"))
	note.SetName(n.name)
	note.SetLabels(map[string]string{labelNotesOf: n.agent})
	note.SetAnnotations(map[string]string{annotationNames: string(encoded)})
	if note, err = n.client.Apply(ctx, n.name, note, metav1.ApplyOptions{FieldManager: StoreName, Force: true}); err != nil {
		return fmt.Errorf("noting what is about to be created: %w", err)
	}
	n.own, n.versions[n.name] = all, note.GetResourceVersion()
	s.mu.Lock()
	defer s.mu.Unlock()
	n.ticket = s.issued
	// The state may have been written meanwhile, and only a write deletes the note.
	s.dirtied.Raise()
	return nil
}

// discard deletes the notes that the state has caught up with. One that another pod has added to stays that pod's.
func (n *Notes) discard(ctx context.Context, durable func(Ticket) bool) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	if !durable(n.ticket) {
		return nil
	}
	clear(n.own)
	for name, version := range n.versions {
		err := n.client.Delete(ctx, name, metav1.DeleteOptions{Preconditions: &metav1.Preconditions{ResourceVersion: &version}})
		if err != nil && !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) && !apierrors.IsForbidden(err) {
			return err
		}
		delete(n.versions, name)
	}
	return nil
}
