package summary

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/kube/mask"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/fleet"
	"github.com/hubward/hubward/principal/internal/orders"
	"github.com/hubward/hubward/principal/internal/verdict"
	"github.com/hubward/hubward/principal/internal/wanted"
)

// Fleet is one moment's view of what is wanted, beside the live reports.
type Fleet struct {
	State  *wanted.State
	Roster *fleet.Roster
	// Remarks, if set, returns warnings about the hub itself.
	Remarks func() []v1alpha1.Problem
}

// Cluster is a cluster's summary with its apps.
type Cluster struct {
	v1alpha1.ClusterSummary
	All []App
	// Heard says that a running replica has had a status from the agent.
	Heard bool
	// obscured says that a hold of this cluster's own may keep some chosen app unknown.
	obscured bool
	// hiding says that any hold may, also one that the person is not to know of.
	hiding bool
	// screen and approvers, which are by plan, are set for a cluster that has been confined to a team.
	screen    *screen
	approvers map[string][]string
	// orders are all the cluster's. obeysWhole says that its agent obeys Suspension, and tooOld that it can obey none.
	orders             orders.Set
	obeysWhole, tooOld bool
}

func (c *Cluster) isChosen() bool { return len(c.All) > 0 || c.obscured }

// Names returns every cluster that is in the map or on the hub, sorted.
func (f Fleet) Names() []string {
	names := map[string]bool{}
	if f.State.Evaluated() {
		for name := range f.State.Result.Clusters {
			names[name] = true
		}
	}
	for _, record := range f.Roster.Records.List() {
		names[record.Name] = true
	}
	return slices.Sorted(maps.Keys(names))
}

// Has reports whether a cluster is in the map or on the hub.
func (f Fleet) Has(name string) bool {
	_, recorded := f.Roster.Records.Get(name)
	return recorded || f.State.Cluster(name) != nil
}

// Cluster summarises a cluster and those of its apps that are chosen; all, if the choice is nil.
func (f Fleet) Cluster(name string, choice *Choice) *Cluster {
	report := f.Roster.Get(name)
	targets := f.State.TargetsOn(name, wanted.StandingOf(f.Roster, name, report))
	cluster := &Cluster{ClusterSummary: v1alpha1.ClusterSummary{Name: name, Connection: f.Roster.Connection(name), Listed: !targets.Unlisted}}
	connected := cluster.Connection == v1alpha1.ConnectionConnected
	if record, recorded := f.Roster.Records.Get(name); recorded {
		cluster.Since, cluster.Commit, cluster.RunningCommit = record.Status.Since, record.Status.Commit, record.Status.RunningCommit
		cluster.AgentVersion, cluster.KubernetesVersion = record.Status.AgentVersion, record.Status.KubernetesVersion
	}
	if report != nil {
		cluster.readReport(report)
	}
	f.addApprovals(cluster)
	f.noteOrders(cluster)

	censor := f.Censor(name)
	cluster.All = apps(targets, report, connected, censor, cluster.Plans, cluster.orders)
	if choice != nil {
		if choice.team != nil {
			f.confine(cluster, choice.team)
		}
		// The record's is about the whole cluster, and may be from before the chosen apps.
		cluster.RunningCommit = ""
		cluster.All = slices.DeleteFunc(cluster.All, func(app App) bool { return !choice.keeps(name, &app) })
		cluster.Plans = slices.DeleteFunc(slices.Clone(cluster.Plans), func(plan v1alpha1.Plan) bool {
			return !slices.ContainsFunc(cluster.All, func(app App) bool { return slices.Contains(plan.Apps, app.Name) })
		})
	}
	if cluster.Heard {
		cluster.noteKeys(report.Status.Keyring, choice)
	}
	if cluster.Heard && (choice == nil || len(cluster.All) > 0) {
		f.noteCommits(cluster, report.Status)
	}
	hiding := f.findHiding(cluster, choice, targets)
	// An agent that has restarted reports what it stored, and names no commit until it has had a snapshot.
	cluster.Settled = connected && cluster.Heard && cluster.Listed && f.State.Evaluated() && report.Status.Commit == f.State.Commit() &&
		len(cluster.Plans) == 0 && hiding == nil && cluster.Suspension == nil
	for i := range cluster.All {
		cluster.All[i].Verdict.Count(&cluster.Counts)
		cluster.Settled = cluster.Settled && cluster.All[i].Verdict.State == v1alpha1.AppHealthy
	}
	cluster.Message = censor.Text(cmp.Or(cluster.trouble(report, f.State.Outage()), cluster.ordered(), cluster.awaited(hiding)))
	return cluster
}

