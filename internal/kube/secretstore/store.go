// Package secretstore keeps named records of any size in Secrets, compressed and sharded. A write is atomic:
// whatever stops it, a reader finds the old record or the new one, whole.
//
// A record is a head Secret, which holds the format version, the digest of the compressed content and its
// first shard. Further shards are Secrets named after that digest, written before the head and removed
// after it has moved on.
package secretstore

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/hubward/hubward/internal/data/digest"
)

const (
	// SecretType marks the Secrets of every store.
	SecretType corev1.SecretType = "hubward.io/state"
	// LabelStore names the store that a Secret belongs to.
	LabelStore = "hubward.io/store"
	labelShard = "hubward.io/shard-of"

	formatVersion = "1"
	// shardBytes leaves room under the API server's limit of 1 MiB for a Secret.
	shardBytes = 900 << 10

	keyFormat  = "format"
	keyDigest  = "digest"
	keyShards  = "shards"
	keyContent = "content"
)

// Store is a set of records in one namespace.
type Store struct {
	secrets corev1client.SecretInterface
	name    string
}

// New returns the store of that name. Its Secrets are called NAME-RECORD.
func New(secrets corev1client.SecretInterface, name string) *Store {
	return &Store{secrets: secrets, name: name}
}

// Revision is one stored state of a record. The zero value stands for a record that does not exist.
type Revision struct {
	resourceVersion string
	uid             string
	digest          digest.Digest
	shards          int
}

// UID identifies the record's head Secret. It changes only when that is made anew, as by a restore.
func (r Revision) UID() string { return r.uid }

// Record is a record as it was read.
type Record struct {
	Content  []byte
	Revision Revision
}

// SecretName returns the name of a record's head Secret.
func (s *Store) SecretName(record string) string { return s.name + "-" + record }

func (s *Store) shardName(record string, content digest.Digest, index int) string {
	return fmt.Sprintf("%s.%s.%d", s.SecretName(record), content.Short(), index)
}

// Save replaces the given revision of a record. If the record is at another, the error is the API server's
// Conflict, AlreadyExists or NotFound; see IsStale.
func (s *Store) Save(ctx context.Context, record string, content []byte, previous Revision) (Revision, error) {
	packed := compress(content)
	shards := slices.Collect(slices.Chunk(packed, shardBytes))
	next := Revision{digest: digest.Of(packed), shards: len(shards)}

	for index := 1; index < len(shards); index++ {
		shard := s.secret(s.shardName(record, next.digest, index), map[string][]byte{keyContent: shards[index]})
		shard.Labels[labelShard] = record
		if _, err := s.secrets.Create(ctx, shard, metav1.CreateOptions{}); err != nil && !apierrors.IsAlreadyExists(err) {
			return previous, fmt.Errorf("writing Secret %s: %w", shard.Name, err)
		}
	}

	head := s.secret(s.SecretName(record), map[string][]byte{
		keyFormat:  []byte(formatVersion),
		keyDigest:  []byte(next.digest.String()),
		keyShards:  []byte(strconv.Itoa(next.shards)),
		keyContent: shards[0],
	})
	var err error
	if head.ResourceVersion = previous.resourceVersion; head.ResourceVersion == "" {
		head, err = s.secrets.Create(ctx, head, metav1.CreateOptions{})
	} else {
		head, err = s.secrets.Update(ctx, head, metav1.UpdateOptions{})
	}
	if err != nil {
		return previous, fmt.Errorf("writing Secret %s: %w", s.SecretName(record), err)
	}
	next.resourceVersion, next.uid = head.ResourceVersion, string(head.UID)

	if previous.shards > 1 || next.shards > 1 {
		// The record is safe by now. Shards that stay behind go with the next sharded write, or with Delete.
		_ = s.removeShards(ctx, record, next)
	}
	return next, nil
}

// IsStale reports whether Save failed because the record is no longer at the given revision.
func IsStale(err error) bool {
	return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || apierrors.IsNotFound(err)
}

// Delete removes a record, if it exists.
func (s *Store) Delete(ctx context.Context, record string) error {
	if err := s.remove(ctx, s.SecretName(record)); err != nil {
		return err
	}
	return s.removeShards(ctx, record, Revision{})
}

func (s *Store) removeShards(ctx context.Context, record string, keep Revision) error {
	list, err := s.secrets.List(ctx, metav1.ListOptions{LabelSelector: LabelStore + "=" + s.name + "," + labelShard + "=" + record})
	if err != nil {
		return fmt.Errorf("listing the shards of %s: %w", s.SecretName(record), err)
	}
	kept := map[string]bool{}
	for index := 1; index < keep.shards; index++ {
		kept[s.shardName(record, keep.digest, index)] = true
	}
	for _, shard := range list.Items {
		if !kept[shard.Name] {
			err = errors.Join(err, s.remove(ctx, shard.Name))
		}
	}
	return err
}

func (s *Store) remove(ctx context.Context, name string) error {
	if err := s.secrets.Delete(ctx, name, metav1.DeleteOptions{}); err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("deleting Secret %s: %w", name, err)
	}
	return nil
}

func (s *Store) secret(name string, data map[string][]byte) *corev1.Secret {
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{LabelStore: s.name}},
		Type:       SecretType,
		Data:       data,
	}
}
