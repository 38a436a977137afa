package remote

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/hubward/hubward/cmd/internal/cli"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// shownGates is how many lines tell what waits; the rest are counted.
const shownGates = 20

// checkForce keeps a forced sync from the whole fleet, however that is written.
func (f *syncFlags) checkForce() error {
	isEvery := func(name string) bool { return strings.Trim(name, "*") == "" }
	if f.force && (f.all || strings.TrimSpace(f.selector) == "" && (len(f.clusters) == 0 || slices.ContainsFunc(f.clusters, isEvery))) {
		return cli.Usagef("--force is not for the whole fleet: name the clusters with --cluster or --selector")
	}
	return nil
}

// gatedApp is an app whose change or removal waits for one cause, on some clusters.
type gatedApp struct {
	app, what, why string
	clusters       []string
}

type gatedApps []*gatedApp

func (all *gatedApps) add(cluster string, summary v1alpha1.AppSummary, why string) {
	app, what := summary.Name, "the change"
	if summary.Awaits == v1alpha1.AwaitsRemoval {
		what = "the removal"
	}
	at := slices.IndexFunc(*all, func(one *gatedApp) bool { return one.app == app && one.what == what && one.why == why })
	if at < 0 {
		at, *all = len(*all), append(*all, &gatedApp{app: app, what: what, why: why})
	}
	(*all)[at].clusters = append((*all)[at].clusters, cluster)
}

func (all *gatedApps) print(out io.Writer) {
	for _, one := range (*all)[:min(len(*all), shownGates)] {
		fmt.Fprintf(out, "  %s of %s on %s: %s\n", one.what, oneLine(one.app), someOf(one.clusters, len(one.clusters)), oneLine(one.why))
	}
	if more := len(*all) - shownGates; more > 0 {
		fmt.Fprintf(out, "  and %s more\n", cli.Thousands(more))
	}
}

// showForced lists what a forced sync lets through.
func showForced(out io.Writer, chosen []v1alpha1.ClusterSummary) {
	var forced gatedApps
	for _, cluster := range chosen {
		for _, app := range cluster.Apps {
			if app.Awaits != "" {
				forced.add(cluster.Name, app, gateOf(app))
			}
		}
	}
	if len(forced) == 0 {
		fmt.Fprintln(out, "Nothing there waits for a window or a wave.")
		return
	}
	fmt.Fprintln(out, "This lets through:")
	forced.print(out)
}

// gateOf says what an app's change waits for. The message of one that is failing is about that.
func gateOf(app v1alpha1.AppSummary) string {
	switch {
	case app.State == v1alpha1.AppWaiting:
		return app.Message
	case app.Opens != nil:
		return "a window is closed until " + moment(app.Opens.Time)
	case app.Gate == string(event.HoldWindow):
		return "a window is closed"
	}
	return "a rollout has not reached the cluster"
}

func (all *gatedApps) addWaiting(cluster v1alpha1.ClusterSummary, requested requestedSync) {
	for _, app := range cluster.Apps {
		if at := slices.IndexFunc(requested.Waiting, func(one v1alpha1.AppFailure) bool { return one.App == app.Name }); at >= 0 && app.Awaits != "" {
			all.add(cluster.Name, app, gateOf(app))
		} else if at >= 0 {
			all.add(cluster.Name, app, requested.Waiting[at].Message)
		}
	}
}

// showWaiting tells what a sync has left behind a window or a wave.
func showWaiting(out io.Writer, waiting gatedApps) {
	if len(waiting) > 0 {
		fmt.Fprintln(out, "These still wait, and the sync only repairs what the clusters have; --force lets them through:")
		waiting.print(out)
	}
}

func (f *syncFlags) isDenied(app v1alpha1.AppSummary) bool {
	if f.force {
		return slices.Contains(app.Denied, "force")
	}
	return app.ReadOnly
}
