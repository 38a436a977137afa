package remote

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hubward/hubward/cmd/internal/cli"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// One screen has room for this many lines of each section, and for a table of this many clusters.
const (
	shownLines    = 5
	shownClusters = 15
)

func drawStatus(p *page, status *v1alpha1.FleetStatus) {
	drawCounts(p, status)
	drawOrders(p, status.Orders)
	// What is broken comes before what is only doubtful or under way.
	mistaken := v1alpha1.CountProblems(status.Problems, v1alpha1.SeverityError) > 0
	stuck := slices.ContainsFunc(status.Rollouts, func(r v1alpha1.RolloutStatus) bool { return urgency(r) > 0 })
	if mistaken {
		drawProblems(p, status)
	}
	drawFailures(p, status)
	drawMissingKeys(p, status)
	if stuck {
		drawActiveRollouts(p, status.Rollouts)
	}
	if !mistaken {
		drawProblems(p, status)
	}
	drawGroups(p, "Warnings", status.Warnings)
	drawPlans(p, status.Clusters)
	drawAwaitingWaves(p, awaitingWaves(status.Rollouts), shownLines)
	if !stuck {
		drawActiveRollouts(p, status.Rollouts)
	}
	if len(status.Clusters) <= shownClusters {
		drawClusters(p, status.Clusters)
	} else {
		drawOddClusters(p, status.Clusters)
	}
	drawApps(p, status.Clusters)
}

func drawCounts(p *page, status *v1alpha1.FleetStatus) {
	var clusters, apps []string
	add := func(list *[]string, n int, word string, paint func(string) string) {
		if n > 0 {
			*list = append(*list, paint(cli.Thousands(n)+" "+word))
		}
	}
	counts := status.ClusterCounts
	add(&clusters, counts.Connected, "connected", p.Green)
	add(&clusters, counts.Disconnected, "disconnected", p.Red)
	add(&clusters, counts.NotJoined, "not joined", p.Yellow)
	add(&clusters, counts.Revoked, "revoked", p.Red)
	total := 0
	for _, state := range slices.Backward(v1alpha1.AppStates()) {
		total += status.AppStates[state]
		add(&apps, status.AppStates[state], strings.ToLower(string(state)), p.colourOf(state))
	}
	summarise := func(total int, parts []string) string {
		return strings.TrimSuffix(cli.Thousands(total)+": "+strings.Join(parts, ", "), ": ")
	}
	p.table("", [][]string{
		{p.Bold("Commit"), cmp.Or(shortCommit(status.Commit), "none yet")},
		{p.Bold("Clusters"), summarise(counts.Total, clusters)},
		{p.Bold("Apps"), summarise(total, apps)},
	})
}

func (p *page) colourOf(state v1alpha1.AppState) func(string) string {
	switch state {
	case v1alpha1.AppHealthy:
		return p.Green
	case v1alpha1.AppFailed, v1alpha1.AppDegraded, v1alpha1.AppHeld, v1alpha1.AppSuspended, v1alpha1.AppPinned:
		return p.Red
	default:
		return p.Yellow
	}
}

func (p *page) more(total int) { p.others(total - shownLines) }

func (p *page) others(count int) {
	if count > 0 {
		p.line("  %s", p.Dim(fmt.Sprintf("and %s more; narrow the status, or use -o json", cli.Thousands(count))))
	}
}

func drawProblems(p *page, status *v1alpha1.FleetStatus) {
	if status.ProblemCount == 0 {
		return
	}
	p.heading("Problems in the control repo")
	shown := status.Problems[:min(len(status.Problems), shownLines)]
	for _, problem := range shown {
		paint := p.Yellow
		if problem.Severity == v1alpha1.SeverityError {
			paint = p.Red
		}
		p.line("  %s %s", paint(oneLine(string(problem.Severity))+":"), oneLine(problem.Error()))
	}
	p.others(status.ProblemCount - v1alpha1.CountProblems(shown))
}

func drawFailures(p *page, status *v1alpha1.FleetStatus) {
	groups := status.Failures
	if len(groups) == 0 {
		return
	}
	p.heading("Failures")
	// The answer has only the first groups, so the rest is counted in apps.
	states := status.AppStates
	others := states[v1alpha1.AppFailed] + states[v1alpha1.AppDegraded] + states[v1alpha1.AppHeld] + states[v1alpha1.AppDrifted]
	for _, group := range groups[:min(len(groups), shownLines)] {
		title := p.colourOf(group.State)(cli.Count(group.Count, "app") + " " + strings.ToLower(string(group.State)))
		p.line("  %s: %s on %s", title, appsOf(group), someOf(group.Clusters, group.ClusterCount))
		p.line("    %s", oneLine(group.Message))
		others -= group.Count
	}
	if others > 0 {
		p.line("  %s", p.Dim(fmt.Sprintf("and %s with other causes; narrow the status to see them", cli.Count(others, "app"))))
	}
}

func appsOf(group v1alpha1.FailureGroup) string {
	return someOf(group.Apps, max(group.AppCount, len(group.Apps)))
}

// drawGroups gives a line to each of the largest groups.
func drawGroups(p *page, heading string, groups []v1alpha1.FailureGroup) {
	if len(groups) == 0 {
		return
	}
	p.heading("%s", heading)
	for _, group := range groups[:min(len(groups), shownLines)] {
		p.line("  %s on %s: %s", p.Yellow(appsOf(group)), someOf(group.Clusters, group.ClusterCount), oneLine(group.Message))
	}
	p.more(len(groups))
}

