package notify

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/source/forge"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/summary"
)

// announcerPrefix starts the name of an announcer, which is the receiver that marks the pull requests of one AppSet.
// No document has to declare it.
const announcerPrefix = "appset/"

func (r *receiver) isAnnouncer() bool { return r.AppSet != "" }

// configureAll is configure, and keeps an announcer for each set that has environments or is not done with some.
func configureAll(before []*receiver, result *evaluate.Result, now time.Time) (after []*receiver, changed bool) {
	announcers := map[string]*receiver{}
	for _, r := range before {
		if r.isAnnouncer() && len(r.Marks)+len(r.Queue) > 0 {
			announcers[r.AppSet], r.environments = r, nil
		}
	}
	after, changed = configure(slices.DeleteFunc(slices.Clone(before), (*receiver).isAnnouncer), result, now)
	for appSet, environments := range result.Environments() {
		if announcers[appSet] == nil {
			announcers[appSet] = &receiver{AppSet: appSet, Spec: v1alpha1.Notification{Name: announcerPrefix + appSet, Type: v1alpha1.NotifyCommitStatus}}
		}
		r := announcers[appSet]
		r.environments, r.Project = environments, platform
		if set := result.AppSets[appSet]; set != nil && result.Projects[set.Project] != nil {
			r.Project = set.Project
		}
	}
	for _, appSet := range slices.Sorted(maps.Keys(announcers)) {
		after = append(after, announcers[appSet])
	}
	return after, changed || len(after) != len(before)
}

// announcing prepares a look at an announcer's marks. Each pull request counts as a repo, whose head is its own.
func (r *receiver) announcing(s *survey, findings []*finding, p pace, now time.Time) *marking {
	m := &marking{markable: map[commitRef]bool{}, whole: s.knows(classMistake) && !isHeld(s.view.State.Result, r.AppSet)}
	byHead := map[commitRef]*evaluate.Environment{}
	for _, one := range r.environments {
		head := commitRef{fmt.Sprint(one.PullRequest.Repo.Name, "#", one.PullRequest.Number), one.PullRequest.HeadSHA}
		m.heads = append(m.heads, mark{commitRef: head, Pull: one.PullRequest, Address: one.Address})
		byHead[head], m.markable[head] = one, true
	}
	for _, one := range r.Marks {
		if present := byHead[one.commitRef]; present != nil {
			one.follow(present)
		}
	}
	look := inspection{view: s.view, clusters: map[string]*summary.Cluster{}, findings: map[[2]string][]*finding{}, pace: p, now: now}
	for _, f := range findings {
		if !f.earlier && slices.Contains([]class{classFailure, classMistake, classHold}, f.class) {
			at := [2]string{f.cluster, f.app}
			look.findings[at] = append(look.findings[at], f)
		}
	}
	m.standing = func(ref commitRef) standing { return look.standing(byHead[ref]) }
	m.carried = func(commitRef) carriage { return notCarried }
	return m
}

// follow takes what the documents now say of a commit's environment. A new address needs a new verdict.
func (m *mark) follow(present *evaluate.Environment) {
	if m.Pull = present.PullRequest; present.Address == "" || present.Address == m.Address {
		return
	}
	if m.Address = present.Address; m.State == forge.Success {
		m.State = ""
	}
}

// isHeld reports whether a set may have pull requests that the evaluation does not know of.
func isHeld(result *evaluate.Result, appSet string) bool {
	set := result.AppSets[appSet]
	return set != nil && set.Held || slices.ContainsFunc(result.Holds, func(hold event.Hold) bool { return hold.AppSet == appSet || hold.AppSet == "" })
}

// inspection judges environments at one moment.
type inspection struct {
	view     summary.Fleet
	clusters map[string]*summary.Cluster
	// findings are by cluster and app.
	findings map[[2]string][]*finding
	pace     pace
	now      time.Time
}

// standing takes nil for an environment that is gone.
func (i inspection) standing(environment *evaluate.Environment) (stands standing) {
	if environment == nil {
		return standing{behind: true}
	}
	var wanted []*evaluate.App
	for _, row := range environment.Rows {
		if row.Failed {
			return standing{behind: true, failure: clean(row.Cause)}
		}
		app := i.app(row.Cluster, row.App)
		if app != nil && app.Wanted != nil {
			wanted = append(wanted, app.Wanted)
		}
		stands.behind = stands.behind || app == nil || app.Wanted == nil || app.Verdict.State != v1alpha1.AppHealthy || app.Verdict.Replaced
		for _, f := range i.findings[[2]string{row.Cluster, row.App}] {
			if row.App != "" {
				stands.note("", f, i.pace, i.now)
			}
		}
	}
	if len(wanted) == len(environment.Rows) && !i.view.State.Result.AreAtHead(environment.PullRequest, wanted) {
		// What is wrong or well there is another commit's doing.
		return standing{behind: true}
	}
	return stands
}

func (i inspection) app(cluster, name string) *summary.App {
	if name == "" || !i.view.Has(cluster) {
		return nil
	}
	if i.clusters[cluster] == nil {
		i.clusters[cluster] = i.view.Cluster(cluster, nil)
	}
	return i.clusters[cluster].App(name)
}

// announce gives a pull request's commit a status, with the credential that lists the pull requests.
func (n *Notifier) announce(ctx context.Context, p *post, status forge.Status) error {
	client, err := n.Inputs.ForgeClient(*p.Pull)
	if err != nil {
		return err
	}
	defer client.Close()
	if p.State == forge.Success && p.Address != "" {
		status.Link = p.Address
	}
	err = client.SetStatus(ctx, p.SHA, status)
	if refused, answered := errors.AsType[*forge.Error](err); answered {
		return refusalError{refused, refused.Status, refused.RetryAfter}
	} else if cause := networkCause(err); cause != nil {
		return cause
	}
	return err
}
