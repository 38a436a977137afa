package inputs

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/internal/source/gitrepo"
	"github.com/hubward/hubward/internal/source/repoaccess"
)

// head is a branch or a commit that a forge says a repo has. The forge and git are asked at different times, so each may be ahead of the other.
type head struct{ repo, revision string }

type headSet map[head]bool

// repoName is equal for the addresses of one repo over HTTP and SSH.
func repoName(location repoaccess.Location) string {
	return strings.ToLower(location.URL().Hostname() + "/" + strings.TrimSuffix(strings.Trim(location.Path, "/"), ".git"))
}

func (s headSet) add(url string, revisions ...string) {
	location, err := repoaccess.ParseGit(url, "/")
	for _, revision := range revisions {
		if err == nil && url != "" && revision != "" {
			s[head{repoName(location), revision}] = true
		}
	}
}

func headsOfPulls(pulls *source.PullRequests) headSet {
	heads := headSet{}
	for _, one := range pulls.Chosen {
		if heads.add(pulls.URL, one.HeadSHA); !one.Fork {
			heads.add(pulls.URL, one.Branch)
		}
	}
	return heads
}

func headsOfRepos(repos *source.Repositories) headSet {
	heads := headSet{}
	for _, repo := range repos.Chosen {
		for _, branch := range repo.Branches {
			heads.add(repo.URL, branch.Name, branch.Commit)
		}
	}
	return heads
}

// headIndex has the heads in each forge's latest good answer. Its lock is taken last.
type headIndex struct {
	mu     sync.Mutex
	byCall map[key]headSet
}

// set returns the repos in which something is new. With nil it forgets the call.
func (x *headIndex) set(call key, heads headSet) (moved map[string]bool) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if heads == nil {
		delete(x.byCall, call)
		return nil
	} else if x.byCall == nil {
		x.byCall = map[key]headSet{}
	}
	moved = map[string]bool{}
	for one := range heads {
		if !x.byCall[call][one] {
			moved[one.repo] = true
		}
	}
	x.byCall[call] = heads
	return moved
}

// disputing returns the calls whose answers have a revision that git has just not found.
func (x *headIndex) disputing(location repoaccess.Location, revision string, found answer) []key {
	if !errors.Is(found.err, source.ErrNoRevision) {
		return nil
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	wanted := head{repoName(location), strings.TrimPrefix(revision, "refs/heads/")}
	return slices.DeleteFunc(slices.Collect(maps.Keys(x.byCall)), func(call key) bool { return !x.byCall[call][wanted] })
}

// noteHeads has the repos read again in which a forge has seen something new, as their files must not be older than its rows.
func (p *poller) noteHeads(call key, heads headSet) {
	moved := p.heads.set(call, heads)
	if len(moved) == 0 {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, watch := range append(slices.Collect(maps.Values(p.others)), p.control) {
		if moved[repoName(watch.location)] {
			watch.due.Raise()
		}
	}
}

// reconcile takes a fresh answer of git. If that lacks what a forge has listed, either the list is out of date, as after a
// force-push, or git has yet to get the commit of a fork. So both are asked again, and no app falls back to another revision meanwhile.
func (w *repoWatch) reconcile(q key, found, last answer) answer {
	calls := w.poller.heads.disputing(w.location, q.revision, found)
	if len(calls) == 0 {
		return found
	}
	if gitrepo.IsCommit(q.revision) {
		found = answer{err: repoError(w.location, fmt.Errorf("the forge lists commit %s, and the repo does not have it yet or any more", q.revision))}
	}
	if !found.equal(last) {
		w.poller.calls.askAgain(func(c *call) bool { return slices.Contains(calls, c.key) }, false)
	}
	return found
}

// fromOrigin fetches what a forge has listed of the control repo, and the checkout lacks.
func (o *offline) fromOrigin(ctx context.Context, q question, found answer) answer {
	if len(o.heads.disputing(o.origin, q.revision, found)) == 0 {
		return found
	}
	origin := o.origin.AsControl()
	repo := o.repos.Open(origin)
	refs, err := o.list(ctx, repo)
	return o.vet(origin, repo, askRepo(ctx, origin, repo, refs, err, q.key))
}
