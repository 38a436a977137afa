package forecast

import (
	"cmp"
	"slices"
	"time"

	"github.com/hubward/hubward/internal/kube/mask"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Verdict is the answer in a word.
type Verdict string

// The verdicts.
const (
	// Unchanged says that no app changes on any cluster.
	Unchanged Verdict = "unchanged"
	// Accepted says that all of the change was checked, and that no cluster refuses any.
	Accepted Verdict = "accepted"
	// Incomplete says that no cluster refuses what was checked, and that some was not.
	Incomplete Verdict = "incomplete"
	// Unchecked says that no app was checked on any cluster.
	Unchecked Verdict = "unchecked"
	Refused   Verdict = "refused"
)

// Report is what a candidate would do to the fleet.
type Report struct {
	Summary string  `json:"summary"`
	Verdict Verdict `json:"verdict"`
	// Commit is the one that the hub had evaluated.
	Commit   string        `json:"commit"`
	Clusters ClusterCounts `json:"clusters"`
	// Objects counts, by action, the objects on all clusters together.
	Objects map[v1alpha1.PlannedAction]int `json:"objects"`

	Refusals    []Group `json:"refusals"`
	Restarts    []Group `json:"restarts"`
	Recreations []Group `json:"recreations"`
	Prunes      []Group `json:"prunes"`
	LeftBehind  []Group `json:"leftBehind"`
	// Approvals would wait for hubward approve, and Waits for a wave or a window, or behind the fleet-wide guard.
	Approvals  []Group `json:"approvals"`
	Waits      []Group `json:"waits"`
	NotChecked []Group `json:"notChecked"`
	Warnings   []Group `json:"warnings"`
	Notes      []Group `json:"notes"`
	Creations  []Group `json:"creations"`
	Updates    []Group `json:"updates"`
	Moves      []Group `json:"moves"`
	Hooks      []Group `json:"hooks"`

	// kinds splits Objects by the noun for each. unrendered has the apps that some agent has not rendered, and those clusters.
	kinds      map[v1alpha1.PlannedAction]map[string]int
	unrendered speakers
	errors     int
}

// ClusterCounts sorts the clusters that the candidate changes, or may. Each is in Total and in one other count.
type ClusterCounts struct {
	Total         int `json:"total"`
	Refusing      int `json:"refusing"`
	Accepting     int `json:"accepting"`
	PartlyChecked int `json:"partlyChecked"`
	NotChecked    int `json:"notChecked"`
}

// Answers are what came back for a candidate.
type Answers struct {
	// Plans are by cluster. Missing says why a cluster that was sent has none.
	Plans   map[string]v1alpha1.ClusterPlan
	Missing string
	Now     time.Time
}

type reporter struct {
	*gates
	Answers
	report *Report

	refusals, approvals, waits, notChecked, warnings, notes grouper
	actions                                                 map[v1alpha1.PlannedAction]*grouper
}

const (
	behindNote  = "the hub's commit has other content for this app than the base, and the plan undoes that too; merge or rebase for an exact answer"
	guardedWait = "its AppSet loses too many apps across the fleet, so the removal waits for hubward approve"
)

// Report groups the answers. Whatever has none is not checked. It has no Summary until Conclude.
func (c *Candidate) Report(answers Answers) *Report {
	report := &Report{Commit: c.Fleet.Commit, Objects: map[v1alpha1.PlannedAction]int{}, kinds: map[v1alpha1.PlannedAction]map[string]int{}}
	report.unrendered = speakers{map[string]bool{}, map[string]bool{}}
	r := &reporter{gates: c.gatesAt(answers.Now), Answers: answers, report: report, actions: map[v1alpha1.PlannedAction]*grouper{}}
	for _, changes := range c.byCluster() {
		r.addCluster(changes)
	}
	for _, hold := range c.unseen {
		r.notChecked.addFindings("", hold.App, *heldBy(hold))
	}
	report.Refusals, report.Approvals, report.Waits = r.refusals.groups(), r.approvals.groups(), r.waits.groups()
	report.NotChecked, report.Warnings, report.Notes = r.notChecked.groups(), r.warnings.groups(), r.notes.groups()
	for action, groups := range map[v1alpha1.PlannedAction]*[]Group{
		v1alpha1.PlannedRestart: &report.Restarts, v1alpha1.PlannedRecreate: &report.Recreations, v1alpha1.PlannedPrune: &report.Prunes,
		v1alpha1.PlannedLeave: &report.LeftBehind, v1alpha1.PlannedCreate: &report.Creations, v1alpha1.PlannedUpdate: &report.Updates,
		v1alpha1.PlannedMove: &report.Moves, v1alpha1.PlannedHook: &report.Hooks,
	} {
		*groups = cmp.Or(r.actions[action], new(grouper)).groups()
	}
	return report
}

func (r *reporter) addCluster(changes []*change) {
	cluster := changes[0].cluster
	// The hub masks the keys that it knows, and the change may bring others.
	var secrets mask.Secrets
	if its := r.Head.Clusters[cluster]; its != nil {
		secrets.AddDocument(its.Keys)
	}
	var refuses, lacks, checks bool
	for _, one := range changes {
		plan := r.planOf(one)
		plan.EditTexts(secrets.Text)
		r.addApp(one, plan)
		whole := slices.ContainsFunc(plan.NotChecked, func(finding v1alpha1.Finding) bool { return finding.Object == nil })
		if whole && one.after != nil {
			r.report.unrendered.clusters[cluster], r.report.unrendered.apps[one.name] = true, true
		}
		refuses, lacks, checks = refuses || len(plan.Refusals) > 0, lacks || len(plan.NotChecked) > 0, checks || !whole || len(plan.Changes) > 0
	}
	counts := &r.report.Clusters
	switch counts.Total++; {
	case refuses:
		counts.Refusing++
	case !lacks:
		counts.Accepting++
	case checks:
		counts.PartlyChecked++
	default:
		counts.NotChecked++
	}
}

func (r *reporter) planOf(one *change) v1alpha1.AppPlan {
	apps := r.Plans[one.cluster].Apps
	at, found := slices.BinarySearchFunc(apps, one.name, func(plan v1alpha1.AppPlan, name string) int { return cmp.Compare(plan.App, name) })
	if found && one.unchecked == nil {
		return apps[at]
	}
	why := cmp.Or(one.unchecked, unchecked(v1alpha1.CauseUnavailable, "%s", cmp.Or(r.Missing, "the hub's answer ended before this cluster's")))
	return v1alpha1.AppPlan{NotChecked: []v1alpha1.Finding{*why}}
}

func (r *reporter) addApp(one *change, plan v1alpha1.AppPlan) {
	cluster, app := one.cluster, one.name
	r.refusals.addFindings(cluster, app, plan.Refusals...)
	r.warnings.addFindings(cluster, app, plan.Warnings...)
	r.notChecked.addFindings(cluster, app, plan.NotChecked...)
	for _, reason := range plan.Approvals {
		r.approvals.add(cluster, app, saying{message: reason})
	}
	for _, note := range plan.Notes {
		r.notes.add(cluster, app, saying{message: note})
	}
	for _, planned := range plan.Changes {
		if r.actions[planned.Action] == nil {
			r.actions[planned.Action] = new(grouper)
		}
		r.actions[planned.Action].add(cluster, app, saying{object: planned.Object, message: planned.Detail, needsApproval: planned.NeedsApproval})
		r.report.count(planned.Action, nounFor(planned.Object), 1)
	}
	for action, count := range plan.Omitted {
		r.report.count(action, anyObject, count)
	}
	if len(plan.Omitted) > 0 {
		r.notes.add(cluster, app, saying{message: "it has more changes than fit in an answer; the rest are counted, and not listed"})
	}
	if one.isHeld() {
		return
	}
	r.waits.addFindings(cluster, app, r.before(one)...)
	if slices.Contains(r.Plans[cluster].Guarded, app) {
		r.waits.add(cluster, app, saying{cause: CauseGuard, message: guardedWait})
	}
	if r.isBehind(one) {
		r.notes.add(cluster, app, saying{message: behindNote})
	}
}

// isBehind reports whether the hub has a third content for an app, which a merge would combine with the change.
func (r *reporter) isBehind(one *change) bool {
	listed := r.listed[one.cluster][one.name]
	return r.Base != nil && listed != nil && listed.Wanted != "" && one.before != nil && one.after != nil &&
		listed.Wanted != one.before.Running && !one.after.Digest.Is(listed.Wanted)
}

func (r *Report) count(action v1alpha1.PlannedAction, noun string, count int) {
	if r.kinds[action] == nil {
		r.kinds[action] = map[string]int{}
	}
	r.Objects[action] += count
	r.kinds[action][noun] += count
}

// Unrendered returns the apps with new content that some cluster has not tried to render, and those clusters.
func (r *Report) Unrendered() (apps, clusters []string) {
	return names(r.unrendered.apps), names(r.unrendered.clusters)
}

// Conclude gives the verdict and the summary, once it is known how many errors the new side has.
func (r *Report) Conclude(errors int) {
	switch counts := r.Clusters; {
	case counts.Refusing > 0:
		r.Verdict = Refused
	case len(r.NotChecked)+errors == 0 && counts.Total == 0:
		r.Verdict = Unchanged
	case len(r.NotChecked)+errors == 0:
		r.Verdict = Accepted
	case counts.Accepting+counts.PartlyChecked == 0:
		r.Verdict = Unchecked
	default:
		r.Verdict = Incomplete
	}
	r.errors = errors
	r.Summary = r.headline()
}
