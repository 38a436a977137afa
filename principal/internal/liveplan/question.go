package liveplan

import (
	"cmp"
	"maps"
	"slices"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/render/appspec"
	"github.com/hubward/hubward/internal/resourceproxy"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/summary"
)

// planProtocol is the first level at which an agent answers resourceproxy.AskPlan.
const planProtocol = 2

var (
	noGrant = unchecked(v1alpha1.CausePermission, "you may not plan on this cluster: that takes create on clusters/plan, and get on the cluster or on a project")
	// notYours is the same for a cluster or an app that is hidden as for one that does not exist.
	notYours = unchecked(v1alpha1.CausePermission, "none of your projects, as the hub has them now, may have or remove this app on this cluster")
)

const narrowedNote = "it was planned with the permit and the service account that the hub gives its project now, which are not those of the change"

// question is what one agent is asked, and what has become of each app.
type question struct {
	*run
	cluster string
	// present has the cluster's apps, whoever's they are.
	present *summary.Cluster
	query   resourceproxy.PlanQuery
	// sent has the notes for each app of the query.
	sent      map[string][]string
	added     map[digest.Digest]bool
	plans     []v1alpha1.AppPlan
	inGuarded []string
}

func (r *run) newQuestion(cluster string) *question {
	q := &question{run: r, cluster: cluster, present: new(summary.Cluster), sent: map[string][]string{}, added: map[digest.Digest]bool{}}
	if r.caller.May(cluster) && r.fleet.Has(cluster) {
		q.present = r.fleet.Cluster(cluster, nil)
	}
	q.query.GuardedSets = r.guarded[cluster]
	if team := r.caller.Team; team != nil {
		q.query.Projects = slices.Sorted(maps.Keys(team.Projects))
	} else {
		q.query.Guard = r.guard
	}
	return q
}

// add puts an app in the query, or answers for it.
func (q *question) add(entry *entry) {
	why := noGrant
	switch {
	case !q.caller.May(q.cluster):
	case entry.Remove:
		why = q.addRemoval(entry)
	default:
		why = q.addSpec(entry)
	}
	if why != nil {
		q.plans = append(q.plans, v1alpha1.AppPlan{App: entry.App, NotChecked: []v1alpha1.Finding{*why}})
	}
}

func (q *question) addRemoval(entry *entry) *v1alpha1.Finding {
	app := q.present.App(entry.App)
	if !q.mayTouch(app) {
		return notYours
	}
	if app != nil && slices.Contains(q.query.GuardedSets, app.AppSet) {
		q.inGuarded = append(q.inGuarded, entry.App)
	}
	if why := q.unreachable(); why != nil {
		return why
	}
	q.sent[entry.App], q.query.Removed = nil, append(q.query.Removed, entry.App)
	q.query.Unlisted = q.query.Unlisted || entry.Unlisted && q.caller.Team == nil
	if app != nil && len(entry.Doubts) > 0 {
		if q.query.Doubts == nil {
			q.query.Doubts = map[string][]string{}
		}
		q.query.Doubts[app.AppSet] = entry.Doubts
	}
	return nil
}

func (q *question) addSpec(entry *entry) *v1alpha1.Finding {
	spec, err := appspec.Decode(entry.Spec)
	if err != nil {
		return unchecked(v1alpha1.CauseUnavailable, "the hub cannot read the app's spec: use the hub's version of hubward")
	} else if spec.App.Metadata.Name != entry.App || spec.App.Spec.Destination.Name != q.cluster {
		return unchecked(v1alpha1.CauseInvalid, "the spec is for another app or cluster")
	}
	encoded, notes := []byte(entry.Spec), []string(nil)
	if q.caller.Team != nil {
		var why *v1alpha1.Finding
		if notes, why = q.confine(spec); why != nil {
			return why
		} else if encoded, err = spec.Encode(); err != nil {
			return unchecked(v1alpha1.CauseInvalid, "%v", err)
		}
	}
	if why := q.unreachable(); why != nil {
		return why
	} else if agent := q.fleet.Roster.Get(q.cluster).Agent(); agent != nil && spec.Level() > agent.Protocol {
		return unchecked(v1alpha1.CauseUnavailable, "upgrade the agent: version %.64s does not know a field that this app uses", agent.AgentVersion)
	}
	bundles := spec.Bundles()
	// A digest alone would get the caller what the hub or the agent has for others.
	if slices.ContainsFunc(bundles, func(name digest.Digest) bool { return q.bundles[name] == nil }) {
		return unchecked(v1alpha1.CauseInvalid, "the request lacks a bundle that the app's spec names")
	}
	for _, name := range bundles {
		if !q.added[name] {
			q.added[name], q.query.Blobs = true, append(q.query.Blobs, q.bundles[name])
		}
	}
	q.sent[entry.App], q.query.Blobs = notes, append(q.query.Blobs, encoded)
	q.query.Apps = append(q.query.Apps, event.AppRef{Name: entry.App, Digest: digest.Of(encoded), Doubts: entry.Doubts})
	return nil
}