func drawActiveRollouts(p *page, rollouts []v1alpha1.RolloutStatus) {
	active := slices.DeleteFunc(slices.Clone(rollouts), func(r v1alpha1.RolloutStatus) bool { return r.Phase == v1alpha1.RolloutComplete })
	if len(active) == 0 {
		return
	}
	p.heading("Rollouts")
	// Those that have stopped must not be among the ones that do not fit.
	slices.SortStableFunc(active, func(a, b v1alpha1.RolloutStatus) int { return cmp.Compare(urgency(b), urgency(a)) })
	var rows [][]string
	for _, rollout := range active[:min(len(active), shownLines)] {
		rows = append(rows, []string{oneLine(rollout.AppSet), p.phase(rollout.Phase), messageOf(rollout)})
	}
	p.table("  ", rows)
	p.more(len(active))
	// The first names its clusters, and the others only their cause, so that all fits one screen.
	lines := shownLines
	for _, rollout := range active[:min(len(active), shownLines)] {
		if drawCause(p, rollout, lines); rollout.Rollback != nil {
			lines = 0
		}
	}
	if at := slices.IndexFunc(active, func(r v1alpha1.RolloutStatus) bool {
		return r.NotBackCount+r.UnhealthyCount > 1 || r.NotBackCount > 0 && r.Message == ""
	}); at >= 0 {
		p.heading("Since the abort of %s", oneLine(active[at].AppSet))
		drawReturn(p, active[at], shownLines)
	}
}

func urgency(rollout v1alpha1.RolloutStatus) int {
	switch {
	case rollout.Phase == v1alpha1.RolloutHalted, rollout.Rollback != nil:
		return 2
	case rollout.NotBackCount+rollout.UnhealthyCount > 0:
		return 1
	}
	return 0
}

func drawClusters(p *page, clusters []v1alpha1.ClusterSummary) {
	if len(clusters) == 0 {
		return
	}
	rows := [][]string{{"CLUSTER", "CONNECTION", "COMMIT", "APPLIED", "HEALTHY", "MESSAGE"}}
	for _, cluster := range clusters {
		connection := p.Red(string(cluster.Connection))
		if cluster.Connection == v1alpha1.ConnectionConnected {
			connection = p.Green(string(cluster.Connection))
		}
		counts := cluster.Counts
		rows = append(rows, []string{
			oneLine(cluster.Name), connection, cmp.Or(shortCommit(cluster.RunningCommit), "-"),
			fmt.Sprintf("%d/%d", counts.Applied, counts.Total), fmt.Sprintf("%d/%d", counts.Healthy, counts.Total), oneLine(cluster.Message),
		})
	}
	p.line("")
	p.table("", rows)
}

// drawOddClusters names the clusters of a large fleet that are away, or not in the map.
func drawOddClusters(p *page, clusters []v1alpha1.ClusterSummary) {
	const unlisted = "Not in the map"
	odd := map[string][]string{}
	for _, cluster := range clusters {
		if cluster.Connection != v1alpha1.ConnectionConnected {
			odd[string(cluster.Connection)] = append(odd[string(cluster.Connection)], cluster.Name)
		} else if !cluster.Listed {
			odd[unlisted] = append(odd[unlisted], cluster.Name)
		}
	}
	var rows [][]string
	for _, kind := range []string{string(v1alpha1.ConnectionDisconnected), string(v1alpha1.ConnectionRevoked), string(v1alpha1.ConnectionNotJoined), unlisted} {
		if names := odd[kind]; len(names) > 0 {
			rows = append(rows, []string{kind, someOf(names, len(names))})
		}
	}
	if len(rows) > 0 {
		p.heading("Clusters")
		p.table("  ", rows)
	}
}

func drawApps(p *page, clusters []v1alpha1.ClusterSummary) {
	rows := [][]string{{"CLUSTER", "APP", "PROJECT", "STATE", "OBJECTS", "MESSAGE"}}
	for _, cluster := range clusters {
		for _, app := range cluster.Apps {
			objects, message := "-", app.Message
			if app.Reported != nil {
				objects, message = cli.Thousands(app.Reported.Objects), cmp.Or(message, strings.Join(app.Reported.Warnings, "; "))
			}
			rows = append(rows, []string{
				oneLine(cluster.Name), oneLine(app.Name), oneLine(app.Project), p.colourOf(app.State)(string(app.State)), objects, oneLine(message),
			})
		}
	}
	if len(rows) > 1 {
		p.line("")
		p.table("", rows)
	}
	drawRetained(p, clusters)
}

func drawRetained(p *page, clusters []v1alpha1.ClusterSummary) {
	var rows [][]string
	total := 0
	for _, cluster := range clusters {
		total += cluster.RetainedCount
		for _, object := range cluster.Retained {
			if len(clusters) == 1 || len(rows) < shownLines {
				rows = append(rows, []string{oneLine(cluster.Name), objectName(object), p.Dim("was in " + oneLine(object.App))})
			}
		}
	}
	if total > 0 {
		p.heading("Retained: %s that no app wants, left in place", cli.Count(total, "object"))
		p.table("  ", rows)
	}
}
