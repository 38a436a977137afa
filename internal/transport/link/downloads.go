package link

import (
	"context"
	"fmt"
	"sync"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/ops/wake"
)

// downloads are the blobs that someone is waiting for. They outlive sessions.
type downloads struct {
	wanted wake.Signal

	mu      sync.Mutex
	pending map[digest.Digest]*download
}

type download struct {
	waiters   int
	requested bool
	data      []byte
	err       error
	done      chan struct{}
}

func newDownloads() *downloads {
	return &downloads{wanted: wake.NewSignal(), pending: map[digest.Digest]*download{}}
}

func (d *downloads) fetch(ctx context.Context, name digest.Digest) ([]byte, error) {
	d.mu.Lock()
	blob := d.pending[name]
	if blob == nil {
		blob = &download{done: make(chan struct{})}
		d.pending[name] = blob
		d.wanted.Raise()
	}
	blob.waiters++
	d.mu.Unlock()

	select {
	case <-blob.done:
		return blob.data, blob.err
	case <-ctx.Done():
		d.mu.Lock()
		defer d.mu.Unlock()
		// One that was asked for stays until its answer is in, so that a later fetch cannot join in mid-blob.
		if blob.waiters--; blob.waiters == 0 && !blob.requested && d.pending[name] == blob {
			delete(d.pending, name)
		}
		return nil, ctx.Err()
	}
}

// restart forgets what was asked of the last session.
func (d *downloads) restart() {
	d.mu.Lock()
	defer d.mu.Unlock()
	for name, blob := range d.pending {
		blob.requested, blob.data = false, nil
		if blob.waiters == 0 {
			delete(d.pending, name)
		}
	}
}

// request returns what has yet to be asked for in this session.
func (d *downloads) request() []digest.Digest {
	d.mu.Lock()
	defer d.mu.Unlock()
	var names []digest.Digest
	for name, blob := range d.pending {
		if !blob.requested {
			blob.requested = true
			names = append(names, name)
		}
	}
	return names
}

func (d *downloads) receive(chunk *event.Chunk) {
	d.mu.Lock()
	defer d.mu.Unlock()
	blob := d.pending[chunk.Digest]
	if blob == nil || !blob.requested {
		return
	}
	complete, err := blob.append(chunk)
	if err != nil {
		blob.data, blob.err = nil, fmt.Errorf("fetching %s: %w", chunk.Digest.Short(), err)
	}
	if complete || err != nil {
		delete(d.pending, chunk.Digest)
		close(blob.done)
	}
}

func (b *download) append(chunk *event.Chunk) (complete bool, err error) {
	switch {
	case chunk.Refusal != "":
		return false, fmt.Errorf("the principal refused: %s", chunk.Refusal)
	case chunk.Size > limit.BlobBytes:
		return false, fmt.Errorf("its %d bytes are over the limit of %d", chunk.Size, limit.BlobBytes)
	case chunk.Offset != len(b.data) || chunk.Offset+len(chunk.Data) > chunk.Size:
		return false, fmt.Errorf("a chunk for offset %d of %d came after %d bytes", chunk.Offset, chunk.Size, len(b.data))
	}
	if b.data == nil {
		b.data = make([]byte, 0, chunk.Size)
	}
	if b.data = append(b.data, chunk.Data...); len(b.data) < chunk.Size {
		return false, nil
	}
	if got := digest.Of(b.data); got != chunk.Digest {
		return false, fmt.Errorf("what came has the digest %s", got.Short())
	}
	return true, nil
}