// confine gives a team's spec the rights of its project, or refuses it.
func (q *question) confine(spec *appspec.Spec) (notes []string, why *v1alpha1.Finding) {
	result, its, app := q.fleet.State.Result, spec.App.Spec, q.present.App(spec.App.Metadata.Name)
	if !q.caller.Team.Projects[its.Project] || app != nil && !q.mayTouch(app) || app == nil && !result.Reaches(its.Project, q.cluster, its.Destination.Namespace) {
		return nil, notYours
	}
	var present *evaluate.App
	if app != nil && app.Wanted != nil && app.Wanted.Project == its.Project {
		present = app.Wanted
	}
	narrowed, err := result.Confine(spec, present)
	if err != nil {
		return nil, unchecked(v1alpha1.CausePermission, "its project, as the hub has it now, does not allow it: %v", err)
	} else if narrowed {
		notes = []string{narrowedNote}
	}
	return notes, nil
}

// mayTouch reports whether the caller may replace or remove an app, which is nil if the cluster has none of that name.
func (r *run) mayTouch(app *summary.App) bool {
	return r.caller.Team == nil || app != nil && belongs(r.fleet, app, r.caller.Team)
}

// belongs reports whether an app is a team's alone. One that is passing to or from another project is not.
func belongs(fleet summary.Fleet, app *summary.App, team *summary.Team) bool {
	owners := fleet.OwnersOf(app)
	return team.Projects[owners.Running] && team.Projects[cmp.Or(owners.Latest, owners.Running)] && team.Projects[cmp.Or(owners.Former, owners.Running)]
}

// unreachable says why the agent cannot be asked, or is nil.
func (q *question) unreachable() *v1alpha1.Finding {
	switch connection, agent := q.present.Connection, q.fleet.Roster.Get(q.cluster).Agent(); {
	case connection == v1alpha1.ConnectionNotJoined || connection == "":
		return unchecked(v1alpha1.CauseUnavailable, "the cluster has not joined")
	case connection == v1alpha1.ConnectionRevoked:
		return unchecked(v1alpha1.CauseUnavailable, "the cluster's agent has been revoked")
	case connection != v1alpha1.ConnectionConnected || agent == nil:
		return unchecked(v1alpha1.CauseUnavailable, "the cluster is offline")
	case agent.Protocol < planProtocol:
		return unchecked(v1alpha1.CauseUnavailable, "upgrade the agent: version %.64s cannot plan", agent.AgentVersion)
	}
	return nil
}

// take has the agent answer for the apps that it was asked about, and for no other.
func (q *question) take(reply *resourceproxy.PlanReply, why *v1alpha1.Finding) {
	if reply != nil {
		why = unchecked(v1alpha1.CauseUnavailable, "the agent's answer leaves the app out")
		for _, plan := range reply.Apps {
			if notes, sent := q.sent[plan.App]; sent {
				plan.Notes = append(plan.Notes, notes...)
				q.plans = append(q.plans, plan)
				delete(q.sent, plan.App)
			}
		}
	}
	for app := range q.sent {
		q.plans = append(q.plans, v1alpha1.AppPlan{App: app, NotChecked: []v1alpha1.Finding{*why}})
	}
}

// plan trusts the agent with neither the length of its texts nor what is in them.
func (q *question) plan() v1alpha1.ClusterPlan {
	censor := q.fleet.Censor(q.cluster)
	if len(q.query.Apps)+len(q.query.Removed) == 0 {
		censor = new(summary.Censor) // The texts are then the hub's, and may be for one who is not to know of the cluster.
	}
	for i := range q.plans {
		q.plans[i].EditTexts(func(text string) string { return limit.Clip(q.screen(censor.Text(text)), limit.MessageBytes) })
	}
	slices.SortFunc(q.plans, func(a, b v1alpha1.AppPlan) int { return cmp.Compare(a.App, b.App) })
	return v1alpha1.ClusterPlan{Cluster: q.cluster, Apps: q.plans, Guarded: q.inGuarded}
}
