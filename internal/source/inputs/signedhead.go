package inputs

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/internal/source/gitrepo"
	"github.com/hubward/hubward/internal/source/signers"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// signedHead is the last head of the control repo that was accepted. It is stored with the pins.
type signedHead struct {
	Commit string `json:"commit"`
	Tag    string `json:"tag,omitempty"`
	// Date is the committer's, in Unix seconds. It outlasts the commit, which a force-push may take away.
	Date int64 `json:"date,omitempty"`
	// Of is a digest of the repo and revision whose head it was. An operator who names another may go back.
	Of digest.Digest `json:"of,omitzero"`
}

// Resume names the pins of the last release. With allowed signers, its commit is evaluated while the head is refused,
// and no head may go back behind it. Without pins there is no such commit.
func (l *Live) Resume(encoded []byte) {
	var all pins
	_ = json.Unmarshal(encoded, &all) // Replay reports pins that are damaged.
	if all.Signed == nil && gitrepo.IsCommit(all.Commit) {
		all.Signed = &signedHead{Commit: all.Commit}
	}
	l.accepted.Store(all.Signed)
	if encoded != nil {
		l.populated.restore(all.Populated)
	}
	if running := l.current(); running != nil && l.clients.signatures != nil {
		running.control.due.Raise()
	}
}

// Refusal says why the head of the control repo is not followed, or is nil. It is not known until the repo has been read.
func (l *Live) Refusal() (refusal *v1alpha1.Refusal, known bool) {
	if running := l.current(); running != nil {
		if state := running.control.latest(); state.refs != nil {
			return state.refusal, true
		}
	}
	return nil, l.clients.signatures == nil
}

// watchSigners has everything checked again when the file changes.
func (l *Live) watchSigners(ctx context.Context, running *poller) {
	var last string
	var lastList *signers.List
	for {
		if list, err := l.clients.signatures.file.Current(); list != lastList || fmt.Sprint(err) != last {
			lastList, last = list, fmt.Sprint(err)
			running.control.due.Raise()
			l.changed.Raise()
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(signers.RereadAfter):
		}
	}
}

// judgeHead takes a state whose tree is the head's. If it refuses that, it puts the last accepted one in its place,
// or none if that is no longer allowed either.
func (l *Live) judgeHead(ctx context.Context, repo gitrepo.Repo, state *repoState) {
	signatures, head, last := l.clients.signatures, state.control.Commit(), l.accepted.Load()
	_, tag, _ := state.refs.Choose(l.config.Revision) // The tree has come of the same choice.
	candidate := l.describeHead(repo, head, tag)
	kept, withdrawn := state.control, false
	if last != nil {
		if last.Commit != head {
			// One that cannot be fetched leaves nothing to evaluate, and the fleet as it is.
			kept, _ = repo.Tree(ctx, nil, last.Commit)
		}
		withdrawn = kept != nil && signatures.check(repo, last.Commit) != nil
	}

	_, fileErr := signatures.file.Current()
	cause := cmp.Or(fileErr, signatures.check(repo, head))
	if cause == nil && !withdrawn {
		cause = goesBack(repo, last, candidate)
	}
	if cause == nil {
		state.signed = candidate
		l.accepted.Store(candidate)
		return
	}
	if last != nil && kept == nil {
		cause = fmt.Errorf("%w; nothing is evaluated, as the last accepted commit, %.12s, can no longer be fetched", cause, last.Commit)
	}
	state.refusal = &v1alpha1.Refusal{Commit: head, Reason: limit.Clip(cause.Error(), limit.MessageBytes), Withdrawn: withdrawn}
	if fileErr != nil && last != nil && last.Commit == head && !withdrawn {
		state.refusal.Commit = ""
	}
	if state.control, state.signed = kept, last; last == nil || withdrawn {
		state.control = nil
	}
}

func (l *Live) describeHead(repo gitrepo.Repo, commit, tag string) *signedHead {
	head := &signedHead{Commit: commit, Tag: tag, Of: digest.Of([]byte(l.clients.control.Key() + "\x00" + l.config.Revision))}
	if object, err := repo.CommitObject(commit); err == nil {
		head.Date = signers.ReadCommit(object).Time.Unix()
	}
	return head
}

// goesBack refuses a head that is older than the last: a signature says who made a commit, and not that it is still
// wanted. The history decides as far as it has been fetched, and else the dates, which are signed too.
func goesBack(repo gitrepo.Repo, last, head *signedHead) error {
	if last == nil || last.Of != head.Of || descends(repo, head.Commit, last.Commit) {
		return nil
	}
	if head.Date < last.Date && last.Date <= time.Now().Unix() || descends(repo, last.Commit, head.Commit) {
		return fmt.Errorf("it is older than commit %.12s, which the fleet follows; to go back, push a new signed commit", last.Commit)
	}
	return nil
}

// descends reports whether the commits at hand show that one is, or comes of, another.
func descends(repo gitrepo.Repo, commit, ancestor string) bool {
	queue, seen := []string{commit}, map[string]bool{commit: true}
	for i := 0; i < min(len(queue), limit.SignedHistoryCommits) && !seen[ancestor]; i++ {
		object, _ := repo.CommitObject(queue[i]) // One that was not fetched has no parents to show.
		for _, parent := range signers.ReadCommit(object).Parents {
			if !seen[parent] {
				queue, seen[parent] = append(queue, parent), true
			}
		}
	}
	return seen[ancestor]
}

// mayEvaluate returns why a state's tree may not be evaluated after all: the file, or the release to go on from, has changed since.
func (p *poller) mayEvaluate(state *repoState) error {
	switch {
	case p.live.clients.signatures == nil:
		return nil
	case state.refusal != nil && (state.control == nil || p.live.accepted.Load() == nil):
		return errors.New(state.refusal.String())
	case state.control == nil:
		return nil
	}
	return p.live.clients.vet(p.control.location, p.control.repo(), answer{tree: state.control}).err
}

// namesHead reports whether a revision is a name of what the principal follows.
func (l *Live) namesHead(refs *gitrepo.Refs, revision string) bool {
	short := func(name string) string {
		if name == "" || name == "HEAD" {
			return refs.Default
		}
		return strings.TrimPrefix(strings.TrimPrefix(strings.TrimPrefix(name, "refs/"), "heads/"), "tags/")
	}
	return short(revision) == short(l.config.Revision)
}

// vet is clients.vet, which also keeps the followed branch from going back where it is read apart: by another URL, or as a project.
func (v *view) vet(watch *repoWatch, revision string, found answer) answer {
	found = v.live.clients.vet(watch.location, watch.repo(), found)
	if watch.isControl || found.tree == nil || !v.live.clients.mustBeSigned(watch.location) || !v.live.namesHead(v.controlState.refs, revision) {
		return found
	}
	err := goesBack(watch.repo(), v.controlState.signed, v.live.describeHead(watch.repo(), found.tree.Commit(), ""))
	switch {
	case err == nil:
		return found
	case v.controlState.refusal != nil:
		return answer{err: refused(found.tree.Commit(), err)}
	}
	// Its listing may just be older than the control repo's.
	return answer{err: repoError(watch.location, source.ErrPending)}
}
