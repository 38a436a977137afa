package state

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/hubward/hubward/internal/kube/secretstore"
	"github.com/hubward/hubward/internal/ops/wake"
)

// Open reads the state.
func Open(ctx context.Context, secrets corev1client.SecretInterface, notes *Notes) (*Store, *Stored, error) {
	s := &Store{
		Shelf: newShelf(secrets), records: secretstore.New(secrets, StoreName), notes: notes, pageOf: map[string]*page{},
		dirtied: wake.NewSignal(), awaited: wake.NewSignal(), attempt: make(chan struct{}),
	}
	// Notes come first: another pod deletes its own once it has written the state.
	names, err := notes.load(ctx)
	if err != nil {
		return nil, nil, err
	}
	records, err := s.records.LoadAll(ctx)
	if err != nil {
		return nil, nil, err
	}
	documents := map[*page]*document{}
	for name, record := range records {
		loaded, content := &page{name: name, revision: record.Revision}, &document{}
		if err := content.decode(record.Content); err != nil {
			return nil, nil, fmt.Errorf("reading Secret %s: %w", s.records.SecretName(name), err)
		}
		s.pages, documents[loaded], loaded.items = append(s.pages, loaded), content, content.Items
	}
	slices.SortFunc(s.pages, func(a, b *page) int { return cmp.Compare(documents[b].Serial, documents[a].Serial) })
	if len(s.pages) > 0 {
		newest := documents[s.pages[0]]
		s.issued, s.durable, s.position = newest.Serial, newest.Serial, newest.Position
	}

	stored := &Stored{Position: s.position, Apps: map[string]*App{}}
	for _, loaded := range s.pages {
		s.readOrders(loaded, documents[loaded].Orders)
		stored.readFormer(loaded, documents[loaded].Former)
		for item := range loaded.items {
			if err := s.read(loaded, item, stored); err != nil {
				return nil, nil, fmt.Errorf("reading %s in Secret %s: %w", item, s.records.SecretName(loaded.name), err)
			}
		}
	}
	stored.Orders = s.orders
	s.enter(names, stored)
	return s, stored, nil
}

func (d *document) decode(content []byte) error {
	if err := json.Unmarshal(content, d); err != nil {
		return err
	}
	if d.Version != version {
		return fmt.Errorf("it holds state of version %d and this agent reads version %d: upgrade the agent", d.Version, version)
	}
	return nil
}

// read takes one item of a page. Pages are read newest first.
func (s *Store) read(from *page, item string, stored *Stored) error {
	encoded, repeated := from.items[item], s.pageOf[item] != nil
	if repeated {
		// Two pods of the agent have each put the item on a page of their own.
		delete(from.items, item)
		from.dirty = true
	} else {
		s.pageOf[item] = from
		from.size += len(encoded)
	}
	if item == retainedItem {
		if repeated {
			return nil
		}
		return json.Unmarshal(encoded, &stored.Retained)
	}

	app := &App{Inventory: Inventory{}}
	if err := json.Unmarshal(encoded, app); err != nil {
		return err
	}
	if repeated {
		older := app.Inventory
		app = stored.Apps[item]
		if app.Departure != nil {
			for _, entry := range older {
				entry.Leaving = cmp.Or(entry.Leaving, &Leaving{Since: s.position.Sequence})
			}
		}
		maps.Copy(older, app.Inventory)
		// The older page may have objects that the newer lacks. A new render sorts out which are wanted.
		app.Inventory, app.Stale = older, true
		s.PutApp(item, app)
	}
	stored.Apps[item] = app
	return nil
}
