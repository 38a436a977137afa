package api

import (
	"cmp"
	"maps"
	"net/http"
	"slices"

	"github.com/hubward/hubward/internal/evaluate/window"
	"github.com/hubward/hubward/internal/kube/apistatus"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/history"
	"github.com/hubward/hubward/principal/internal/summary"
)

// clusterToForce is clusterToSync for a call with force, which takes a permission of its own.
func (r *rights) clusterToForce(concerned func(*summary.Cluster) []string) (*summary.Cluster, error) {
	name := r.call.PathValue("cluster")
	if !r.view.Has(name) {
		return nil, cmp.Or(r.require(actForce, name), noCluster(name))
	}
	cluster := r.view.Cluster(name, nil)
	return cluster, r.require(actForce, name, concerned(cluster)...)
}

// passage is what a sync does about the windows and waves before its apps.
type passage struct {
	// forces are by app. They lack what is only known once the request is written.
	forces  map[string]v1alpha1.Force
	waiting []v1alpha1.AppFailure
	// ordered is about the suspended and pinned apps, and idle names those of them for which nothing waits.
	ordered []v1alpha1.AppFailure
	idle    []string
}

// passGates decides for each app that a call names. They must all be on the cluster.
func passGates(view summary.Fleet, cluster *summary.Cluster, body v1alpha1.SyncCall) (p passage, err error) {
	p.forces = map[string]v1alpha1.Force{}
	for i := range cluster.All {
		app := &cluster.All[i]
		if shown, named := body.Awaits[app.Name]; named && shown != app.Awaits() {
			return p, apistatus.Errorf(http.StatusConflict,
				"what waits for app %s on cluster %s has changed since it was shown, so nothing was synced there: look again", app.Name, cluster.Name)
		}
		if slices.Contains(body.Apps, app.Name) {
			if err := p.decide(view, cluster.Name, app, body); err != nil {
				return p, err
			}
		}
	}
	return p, nil
}

func (p *passage) decide(view summary.Fleet, cluster string, app *summary.App, body v1alpha1.SyncCall) error {
	awaits, closure := app.Awaits(), app.Closure
	if closure == nil && !app.Held() {
		// Nothing waits for it so far, but new values would.
		closure = view.State.Closure(cluster, app.Target, app.Reported)
	}
	aborted := cmp.Or(app.KeptBy, view.State.Rollout(app.AppSet))
	passes := body.Force && (awaits != "" || closure != nil) || app.Closure != nil && app.Closure.ManualSync && app.Wanted == app.Withholds
	isOrdered := app.Suspension != nil || app.Pin != nil
	switch {
	case isOrdered && (body.Regenerate || !body.Force && !passes):
		return refuseOrdered(cluster, app, body)
	case isOrdered && awaits == "":
		p.idle = append(p.idle, app.Name)
		p.ordered = append(p.ordered, v1alpha1.AppFailure{App: app.Name, Message: "nothing of it waits for a window or a wave, so it is left as it is until it is resumed"})
	case passes && aborted != nil && aborted.Progress.Phase == v1alpha1.RolloutAborted:
		return apistatus.Errorf(http.StatusConflict, "the rollout of app %s was aborted, so nothing of it can be forced on cluster %s: resume it, or commit a fix", app.Name, cluster)
	case passes:
		// The sequence is a time in milliseconds, and so fits.
		p.forces[app.Name] = v1alpha1.Force{App: app.Name, For: cmp.Or(awaits, app.Subject()), Sequence: int64(view.State.Release.Sequence), ManualSync: !body.Force}
		if isOrdered {
			end, mended := view.Roster.Orders.Book().Ends(cluster)[app.Name]
			endsPin := awaits == v1alpha1.AwaitsRemoval || mended && end.Spec.Is(awaits)
			p.ordered = append(p.ordered, v1alpha1.AppFailure{App: app.Name, Message: orderedMessage(app.Suspension != nil, app.Pin != nil, endsPin)})
		}
	case body.Regenerate && closure != nil:
		return apistatus.Errorf(http.StatusConflict, "app %s cannot get new values on cluster %s without --force: %s", app.Name, cluster, closure.Reason)
	case body.Regenerate && app.Held():
		return apistatus.Errorf(http.StatusConflict, "app %s is held on cluster %s, so it cannot be rendered with new values", app.Name, cluster)
	case awaits != "":
		p.waiting = append(p.waiting, v1alpha1.AppFailure{App: app.Name, Message: waitingMessage(app)})
	}
	return nil
}

