package release

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/hubward/hubward/internal/kube/secretstore"
)

const (
	format = 1
	// RecordName is the release's name in the principal's store.
	RecordName = "release"
)

// New returns the release of a hub that has none.
func New() *Release { return &Release{Format: format, Hub: strings.ToLower(rand.Text())} }

// Decode reads a stored release. It gives nil for a record that does not exist.
func Decode(record secretstore.Record) (*Release, error) {
	if record.Content == nil {
		return nil, nil
	}
	release := new(Release)
	if err := json.Unmarshal(record.Content, release); err != nil {
		return nil, fmt.Errorf("the stored release is damaged: %w", err)
	}
	if release.Format != format {
		return nil, fmt.Errorf("the stored release has format %d and this principal reads %d: upgrade it", release.Format, format)
	}
	return release, nil
}

// Save replaces the given revision, and so fails for a leader that has been replaced without knowing it.
func (r *Release) Save(ctx context.Context, store *secretstore.Store, previous secretstore.Revision) (secretstore.Revision, error) {
	content, err := json.Marshal(r)
	if err != nil {
		return previous, err
	}
	return store.Save(ctx, RecordName, content, previous)
}
