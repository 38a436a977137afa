package gitrepo

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/storage/filesystem"

	"github.com/hubward/hubward/internal/limit"
)

func (l *local) CommitObject(commit string) ([]byte, error) { return l.objects.commitObject(commit) }

func (r *remote) CommitObject(commit string) ([]byte, error) {
	return r.packs.objects.commitObject(commit)
}

func (o *objects) commitObject(commit string) (content []byte, err error) {
	hash := plumbing.NewHash(commit)
	err = o.with(func(storage *filesystem.Storage) error {
		encoded, err := storage.EncodedObject(plumbing.CommitObject, hash)
		if err != nil {
			return err
		}
		if encoded.Size() > limit.SignedCommitBytes {
			return fmt.Errorf("it is larger than the limit of %d MiB", limit.SignedCommitBytes>>20)
		}
		decoded, err := object.DecodeCommit(storage, encoded)
		if err != nil {
			return err
		}
		reader, err := encoded.Reader()
		if err != nil {
			return err
		}
		defer reader.Close()
		if content, err = io.ReadAll(reader); err != nil {
			return err
		}
		// A signature covers the first line for certain, so that must name the tree which is handed out.
		if plumbing.ComputeHash(plumbing.CommitObject, content) != hash || !bytes.HasPrefix(content, []byte("tree "+decoded.TreeHash.String()+"\n")) {
			return errors.New("it is malformed")
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("its object cannot be read: %w", err)
	}
	return content, nil
}
