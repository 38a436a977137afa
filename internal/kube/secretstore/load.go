package secretstore

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/internal/data/digest"
)

// Load reads a record. One that does not exist is the zero Record; a damaged one is an error.
func (s *Store) Load(ctx context.Context, record string) (Record, error) {
	head, err := s.secrets.Get(ctx, s.SecretName(record), metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return Record{}, nil
	} else if err != nil {
		return Record{}, fmt.Errorf("reading Secret %s: %w", s.SecretName(record), err)
	}
	return s.Assemble(ctx, head)
}

// LoadAll reads every record of the store.
func (s *Store) LoadAll(ctx context.Context) (map[string]Record, error) {
	heads, err := s.listHeads(ctx)
	if err != nil {
		return nil, err
	}
	records := make(map[string]Record, len(heads.Items))
	for i := range heads.Items {
		name, _ := s.RecordOf(&heads.Items[i])
		if records[name], err = s.Assemble(ctx, &heads.Items[i]); err != nil {
			return nil, err
		}
	}
	return records, nil
}

// RecordOf returns the record whose head a Secret is, if it is one of this store's.
func (s *Store) RecordOf(secret *corev1.Secret) (string, bool) {
	if secret.Labels[LabelStore] != s.name || secret.Labels[labelShard] != "" {
		return "", false
	}
	return strings.CutPrefix(secret.Name, s.name+"-")
}

// Assemble reads the record of a head Secret that the caller already has, as from a watch.
func (s *Store) Assemble(ctx context.Context, head *corev1.Secret) (Record, error) {
	revision, err := revisionOf(head)
	if err != nil {
		return Record{}, err
	}

	record, _ := s.RecordOf(head)
	packed := slices.Clip(head.Data[keyContent])
	for index := 1; index < revision.shards; index++ {
		shard, err := s.secrets.Get(ctx, s.shardName(record, revision.digest, index), metav1.GetOptions{})
		if err != nil {
			return Record{}, fmt.Errorf("reading shard %d of Secret %s: %w", index, head.Name, err)
		}
		packed = append(packed, shard.Data[keyContent]...)
	}
	if digest.Of(packed) != revision.digest {
		return Record{}, fmt.Errorf("secret %s is damaged: its content does not match its digest", head.Name)
	}
	content, err := decompress(packed)
	if err != nil {
		return Record{}, fmt.Errorf("secret %s is damaged: %w", head.Name, err)
	}
	return Record{Content: content, Revision: revision}, nil
}

// Revisions returns the current revision of every record, without reading further shards.
func (s *Store) Revisions(ctx context.Context) (map[string]Revision, error) {
	heads, err := s.listHeads(ctx)
	if err != nil {
		return nil, err
	}
	revisions := make(map[string]Revision, len(heads.Items))
	for i := range heads.Items {
		name, _ := s.RecordOf(&heads.Items[i])
		if revisions[name], err = revisionOf(&heads.Items[i]); err != nil {
			return nil, err
		}
	}
	return revisions, nil
}

func (s *Store) listHeads(ctx context.Context) (*corev1.SecretList, error) {
	heads, err := s.secrets.List(ctx, metav1.ListOptions{LabelSelector: LabelStore + "=" + s.name + ",!" + labelShard})
	if err != nil {
		return nil, fmt.Errorf("listing the Secrets of %s: %w", s.name, err)
	}
	return heads, nil
}

func revisionOf(head *corev1.Secret) (Revision, error) {
	if format := string(head.Data[keyFormat]); format != formatVersion {
		return Revision{}, fmt.Errorf("secret %s has format %q and this version of Hubward reads %q: upgrade it", head.Name, format, formatVersion)
	}
	revision := Revision{resourceVersion: head.ResourceVersion, uid: string(head.UID)}
	var err error
	if revision.shards, err = strconv.Atoi(string(head.Data[keyShards])); err != nil {
		return Revision{}, fmt.Errorf("secret %s is damaged: %w", head.Name, err)
	}
	if revision.digest, err = digest.Parse(string(head.Data[keyDigest])); err != nil {
		return Revision{}, fmt.Errorf("secret %s is damaged: %w", head.Name, err)
	}
	return revision, nil
}
