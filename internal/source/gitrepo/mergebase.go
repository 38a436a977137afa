package gitrepo

import (
	"container/heap"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/storage/filesystem"
)

// The reasons for which there is no merge base to give.
var (
	ErrUnrelated = errors.New("they have no common ancestor")
	ErrShallow   = errors.New("this clone lacks a part of their history")
)

// MergeBases returns the best common ancestors of a commit and a merge of others, newest first, as `git merge-base --all`
// does. In a shallow clone it gives the answer of the whole history or ErrShallow. Git and go-git may give an older commit there.
func (c Checkout) MergeBases(ctx context.Context, one string, others ...string) (bases []string, err error) {
	err = c.objects.with(func(storage *filesystem.Storage) (err error) {
		walk := &ancestry{storage: storage, commits: map[plumbing.Hash]*ancestor{}}
		bases, err = walk.mergeBases(ctx, one, others)
		return err
	})
	return bases, err
}

// marks say what a commit has been reached from.
type marks uint8

const (
	fromOne marks = 1 << iota
	fromOthers
	// superseded commits are behind a common ancestor, and so cannot be the best.
	superseded

	common = fromOne | fromOthers
)

type ancestor struct {
	hash    plumbing.Hash
	parents []plumbing.Hash
	time    time.Time
	// absent says that only a child's mention of it is here.
	absent bool
	marks  marks
}

// ancestry walks back from two sides. The commits' times only order the walk, so a wrong clock cannot change the answer.
type ancestry struct {
	storage *filesystem.Storage
	commits map[plumbing.Hash]*ancestor
	queue   visits
	// turns counts all visits, and open the queued ones that may lead to a merge base.
	turns, open int
	// candidates are the common ancestors that are not known to be superseded.
	candidates []*ancestor
	// gaps counts the absent commits that are not known to be common. A better ancestor may lie behind them.
	gaps    int
	shallow bool
}

func (a *ancestry) mergeBases(ctx context.Context, one string, others []string) ([]string, error) {
	err := a.mark(plumbing.NewHash(one), fromOne)
	for _, other := range others {
		err = errors.Join(err, a.mark(plumbing.NewHash(other), fromOthers))
	}
	isCommon := func(hash string) bool { return a.commits[plumbing.NewHash(hash)].marks&common == common }
	for ; err == nil; err = a.visit(ctx) {
		switch {
		case isCommon(one):
			return []string{one}, nil
		case len(others) == 1 && isCommon(others[0]):
			return others, nil
		case len(a.queue) == 0, a.open == 0 && a.gaps == 0 && len(a.candidates) == 1:
			return a.conclude()
		}
	}
	return nil, err
}

// visit passes the marks of the newest commit on to its parents.
func (a *ancestry) visit(ctx context.Context) error {
	next, _ := heap.Pop(&a.queue).(visit)
	if next.open {
		a.open--
	}
	passed := next.marks
	if passed&common == common {
		passed |= superseded
	}
	for _, parent := range next.parents {
		if err := a.mark(parent, passed); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (a *ancestry) mark(hash plumbing.Hash, with marks) error {
	commit, err := a.load(hash)
	if err != nil || commit.marks&with == with {
		return err
	}
	before := commit.marks
	commit.marks |= with
	if commit.absent && before&common != common && commit.marks&common == common {
		a.gaps--
	}
	if commit.marks == common {
		a.candidates = append(a.candidates, commit)
	} else if before == common {
		a.candidates = slices.DeleteFunc(a.candidates, func(other *ancestor) bool { return other == commit })
	}
	next := visit{commit, a.turns, commit.marks&superseded == 0}
	if a.turns++; next.open {
		a.open++
	}
	heap.Push(&a.queue, next)
	return nil
}

func (a *ancestry) load(hash plumbing.Hash) (*ancestor, error) {
	if known := a.commits[hash]; known != nil {
		return known, nil
	}
	found := &ancestor{hash: hash}
	switch commit, err := object.GetCommit(a.storage, hash); {
	case errors.Is(err, plumbing.ErrObjectNotFound):
		found.absent, a.shallow = true, true
		a.gaps++
	case err != nil:
		return nil, fmt.Errorf("reading commit %s: %w", hash, err)
	default:
		found.parents, found.time = commit.ParentHashes, commit.Committer.When
	}
	a.commits[hash] = found
	return found, nil
}

func (a *ancestry) conclude() (bases []string, err error) {
	switch {
	// Of several, one may be behind another by a way that is not here.
	case a.gaps > 0, a.shallow && len(a.candidates) > 1, len(a.candidates) == 1 && a.candidates[0].absent:
		return nil, ErrShallow
	case len(a.candidates) == 0:
		return nil, ErrUnrelated
	}
	slices.SortStableFunc(a.candidates, func(x, y *ancestor) int { return y.time.Compare(x.time) })
	for _, candidate := range a.candidates {
		bases = append(bases, candidate.hash.String())
	}
	return bases, nil
}

type visit struct {
	*ancestor
	turn int
	open bool
}

// visits is a heap: the newest commit first, and then the one that came first.
type visits []visit

func (v visits) Len() int      { return len(v) }
func (v visits) Swap(i, j int) { v[i], v[j] = v[j], v[i] }

func (v visits) Less(i, j int) bool {
	return v[i].time.After(v[j].time) || v[i].time.Equal(v[j].time) && v[i].turn < v[j].turn
}

func (v *visits) Push(item any) {
	next, _ := item.(visit)
	*v = append(*v, next)
}

func (v *visits) Pop() any {
	last := (*v)[len(*v)-1]
	*v = (*v)[:len(*v)-1]
	return last
}
