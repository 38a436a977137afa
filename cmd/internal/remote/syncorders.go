package remote

import (
	"fmt"
	"io"
	"slices"

	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// skipOrdered leaves out the suspended and pinned apps that were not named, since one would have its whole cluster refused.
// A forced sync keeps those for which something waits. If there is no other, the principal is left to say why.
func (f *syncFlags) skipOrdered(out io.Writer, clusters []v1alpha1.ClusterSummary) []v1alpha1.ClusterSummary {
	isKept := func(app v1alpha1.AppSummary) bool {
		return app.Suspension == nil && app.Pin == nil || f.force && app.Awaits != "" || slices.Contains(f.apps, app.Name)
	}
	if !slices.ContainsFunc(clusters, func(cluster v1alpha1.ClusterSummary) bool { return slices.ContainsFunc(cluster.Apps, isKept) }) {
		return clusters
	}
	var skipped []string
	for i, cluster := range clusters {
		clusters[i].Apps = slices.DeleteFunc(cluster.Apps, func(app v1alpha1.AppSummary) bool {
			if !isKept(app) {
				skipped = append(skipped, app.Name+" on "+cluster.Name)
			}
			return !isKept(app)
		})
	}
	if len(skipped) > 0 {
		fmt.Fprintf(out, "Left out until resumed, as suspended or rolled back: %s\n", someOf(skipped, len(skipped)))
	}
	return clusters
}
