package reconcile

import (
	"context"
	"slices"

	"github.com/hubward/hubward/agent/internal/release"
	"github.com/hubward/hubward/agent/internal/state"
)

// writeAhead stores every object that is about to be created, and then creates the app's namespace. A release
// that only changes objects needs no write here.
func (t *attempt) writeAhead(ctx context.Context) (outcome, error) {
	t.mu.Lock()
	fresh := t.app.Applied == nil || t.app.Applied.Namespace != t.release.Namespace || t.progress.retry.failures > 0 ||
		len(t.release.Hooks) > 0 || t.creates(ctx)
	t.mu.Unlock()

	var absent []string
	if fresh {
		var err error
		if absent, err = t.namespaces.absent(ctx, t.namespacesToMake()); err != nil {
			return outcome{}, err
		}
	}

	t.mu.Lock()
	if !t.isCurrent() {
		t.mu.Unlock()
		return outcome{}, errMovedOn
	}
	store := t.progress.storeFirst || len(absent) > 0
	for i := range t.release.Objects {
		object := &t.release.Objects[i]
		if entry := t.app.Inventory[object.Key()]; entry != nil && entry.Rerun {
			t.progress.done[i] = false
		}
		if !t.progress.done[i] && t.contest(object) == (outcome{}) {
			store = t.intend(ctx, t.app, object) || store
		}
	}
	t.intendNamespaces(t.app, absent)
	if store {
		t.progress.storeFirst, t.app.intents = false, t.save(t.app)
	}
	ticket := t.app.intents
	t.mu.Unlock()

	if err := t.store.Await(ctx, ticket); err != nil {
		return outcome{}, err
	}
	return outcome{}, t.makeNamespaces(ctx, t.app, absent)
}

// creates reports whether some object of the release does not exist yet. It needs s.mu.
func (t *attempt) creates(ctx context.Context) bool {
	return slices.ContainsFunc(t.release.Objects, func(object state.Object) bool {
		return t.app.Inventory[object.Key()] == nil || t.look(ctx, object.Ref).isMissing()
	})
}

// intend readies the inventory for an object that may be created, and reports whether that changed it. It needs s.mu.
func (s *session) intend(ctx context.Context, a *app, object *state.Object) bool {
	entry := a.Inventory[object.Key()]
	if entry == nil {
		a.Inventory[object.Key()] = state.Intent(object)
		return true
	}
	// With the old UID on record, an object created just before a crash would be taken for someone else's.
	if entry.UID != "" && s.lookAfter(ctx, a, entry).isMissing() {
		entry.UID = ""
		return true
	}
	return false
}

// namespacesToMake returns the namespaces that are created rather than applied, so that it is known who made them.
func (t *attempt) namespacesToMake() []string {
	var names []string
	destination := t.release.CreateNamespace
	for i := range t.release.Objects {
		if object := &t.release.Objects[i]; !object.Is(state.NamespaceKind) {
			continue
		} else if t.release.Ephemeral {
			names = append(names, object.Name)
		} else if object.Name == t.release.Namespace && object.Order == release.Foundation {
			destination = false
		}
	}
	if destination && !slices.Contains(names, t.release.Namespace) {
		names = append(names, t.release.Namespace)
	}
	return names
}