// findHiding returns a hold that may keep some chosen app of the cluster unknown, or nil.
func (f Fleet) findHiding(cluster *Cluster, choice *Choice, targets *wanted.Targets) (hiding *event.Hold) {
	if own := f.State.Cluster(cluster.Name); own != nil {
		hiding = cmp.Or(choice.firstHiding(own.Holds, true), choice.firstUnlisted(own.Holds, cluster))
	}
	cluster.obscured, hiding = hiding != nil, cmp.Or(hiding, choice.firstHiding(targets.Holds, false))
	if cluster.hiding = hiding != nil; hiding == nil || cluster.screen == nil {
		return hiding
	}
	// No hold tells a team of a cluster where it has no app.
	cluster.obscured = false
	return &event.Hold{Reason: cluster.screen.text(f.reasonFor(choice.team, *hiding, Owners{}))}
}

func (c *Cluster) readReport(report *fleet.Report) {
	c.Since = new(metav1.NewTime(report.Since.Truncate(time.Second)))
	c.AgentVersion, c.KubernetesVersion = report.Hello.AgentVersion, report.Hello.KubernetesVersion
	c.AgentProtocol = report.Hello.Protocol
	if status := report.Status; status != nil {
		c.Heard, c.Commit = true, cmp.Or(status.Commit, c.Commit)
		c.Plans, c.Retained, c.RetainedCount = status.Plans, status.Retained, status.RetainedCount
	}
}

// trouble returns the most pressing thing that is wrong.
func (c *Cluster) trouble(report *fleet.Report, outage string) string {
	told := func(cause, toTeam string) string {
		if c.screen != nil {
			return toTeam
		}
		return cause
	}
	switch {
	case report != nil && report.Conflict != "":
		return told(report.Conflict, foreignTrouble)
	case !c.Listed:
		return fmt.Sprintf("cluster %q is not in the cluster map, so it gets no apps", c.Name)
	case outage != "":
		return told(outage, foreignOutage)
	case c.Heard && report.Status.Message != "":
		return told(report.Status.Message, foreignTrouble)
	}
	worst := new(App)
	for i := range c.All {
		if app := &c.All[i]; urgency(app.Verdict.State) > urgency(worst.Verdict.State) {
			worst = app
		}
	}
	if worst.Verdict.NeedsAttention() {
		return worst.Name + ": " + worst.Verdict.Message
	}
	return c.planMessage()
}

// awaited returns what keeps the control repo's latest word from the cluster's chosen apps.
func (c *Cluster) awaited(hiding *event.Hold) string {
	if hiding != nil {
		return hiding.Reason
	}
	for i := range c.All {
		if app := &c.All[i]; app.Gate != nil {
			return verdict.Awaited(app.Target)
		}
	}
	return ""
}

// Keys returns the scalar keys of a cluster in the map as text, those of nested maps under dotted names. Secrets
// are masked, so that neither a label nor a selector can give one away.
func (f Fleet) Keys(name string) map[string]string {
	cluster := f.State.Cluster(name)
	if cluster == nil {
		return nil
	}
	keys := map[string]string{}
	flatten("", mask.Document(cluster.Keys), keys)
	return keys
}

func flatten(prefix string, from values.Map, into map[string]string) {
	for key, value := range from {
		if nested, isMap := value.(values.Map); isMap {
			flatten(prefix+key+".", nested, into)
		} else if text, isScalar := values.ScalarText(value); isScalar {
			into[prefix+key] = text
		}
	}
}

// Summaries returns the cluster's apps as the API gives them.
func (c *Cluster) Summaries() []v1alpha1.AppSummary {
	summaries := make([]v1alpha1.AppSummary, len(c.All))
	for i := range c.All {
		summaries[i] = c.All[i].Summary()
	}
	return summaries
}
