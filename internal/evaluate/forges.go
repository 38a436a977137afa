package evaluate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/source"
)

// PullRequestApp is what a row of a pull request came to. An app that is not among its cluster's is held.
type PullRequestApp struct {
	PullRequest *source.PullRequestRef
	// Cluster and App are empty where a row failed before they were known.
	AppSet, Cluster, App string
	// Failed says that the row has an error, and Pending that it waits for an input.
	Failed, Pending bool
	// Cause is a failed row's error.
	Cause string
	// Address is the app's, and Addressed says that it is meant to have one.
	Address   string
	Addressed bool
}

// notePullRequests takes a job that has ended.
func (o *setOutcome) notePullRequests(j *job) {
	if j.row == nil || !o.set.Generators[j.generator].ListsPullRequests() {
		return
	}
	id, pending := j.id, errors.Is(j.err, source.ErrPending)
	if j.resolved != nil {
		id = identity{j.resolved.cluster, j.resolved.app.Name}
	} else if j.err == nil {
		return
	}
	row := PullRequestApp{AppSet: o.set.Name, Cluster: id.cluster, App: id.app, Failed: j.err != nil && !pending, Pending: pending}
	if row.Address, row.Addressed = j.address(); row.Failed {
		row.Cause = limit.Clip(j.err.Error(), limit.MessageBytes)
	}
	for _, row.PullRequest = range j.row.PullRequests() {
		o.pulls = append(o.pulls, row)
	}
}

// identifyTamed finds which app a failed row would be but for a forge's text. Holding that one leaves the rest of its set
// free to go. If the template is at fault it fails again, and the whole set is held.
func (r *round) identifyTamed(j *job, keys values.Map) {
	if j.id.app != "" && r.clusters[j.id.cluster] != nil {
		return
	}
	tamed := job{set: j.set, template: j.template, row: j.row.Tamed()}
	if tamed.row == nil {
		return
	}
	made, err := r.render(&tamed)
	if err == nil {
		tamed.id, _ = identify(made.App, made.keys)
	}
	if tamed.id.app == "" || r.clusters[tamed.id.cluster] == nil {
		return
	}
	// The text may have broken something other than the name.
	if _, err := j.row.Keys(); j.id.app == "" && err == nil && j.template != nil && partialIdentity(j.template, made.keys, true).app == tamed.id.app {
		j.id.app = partialIdentity(j.template, keys, true).app
	}
	j.id = identity{tamed.id.cluster, cmp.Or(j.id.app, tamed.id.app)}
}

// AsksForge reports whether a forge was asked for an AppSet's rows, or for something that may concern any app.
func (r *Reads) AsksForge(appSet string) bool { return r.forged[appSet] || r.forged[""] }

func (r *Reads) noteForge(ctx context.Context) {
	reader, _ := ctx.Value(readerKey{}).(Reader)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.forged == nil {
		r.forged = map[string]bool{}
	}
	r.forged[reader.AppSet] = true
}

func (in recordedInputs) PullRequests(ctx context.Context, call source.PullRequestCall) (*source.PullRequests, error) {
	in.reads.noteForge(ctx)
	return in.Inputs.PullRequests(ctx, call)
}

func (in recordedInputs) Repositories(ctx context.Context, call source.RepositoryCall) (*source.Repositories, error) {
	in.reads.noteForge(ctx)
	return in.Inputs.Repositories(ctx, call)
}

func (t teamInputs) PullRequests(ctx context.Context, call source.PullRequestCall) (*source.PullRequests, error) {
	call.Bounds = t.bounds()
	return t.controlInputs.PullRequests(ctx, call)
}

func (t teamInputs) Repositories(ctx context.Context, call source.RepositoryCall) (*source.Repositories, error) {
	call.Bounds = t.bounds()
	return t.controlInputs.Repositories(ctx, call)
}

// bounds go with the question, since only the forge's side knows the URLs. They outlive the evaluation, and so keep nothing else of it.
func (t teamInputs) bounds() *source.RepoBounds {
	repos, name := slices.Clone(t.project.Repos), t.project.Name
	check := func(allows func([]string) bool, refusal string) func([]string) error {
		return func(urls []string) error {
			if !allows(urls) {
				return fmt.Errorf("%s among the sourceRepos of Project %s: add it there", refusal, name)
			}
			return nil
		}
	}
	return &source.RepoBounds{ID: repos.ID(), Repo: check(repos.Allows, "it is not"), Owner: check(repos.MayAllowBelow, "nothing there is")}
}
