package preview

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/internal/evaluate/window"
)

// windowsOf returns those that a change must pass: the new side's, for the app as it was and as it will be, and
// those that its cluster is leaving. Lifted are the ones that the commit itself takes out of its way.
func windowsOf(base, head *evaluate.Result, p *pair) (windows, lifted []*window.Window) {
	var before []*window.Window
	for _, app := range []*evaluate.App{p.base, p.head} {
		if app != nil {
			windows, before = append(windows, head.Windows.For(app.Subject(p.cluster))...), append(before, base.Windows.For(app.Subject(p.cluster))...)
		}
	}
	for _, w := range before {
		switch {
		case slices.ContainsFunc(windows, func(other *window.Window) bool { return other.String() == w.String() }):
		case slices.ContainsFunc(head.Windows.All(), func(other *window.Window) bool { return other.ID() == w.ID() }):
			windows = append(windows, w)
		case !head.MapUnknown:
			lifted = append(lifted, w)
		}
	}
	return windows, lifted
}

// addWindows says which windows each change waits for, and lists as policy each that no longer stands in a change's way.
func addWindows(base, head *evaluate.Result, pairs []*pair, changes []Change, policy *policyList) {
	if base.Windows == nil && head.Windows == nil {
		return
	}
	type identity struct{ cluster, app string }
	applying := map[identity][]*window.Window{}
	for _, p := range pairs {
		windows, lifted := windowsOf(base, head, p)
		applying[identity{p.cluster, p.app().Name}] = windows
		for _, w := range lifted {
			summary := fmt.Sprintf("changes in the same commit as window %s, and so does not wait for it", w)
			policy.add(subject{KindWindow, Removed, p.app().AppSet, summary}, p.app().Name, p.cluster)
		}
	}
	for i := range changes {
		change := &changes[i]
		for _, cluster := range change.Clusters {
			for _, w := range applying[identity{cluster, change.App}] {
				if !slices.Contains(change.Windows, w.Description) {
					change.Windows = append(change.Windows, w.Description)
				}
			}
		}
		slices.SortFunc(change.Windows, func(a, b window.Description) int {
			return cmp.Or(cmp.Compare(a.Project, b.Project), cmp.Compare(a.Line, b.Line))
		})
	}
}