func refuseOrdered(cluster string, app *summary.App, body v1alpha1.SyncCall) error {
	advice := "resume it first"
	if app.Awaits() != "" && !body.Regenerate {
		advice = "a change waits for a window or a wave: add --force to hand it to the agent, and then resume it"
	}
	return apistatus.Errorf(http.StatusConflict, "cannot sync app %s on cluster %s: %s; %s", app.Name, cluster, app.Verdict.Order, advice)
}

// orderedMessage says what comes of a change that is let past its gates under an order.
func orderedMessage(suspended, pinned, endsPin bool) string {
	const stays = "its agent gets the change, and hubward resume then goes straight to it"
	switch {
	case suspended && pinned && endsPin:
		return "the change ends its pin, and it stays suspended: " + stays
	case suspended:
		return "it stays suspended: " + stays
	case endsPin:
		return "the change ends its pin, and is applied"
	}
	return "it stays pinned unless the change mends it: " + stays
}

// waitingMessage names no rollout or window, which may be another project's.
func waitingMessage(app *summary.App) string {
	switch {
	case app.Closure == nil:
		return "a rollout has not reached the cluster; hubward sync --force passes its waves"
	case app.Closure.Opens.IsZero():
		return "a window is closed; hubward sync --force passes it"
	}
	return "a window is closed until " + window.ShowTime(app.Closure.Opens) + "; hubward sync --force passes it"
}

// writeTo puts the forces in a cluster's record. A plain sync leaves alone a force that it would weaken.
func (p passage) writeTo(spec *v1alpha1.ClusterSpec, token int64, by string) {
	for _, app := range p.passed() {
		force := p.forces[app]
		force.Token, force.By = token, by
		if at := slices.IndexFunc(spec.Forces, func(other v1alpha1.Force) bool { return other.App == app }); at < 0 {
			spec.Forces = append(spec.Forces, force)
		} else if !force.ManualSync || spec.Forces[at].ManualSync || spec.Forces[at].For != force.For {
			spec.Forces[at] = force
		}
	}
}

func (p passage) passed() []string { return slices.Sorted(maps.Keys(p.forces)) }

// subjectOf names what the sync of an app is for.
func (p passage) subjectOf(app *summary.App) string {
	return cmp.Or(p.forces[app.Name].For, app.Subject())
}

// entries are for the history: one for each project, so that a team sees its own.
func (p passage) entries(view summary.Fleet, cluster *summary.Cluster, body v1alpha1.SyncCall) (entries []history.Entry) {
	for _, name := range p.passed() {
		app := cluster.App(name)
		owners := view.OwnersOf(app)
		entry := history.Entry{
			Action: "force", Reason: body.Reason, Message: "forced " + p.passedBy(app), Brief: "forced a sync", Clusters: []string{cluster.Name},
			Projects: slices.Compact([]string{cmp.Or(owners.Running, owners.Latest), cmp.Or(owners.Latest, owners.Running)}),
		}
		if !body.Force {
			entry.Action, entry.Message, entry.Brief = "sync", "synced "+p.passedBy(app), "synced"
		}
		at := slices.IndexFunc(entries, func(other history.Entry) bool {
			return other.Message == entry.Message && slices.Equal(other.Projects, entry.Projects)
		})
		if at < 0 {
			at, entries = len(entries), append(entries, entry)
		}
		entries[at].Apps = append(entries[at].Apps, name)
	}
	return entries
}

func (p passage) passedBy(app *summary.App) string {
	what := "a change"
	if p.forces[app.Name].For == v1alpha1.AwaitsRemoval {
		what = "a removal"
	}
	if app.KeptBy != nil {
		return what + " ahead of its wave"
	}
	return what + " past a closed window"
}
