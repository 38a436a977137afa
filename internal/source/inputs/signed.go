package inputs

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/hubward/hubward/internal/source/gitrepo"
	"github.com/hubward/hubward/internal/source/repoaccess"
	"github.com/hubward/hubward/internal/source/signers"
)

// verdictLife is how long a check holds while the file is the same, and so how late a key's expiry may be seen.
const verdictLife = time.Minute

// signatures checks commits against the allowed signers.
type signatures struct {
	file *signers.File

	mu       sync.Mutex
	verdicts map[string]signatureVerdict
	sweptAt  time.Time
}

type signatureVerdict struct {
	list *signers.List
	at   time.Time
	err  error
}

// newSignatures returns nil, which asks for no signatures, if there is no file.
func newSignatures(file *signers.File) *signatures {
	if file == nil {
		return nil
	}
	return &signatures{file: file, verdicts: map[string]signatureVerdict{}}
}

// check returns why a fetched commit may not be used. While the file is bad, only those pass that passed before.
func (s *signatures) check(repo gitrepo.Repo, commit string) error {
	list, err := s.file.Current()
	s.mu.Lock()
	known, found := s.verdicts[commit]
	s.mu.Unlock()
	switch now := time.Now(); {
	case found && (err != nil && known.err == nil || known.list == list && now.Sub(known.at) < verdictLife):
		return known.err
	case err != nil:
		return err
	default:
		object, err := repo.CommitObject(commit)
		if err == nil {
			err = list.Verify(signers.ReadCommit(object), now)
			s.remember(commit, signatureVerdict{list, now, err})
		}
		return err
	}
}

func (s *signatures) remember(commit string, verdict signatureVerdict) {
	const keep = 24 * time.Hour
	s.mu.Lock()
	defer s.mu.Unlock()
	if time.Since(s.sweptAt) > keep {
		maps.DeleteFunc(s.verdicts, func(_ string, old signatureVerdict) bool { return time.Since(old.at) > keep })
		s.sweptAt = time.Now()
	}
	s.verdicts[commit] = verdict
}

// mustBeSigned reports whether signatures are asked for, and a location is the control repo's under any name.
func (c *clients) mustBeSigned(location repoaccess.Location) bool {
	return c.signatures != nil && (gitrepo.SameRepo(location, c.control) || gitrepo.SameRepo(location, c.origin))
}

// vet takes the place of an answer about the control repo that is not signed. The refusal is no ErrNoRevision,
// so that nothing falls back to another revision.
func (c *clients) vet(location repoaccess.Location, repo gitrepo.Repo, found answer) answer {
	if found.err != nil || !c.mustBeSigned(location) {
		return found
	}
	if found.tree != nil {
		if err := c.signatures.check(repo, found.tree.Commit()); err != nil {
			return answer{err: refused(found.tree.Commit(), err)}
		}
	}
	found.branches = slices.Clone(found.branches)
	for i := range found.branches {
		found.branches[i].MustBeSigned = true
	}
	return found
}

func refused(commit string, cause error) error {
	return fmt.Errorf("commit %s of the control repo is refused: %s", commit, cause.Error())
}

// vetHead checks the commit that is evaluated, or that the working tree is based on.
func (o *offline) vetHead(ctx context.Context) error {
	tree, err := o.checkout.Resolve(ctx, o.revision)
	if err != nil {
		return fmt.Errorf("there is no commit whose signature could be checked: %w", repoError(o.control, err))
	}
	return o.vet(o.control, o.checkout, answer{tree: tree}).err
}
