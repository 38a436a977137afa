package history

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/hubward/hubward/internal/kube/secretstore"
	"github.com/hubward/hubward/internal/ops/wake"
)

const (
	format = 1
	// recordPatience bounds one batch's tries. A race with another replica is tried again for that long, and any other failure only mostFailures times.
	recordPatience = 10 * time.Second
	mostFailures   = 3
	racePause      = 20 * time.Millisecond
	keptBatches    = 16
)

// journal is a log that any replica adds to. Entries that come during a write share the next.
type journal struct {
	store *secretstore.Store
	name  string

	writing sync.Mutex
	mu      sync.Mutex
	next    *batch
}

type batch struct {
	entries []Entry
	err     error
}

func (j *journal) add(ctx context.Context, entries []Entry) error {
	j.mu.Lock()
	if j.next == nil {
		j.next = new(batch)
	}
	own := j.next
	own.entries = append(own.entries, entries...)
	j.mu.Unlock()

	j.writing.Lock()
	defer j.writing.Unlock()
	j.mu.Lock()
	unwritten := j.next == own
	if unwritten {
		j.next = nil
	}
	j.mu.Unlock()
	if unwritten {
		own.err = j.write(ctx, own.entries)
	}
	return own.err
}

func (j *journal) write(ctx context.Context, entries []Entry) error {
	ctx, cancel := context.WithTimeout(ctx, recordPatience)
	defer cancel()
	id := rand.Text()
	for failures := 0; ; {
		err := j.writeOnce(ctx, id, entries)
		if !secretstore.IsStale(err) {
			failures++
		}
		if err == nil || failures == mostFailures || !wake.Pause(ctx, wait.Jitter(racePause, 2)) {
			return err
		}
	}
}

func (j *journal) writeOnce(ctx context.Context, id string, entries []Entry) error {
	stored, revision, err := j.read(ctx)
	if err != nil || slices.Contains(stored.Batches, id) {
		return err
	}
	news := false
	for _, entry := range entries {
		news = stored.add(entry) || news
	}
	if !news {
		return nil
	}
	stored.Batches = append([]string{id}, first(stored.Batches, keptBatches-1)...)
	_, err = j.store.Save(ctx, j.name, stored.encode(), revision)
	return err
}

func (j *journal) read(ctx context.Context) (*book, secretstore.Revision, error) {
	record, err := j.store.Load(ctx, j.name)
	if err != nil {
		return nil, record.Revision, err
	}
	stored := &book{Format: format}
	return stored, record.Revision, decode(j.store.SecretName(j.name), record.Content, stored, &stored.Format)
}

// decode leaves the value as it is for a record that does not exist.
func decode[T any](secret string, content []byte, into *T, version *int) error {
	if content == nil {
		return nil
	}
	if err := json.Unmarshal(content, into); err != nil {
		return fmt.Errorf("secret %s is damaged: %w", secret, err)
	}
	if *version != format {
		return fmt.Errorf("secret %s has format %d and this principal reads %d: upgrade it", secret, *version, format)
	}
	return nil
}
