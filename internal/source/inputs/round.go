// Package inputs answers evaluation's questions about repos, charts and plugins: by asking on the spot for
// the offline commands, from answers that are kept current for the leading principal, and from pins for
// whoever must arrive at the leader's result.
package inputs

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/internal/source/repoaccess"
)

type kind string

const (
	kindRepo     kind = "repo"
	kindBranches kind = "branches"
	kindChart    kind = "chart"
	kindFile     kind = "file"
	kindPlugin   kind = "plugin"
	kindExec     kind = "exec"

	kindPullRequests kind = "pullRequests"
	kindRepositories kind = "repositories"
)

// key identifies a question.
type key struct {
	kind                kind
	url, name, revision string
	// project is set only where it has a Secret of its own for the URL.
	project string
	// call is the digest of all that a plugin or a forge is given.
	call digest.Digest
}

type question struct {
	key
	plugin *source.PluginCall
	exec   *source.ExecCall
	pulls  *source.PullRequestCall
	repos  *source.RepositoryCall
	// tree is where an exec plugin runs.
	tree filetree.Tree
}

func (q question) chart() source.ChartRef {
	return source.ChartRef{RepoURL: q.url, Name: q.name, Version: q.revision}
}

// answer has an error, or the field for its kind of question.
type answer struct {
	tree     filetree.Tree
	tag      string
	branches []source.Branch
	chart    *source.Chart
	file     *source.Download
	output   []byte
	err      error

	// listing is a forge's, as JSON. The leader also knows its heads.
	listing []byte
	heads   headSet
	// atStake says that it has rows which a loss of access could take away with no error, and anonymous that it was asked for with no login.
	atStake, anonymous bool
	// populated names the repo or organization, if it has such rows or is not known to have lost them.
	populated string
}

func (a answer) equal(b answer) bool {
	if a.err != nil || b.err != nil {
		return a.err != nil && b.err != nil && a.err.Error() == b.err.Error()
	}
	if a.chart != nil && b.chart != nil {
		return a.chart.Digest == b.chart.Digest && a.chart.Version == b.chart.Version
	}
	if a.file != nil && b.file != nil {
		return a.file.Digest == b.file.Digest
	}
	return a.tree == b.tree && a.tag == b.tag && slices.Equal(a.branches, b.branches) && slices.Equal(a.output, b.output) && slices.Equal(a.listing, b.listing)
}

// Round is the inputs of one evaluation. It gives the same question the same answer.
type Round struct {
	control filetree.Tree
	// controlAt is where the control repo is.
	controlAt repoaccess.Location
	answer    func(context.Context, question) answer
	// finish is told whether the round's questions are all that an evaluation of this commit needs.
	finish  func(whole bool)
	scoping scoping
	signed  *signedHead
	// populated is set for the leader.
	populated *populatedRepos

	mu     sync.Mutex
	asked  map[key]*pendingAnswer
	pinned bool
	closed bool
	// recalled is what the evaluation took from the one before it.
	recalled []byte
}

var _ source.Inputs = (*Round)(nil)

type pendingAnswer struct {
	done chan struct{}
	answer
	abandoned bool
}

func (c *clients) newRound(control filetree.Tree, answer func(context.Context, question) answer, finish func(whole bool)) *Round {
	return &Round{control: control, controlAt: c.control, answer: answer, finish: finish, asked: map[key]*pendingAnswer{}}
}

// Control returns the control repo's tree under evaluation.
func (r *Round) Control() filetree.Tree { return r.control }

// Close ends the round.
func (r *Round) Close() {
	r.mu.Lock()
	first, whole := !r.closed, r.pinned || len(r.asked) > 0
	r.closed = true
	for _, asked := range r.asked {
		// What waited for a pending answer has not asked its own questions yet.
		whole = whole && asked.finished() && !errors.Is(asked.err, source.ErrPending)
	}
	r.mu.Unlock()
	if first {
		r.finish(whole)
	}
}

// Repo implements source.Inputs. The control repo with no revision, or HEAD, is the tree under evaluation.
func (r *Round) Repo(ctx context.Context, url, revision string) (filetree.Tree, error) {
	if revision == "HEAD" {
		revision = ""
	}
	if url == "" && (revision == "" || revision == r.control.Commit()) {
		return r.control, nil
	}
	found := r.ask(ctx, question{key: key{kind: kindRepo, url: url, revision: revision}})
	return found.tree, found.err
}

// Tag implements source.Inputs.
func (r *Round) Tag(ctx context.Context, url, revision string) (string, error) {
	found := r.ask(ctx, question{key: key{kind: kindRepo, url: url, revision: revision}})
	return found.tag, found.err
}

// Branches implements source.Inputs.
func (r *Round) Branches(ctx context.Context, url string) ([]source.Branch, error) {
	found := r.ask(ctx, question{key: key{kind: kindBranches, url: url}})
	return slices.Clone(found.branches), found.err
}

// Chart implements source.Inputs.
func (r *Round) Chart(ctx context.Context, ref source.ChartRef) (*source.Chart, error) {
	found := r.ask(ctx, question{key: key{kind: kindChart, url: ref.RepoURL, name: ref.Name, revision: ref.Version}})
	return found.chart, found.err
}

// Plugin implements source.Inputs.
func (r *Round) Plugin(ctx context.Context, call source.PluginCall) ([]byte, error) {
	encoded, err := json.Marshal(call)
	if err != nil {
		return nil, fmt.Errorf("plugin %s: %w", call.ConfigMap, err)
	}
	found := r.ask(ctx, question{key: key{kind: kindPlugin, call: digest.Of(encoded)}, plugin: &call})
	return found.output, found.err
}

// Exec implements source.Inputs.
func (r *Round) Exec(ctx context.Context, tree filetree.Tree, call source.ExecCall) ([]byte, error) {
	encoded, err := json.Marshal(call)
	if err != nil {
		return nil, fmt.Errorf("exec plugin %s: %w", call.Name, err)
	}
	found := r.ask(ctx, question{key: key{kind: kindExec, revision: tree.Commit(), call: digest.Of(encoded)}, exec: &call, tree: tree})
	return found.output, found.err
}

func (r *Round) ask(ctx context.Context, q question) answer {
	q = r.scoped(ctx, q)
	for ctx.Err() == nil {
		r.mu.Lock()
		asked, known := r.asked[q.key]
		if !known {
			asked = &pendingAnswer{done: make(chan struct{})}
			r.asked[q.key] = asked
		}
		r.mu.Unlock()
		if !known {
			r.settle(ctx, q, asked)
		}
		select {
		case <-asked.done:
			if !asked.abandoned {
				return asked.answer
			}
		case <-ctx.Done():
		}
	}
	return answer{err: ctx.Err()}
}

// settle lets the next caller ask again if this one gave up, since that says nothing about the input.
func (r *Round) settle(ctx context.Context, q question, asked *pendingAnswer) {
	defer close(asked.done)
	asked.answer = r.answer(source.WithProject(ctx, q.project), q)
	if asked.abandoned = asked.err != nil && ctx.Err() != nil; asked.abandoned {
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.asked, q.key)
	}
}

func (a *pendingAnswer) finished() bool {
	select {
	case <-a.done:
		return true
	default:
		return false
	}
}
