package orders

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sirupsen/logrus"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"

	"github.com/hubward/hubward/internal/kube/hub"
	"github.com/hubward/hubward/internal/kube/secretstore"
	"github.com/hubward/hubward/internal/ops/wake"
)

const retryAfter = 2 * time.Second

// racing is for the writers of different replicas. Those of one take turns.
var racing = wait.Backoff{Steps: 12, Duration: 10 * time.Millisecond, Factor: 1.5, Jitter: 1}

var none = Open(&Record{Format: format})

// Config configures a Keeper.
type Config struct {
	Store *secretstore.Store
	// Secrets must have been filled.
	Secrets *hub.Cache[*corev1.Secret]
	// Clusters is told of those whose orders change.
	Clusters *wake.Topic
	Log      logrus.FieldLogger
}

// Keeper has a replica's copy of the record.
type Keeper struct {
	// Changes fires for each new book and each expiry, and names the clusters whose orders that changes.
	Changes wake.Topic

	config Config
	book   atomic.Pointer[Book]
	// lost says that the hub may have an older record than the book.
	lost atomic.Bool
	// turn is held for an edit.
	turn chan struct{}

	mu sync.Mutex
	// announced is when changes were last looked for, and expiry has them looked for again.
	announced time.Time
	expiry    *time.Timer
}

// NewKeeper reads the record as the cache has it, and starts nothing.
func NewKeeper(ctx context.Context, config Config) *Keeper {
	k := &Keeper{config: config, turn: make(chan struct{}, 1), announced: time.Now()}
	k.book.Store(none)
	_ = k.follow(ctx) // The book has the trouble, and Run tries again.
	return k
}

// Book returns the latest that this replica knows. A nil keeper has no orders.
func (k *Keeper) Book() *Book {
	if k == nil {
		return none
	}
	return k.book.Load()
}

// Run follows the record until ctx ends.
func (k *Keeper) Run(ctx context.Context) {
	name, changed := k.config.Store.SecretName(RecordName), wake.NewSignal()
	k.config.Secrets.OnChange(func(secret string) {
		if secret == name {
			changed.Raise()
		}
	})
	changed.Raise()
	wake.Retrying(ctx, changed, retryAfter, k.follow, func(err error) { k.config.Log.WithError(err).Error("Cannot read the orders; trying again") })
}

func (k *Keeper) follow(ctx context.Context) (err error) {
	var (
		stored secretstore.Record
		record *Record
	)
	name := k.config.Store.SecretName(RecordName)
	if head, found := k.config.Secrets.Get(name); found {
		stored, err = k.config.Store.Assemble(ctx, head)
	}
	if err == nil {
		record, err = decode(stored.Content)
	}
	if err != nil {
		k.replace(func(book Book) *Book {
			book.Trouble = fmt.Sprintf("the suspensions and pins in Secret %s cannot be read, so clusters are sent nothing new: %v", name, err)
			return &book
		})
		return err
	}
	k.adopt(record)
	return nil
}

// adopt never goes back: a record that was deleted or restored under a running replica is written again from its book.
func (k *Keeper) adopt(record *Record) {
	k.replace(func(book Book) *Book {
		if record.Serial() > book.Serial() {
			return Open(record)
		} else if record.Serial() < book.Serial() {
			k.lost.Store(true)
		}
		book.Trouble = ""
		return &book
	})
}

func (k *Keeper) replace(next func(Book) *Book) {
	k.mu.Lock()
	defer k.mu.Unlock()
	earlier, now := k.book.Load(), time.Now()
	book := next(*earlier)
	k.book.Store(book)
	clusters := book.differences(now, earlier, k.announced)
	if k.announced = now; k.expiry != nil {
		k.expiry.Stop()
	}
	if due := book.nextExpiry(now); !due.IsZero() {
		k.expiry = time.AfterFunc(due.Sub(now), func() { k.replace(func(same Book) *Book { return &same }) })
	}
	k.Changes.Publish(clusters...)
	if len(clusters) > 0 || book.Trouble != earlier.Trouble {
		k.config.Clusters.Publish(clusters...)
	}
}

// Latest returns the book once it has all that any replica has written so far.
func (k *Keeper) Latest(ctx context.Context) (*Book, error) {
	record, _, err := k.load(ctx)
	if err != nil {
		return nil, err
	}
	if record.Serial() > k.Book().Serial() {
		k.adopt(record)
	}
	return k.Book(), nil
}

func (k *Keeper) load(ctx context.Context) (*Record, secretstore.Revision, error) {
	known := k.Book().record
	stored, err := k.config.Store.Load(ctx, RecordName)
	if err != nil {
		return nil, stored.Revision, err
	}
	record, err := decode(stored.Content)
	if err != nil || record.Serial() >= known.Serial() {
		return record, stored.Revision, err
	}
	copied, err := json.Marshal(known)
	if err == nil {
		record, err = decode(copied)
	}
	if err == nil {
		record.changed = true
	}
	return record, stored.Revision, err
}

// Edit changes the latest record by its methods, and returns once this replica's book shows the change. It calls change
// again if another replica wrote first. An error of change's is returned as it is, and nothing is written.
func (k *Keeper) Edit(ctx context.Context, change func(*Record) error) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case k.turn <- struct{}{}:
		defer func() { <-k.turn }()
	}
	var refused error
	err := retry.OnError(racing, secretstore.IsStale, func() error {
		record, revision, err := k.load(ctx)
		if err != nil {
			return err
		}
		if refused = change(record); refused != nil {
			return nil
		}
		if record.changed {
			err = k.save(ctx, record, revision)
		}
		if err == nil && record.Serial() > k.Book().Serial() {
			k.adopt(record)
		}
		return err
	})
	if err != nil {
		return &WriteError{err}
	}
	return refused
}

func (k *Keeper) save(ctx context.Context, record *Record, previous secretstore.Revision) error {
	record.stamp(max(serialAt(time.Now()), record.overtakes+1))
	content, err := json.Marshal(record)
	if err == nil {
		_, err = k.config.Store.Save(ctx, RecordName, content, previous)
	}
	return err
}

// WriteError says that the management cluster did not take an edit.
type WriteError struct{ error }

func (e *WriteError) Unwrap() error { return e.error }
