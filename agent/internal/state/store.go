package state

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"

	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/kube/secretstore"
	"github.com/hubward/hubward/internal/ops/wake"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const (
	// StoreName starts the name of every Secret that holds an agent's state.
	StoreName = "hubward-agent-state"

	version = 1
	// pageBytes is how much a page takes before new apps go to the next. Many apps then share one write,
	// and no write grows with the size of the cluster.
	pageBytes = 256 << 10
	// retainedItem cannot be an app's name.
	retainedItem = "/retained"
)

// ErrSuperseded says that another process has written the state, which must be loaded again.
var ErrSuperseded = errors.New("another agent has written this cluster's state")

// ErrNotStored marks a write of the state that failed, which says nothing about the app that waited for it.
var ErrNotStored = errors.New("storing the agent's state")

// Position is where the agent stood when it last wrote. It goes along with every write, and only its rules and its salt cause one.
type Position struct {
	Hub      string `json:"hub,omitempty"`
	Sequence uint64 `json:"sequence,omitempty"`
	Commit   string `json:"commit,omitempty"`
	// APIVersions are those that the cluster served.
	APIVersions []string `json:"apiVersions,omitempty"`
	// Health has the control repo's rules for judging objects.
	Health []v1alpha1.HealthRule `json:"health,omitempty"`
	// Salt goes into the IDs of sensitive apps' plans, and never leaves the cluster.
	Salt string `json:"salt,omitempty"`
}

// Stored is what an earlier process left.
type Stored struct {
	Position
	Apps     map[string]*App
	Retained []Retained
	// Former has the histories of apps that have no record.
	Former map[string]*History
	Orders event.Orders
}

// document is the stored form of a page.
type document struct {
	Version int `json:"version"`
	// Serial tells which page was written last.
	Serial   Ticket                     `json:"serial"`
	Position Position                   `json:"position"`
	Items    map[string]json.RawMessage `json:"items"`
	// Orders are on one page. They are no item, which release 1 would take for an app.
	Orders *event.Orders `json:"orders,omitempty"`
	// Former has the histories of apps that have no item.
	Former map[string]json.RawMessage `json:"former,omitempty"`
}

// page is one record of the secretstore. An item never changes page, since that could not be atomic.
type page struct {
	name     string
	items    map[string]json.RawMessage
	former   map[string]json.RawMessage
	size     int
	dirty    bool
	revision secretstore.Revision
}

// Ticket stands for all changes up to some moment.
type Ticket uint64

// Store keeps the state in Secrets. Changes gather in memory, and Run writes them in groups.
type Store struct {
	// Shelf is written along with the state.
	Shelf *Shelf

	records *secretstore.Store
	notes   *Notes
	dirtied wake.Signal
	awaited wake.Signal
	// writing keeps Verify from taking this process's own write for another's.
	writing sync.Mutex

	mu         sync.Mutex
	pages      []*page
	pageOf     map[string]*page
	position   Position
	orders     event.Orders
	ordersPage *page
	issued     Ticket
	durable    Ticket
	// attempt is closed when the next round of writes has ended, with failure as its outcome.
	attempt  chan struct{}
	failure  error
	blockers Blockers
}

// SetPosition changes what later writes say of the agent's position.
func (s *Store) SetPosition(position Position) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if (!slices.Equal(s.position.Health, position.Health) || s.position.Salt != position.Salt) && len(s.pages) > 0 {
		s.pages[0].dirty = true
		s.issued++
		s.dirtied.Raise()
	}
	s.position = position
}

// PutApp replaces what is stored of an app.
func (s *Store) PutApp(name string, app *App) Ticket { return s.put(name, encode(app)) }

// DropApp forgets an app.
func (s *Store) DropApp(name string) { s.put(name, nil) }

// PutRetained replaces the list of retained objects.
func (s *Store) PutRetained(retained []Retained) { s.put(retainedItem, encode(retained)) }

func encode[T *App | *History | []Retained | document | shelved](value T) []byte {
	encoded, err := json.Marshal(value)
	if err != nil {
		// These types hold nothing but strings, numbers and JSON that was itself encoded or decoded here.
		panic(fmt.Sprintf("encoding the agent's state: %v", err))
	}
	return encoded
}

func (s *Store) put(item string, encoded json.RawMessage) Ticket {
	s.mu.Lock()
	defer s.mu.Unlock()
	home := s.pageOf[item]
	if home == nil && encoded != nil {
		home = s.pageWithRoom(len(encoded))
		s.pageOf[item] = home
	}
	if home == nil || string(home.items[item]) == string(encoded) {
		return s.issued
	}
	home.size += len(encoded) - len(home.items[item])
	if home.items[item] = encoded; encoded == nil {
		// The item keeps its page, so that it cannot be on two if it returns before this write.
		delete(home.items, item)
	}
	home.dirty = true
	s.issued++
	s.dirtied.Raise()
	return s.issued
}

func (s *Store) pageWithRoom(size int) *page {
	taken := map[string]bool{}
	for _, candidate := range s.pages {
		if candidate.size == 0 || candidate.size+size <= pageBytes {
			return candidate
		}
		taken[candidate.name] = true
	}
	number := 0
	for taken[strconv.Itoa(number)] {
		number++
	}
	added := &page{name: strconv.Itoa(number), items: map[string]json.RawMessage{}}
	s.pages = append(s.pages, added)
	return added
}
