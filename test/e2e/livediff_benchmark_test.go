package e2e

import (
	"fmt"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hubward/hubward/internal/testkit/workload"
)

// BenchmarkLiveDiff times the whole command, for an uncommitted change to every chart of the reference workload.
func BenchmarkLiveDiff(b *testing.B) {
	r := newReference(b, false)
	r.firstSync()
	want := fmt.Sprintf("%d objects are updated in place", referenceClusters*referenceApps*workload.ChangedPerApp)
	r.kubeconfig()
	timed := func(args ...string) time.Duration {
		r.settle()
		started := time.Now()
		r.hubward(args...).exits(0, "3 of 3 clusters accept this.", want)
		return time.Since(started)
	}
	var floors, alone, withBase, withManifests []time.Duration
	for round := range referenceRounds {
		r.repo.Write(workload.Charts(referenceApps, fmt.Sprint("unmerged-", round)))
		floor := r.floor("floor", func(object *unstructured.Unstructured) bool {
			return object.GetKind() == "ConfigMap" || object.GetKind() == "Deployment"
		})
		r.settle()
		floors = append(floors, r.writes.time(referenceClusters*referenceApps*workload.ChangedPerApp, 1, floor))
		alone, withBase = append(alone, timed("diff", "--live")), append(withBase, timed("diff", "--live", "--base", "HEAD"))
		withManifests = append(withManifests, timed("diff", "--live", "--base", "HEAD", "-o", "markdown"))
	}
	b.ReportMetric(medianOf(floors), "live-diff-floor-s")
	b.ReportMetric(medianOf(alone)/medianOf(floors), "live-diff-x-floor")
	b.ReportMetric(medianOf(withBase)/medianOf(floors), "live-diff-with-base-x-floor")
	b.ReportMetric(medianOf(withManifests)/medianOf(floors), "live-diff-markdown-x-floor")
}
