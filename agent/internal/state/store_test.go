package state

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"k8s.io/client-go/dynamic"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/hubward/hubward/internal/kube/secretstore"
	"github.com/hubward/hubward/internal/testkit/testcluster"
)

func TestMain(m *testing.M) { testcluster.Main(m) }

func newSecrets(t *testing.T) corev1client.SecretInterface {
	t.Parallel()
	return corev1client.NewForConfigOrDie(testcluster.Config(t)).Secrets(testcluster.Namespace(t))
}

func newNotes(t *testing.T) *Notes {
	return NewNotes(dynamic.NewForConfigOrDie(testcluster.Config(t)), testcluster.UniqueName(t))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// open returns a store that is running, and a function that stops it and returns why it ended.
func open(t *testing.T, secrets corev1client.SecretInterface) (*Store, *Stored, func() error) {
	t.Helper()
	store, stored, err := Open(t.Context(), secrets, newNotes(t))
	must(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error, 1)
	go func() { ended <- store.Run(ctx, func() {}) }()
	stop := sync.OnceValue(func() error { cancel(); return <-ended })
	t.Cleanup(func() { _ = stop() })
	return store, stored, stop
}

func appOf(size int, names ...string) *App {
	app := &App{Applied: &Content{Revision: 1}, Inventory: Inventory{}}
	for _, name := range names {
		entry := &Entry{Object: Object{Ref: Ref{Version: "v1", Kind: "ConfigMap", Name: name}, Manifest: fmt.Appendf(nil, "%q", strings.Repeat("x", size))}}
		app.Inventory[entry.Key()] = entry
	}
	return app
}

func TestWhatIsAwaitedOrQueuedAtAStopComesBack(t *testing.T) {
	secrets := newSecrets(t)
	store, _, stop := open(t, secrets)
	store.SetPosition(Position{Hub: "hub", Sequence: 7})
	store.PutApp("dropped", appOf(1, "d"))
	store.PutApp("big", appOf(pageBytes, "b"))
	ticket := store.PutApp("small", appOf(1, "s"))
	must(t, store.Await(t.Context(), ticket))
	if again := store.PutApp("small", appOf(1, "s")); again != ticket || !store.Durable(again) {
		t.Errorf("an unchanged app asks for write %d after %d", again, ticket)
	}
	store.DropApp("dropped")
	store.PutRetained([]Retained{{Ref: NamespaceRef("kept"), App: "dropped"}})
	must(t, stop())

	store, stored, _ := open(t, secrets)
	if stored.Sequence != 7 || len(stored.Apps) != 2 || len(stored.Apps["big"].Inventory) != 1 || len(stored.Retained) != 1 || len(store.pages) != 2 {
		t.Errorf("%d pages have %d apps and %v, at %+v", len(store.pages), len(stored.Apps), stored.Retained, stored.Position)
	}
}

func TestAStoreNoticesAnotherPodsWrite(t *testing.T) {
	secrets := newSecrets(t)
	old, _, stopOld := open(t, secrets)
	must(t, old.Await(t.Context(), old.PutApp("a", appOf(1, "old"))))
	must(t, old.Verify(t.Context()))
	next, _, _ := open(t, secrets)
	must(t, next.Await(t.Context(), next.PutApp("a", appOf(1, "new"))))

	if err := old.Verify(t.Context()); !errors.Is(err, ErrSuperseded) {
		t.Errorf("verifying gives %v", err)
	}
	old.PutApp("a", appOf(1, "late"))
	if err := stopOld(); !errors.Is(err, ErrSuperseded) {
		t.Errorf("writing gives %v", err)
	}
	if _, stored, _ := open(t, secrets); stored.Apps["a"].Inventory.Sorted()[0].Name != "new" {
		t.Error("the old pod has written over the new one")
	}
}

func TestAnAppOnTwoPagesLosesNoObject(t *testing.T) {
	secrets := newSecrets(t)
	for serial, name := range []string{"older", "newer"} {
		page := document{Version: version, Serial: Ticket(serial), Items: map[string]json.RawMessage{"a": encode(appOf(1, name))}}
		_, err := secretstore.New(secrets, StoreName).Save(t.Context(), fmt.Sprint(serial), encode(page), secretstore.Record{}.Revision)
		must(t, err)
	}
	if _, stored, _ := open(t, secrets); len(stored.Apps["a"].Inventory) != 2 || !stored.Apps["a"].Stale {
		t.Errorf("the app is %+v", stored.Apps["a"])
	}
}

func TestStateOfALaterFormatIsRefused(t *testing.T) {
	secrets := newSecrets(t)
	_, err := secretstore.New(secrets, StoreName).Save(t.Context(), "0", encode(document{Version: version + 1}), secretstore.Record{}.Revision)
	must(t, err)
	if _, _, err := Open(t.Context(), secrets, newNotes(t)); err == nil || !strings.Contains(err.Error(), "upgrade the agent") {
		t.Errorf("opening gives %v", err)
	}
}

func TestContentThatIsNotAppliedCanOnlyKeepMore(t *testing.T) {
	for _, c := range []struct{ applied, pending, want Policy }{
		{Policy{Prune: true}, Policy{}, Policy{}},
		{Policy{}, Policy{Prune: true, Ephemeral: true}, Policy{}},
		{Policy{Prune: true, KeepOnRemoval: true}, Policy{Prune: true}, Policy{Prune: true, KeepOnRemoval: true}},
	} {
		app := App{Applied: &Content{Policy: c.applied}, Pending: &Release{Content: Content{Policy: c.pending}}}
		if got := app.DeletionPolicy(); fmt.Sprint(got) != fmt.Sprint(c.want) {
			t.Errorf("%+v and then %+v give %+v", c.applied, c.pending, got)
		}
	}
}
