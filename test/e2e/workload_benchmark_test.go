package e2e

import (
	"fmt"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/hubward/hubward/internal/testkit/gittest"
	"github.com/hubward/hubward/internal/testkit/localfleet"
	"github.com/hubward/hubward/internal/testkit/workload"
)

const (
	referenceClusters, referenceApps = 3, 50
	// referenceRounds is how many times each change is measured; the median counts.
	referenceRounds = 7
)

// reference is the reference workload on API servers of its own, from a repo served over HTTPS. The principal
// does not poll, so each commit is timed from its webhook.
type reference struct {
	*fleet
	b      *testing.B
	writes *writeWatch
	stamps int
}

func BenchmarkReferenceWorkload(b *testing.B) {
	r := newReference(b, false)
	r.firstSync()
	r.commitToEveryChart(referenceRounds)
	r.commitToOneChart()
	r.drift()
	r.idleWrites()
	r.agentMemory()
}

// BenchmarkReferenceWorkloadAsInTheDemo has controller managers, which answer each changed Deployment with several writes.
func BenchmarkReferenceWorkloadAsInTheDemo(b *testing.B) {
	r := newReference(b, true)
	r.firstSync()
	r.commitToEveryChart(3)
}

func newReference(b *testing.B, controllers bool) *reference {
	var server *gittest.Server
	f := newFleet(b, setup{
		Clusters: workload.ClusterNames(referenceClusters), Files: workload.ClusterMap(referenceClusters, nil),
		Controllers: controllers, OwnClusters: true, OwnHub: true, Unrelayed: true, Unstarted: true, PrincipalFlags: []string{"--poll-interval", "24h"},
		Repo: func(repo *gittest.Repo) string { server = repo.ServeHTTPS("token"); return server.URL },
	})
	f.registerRepository("control", server.Secret)
	f.allowWebhooks()
	f.start()
	b.ReportMetric(0, "ns/op")
	return &reference{fleet: f, b: b, writes: f.watchWorkload()}
}

func (r *reference) settle() {
	servers := []localfleet.Server{r.principal().Server}
	for _, agent := range r.agents {
		servers = append(servers, agent.Server)
	}
	r.waitQuiet(servers...)
	r.writes.drain()
}

func (r *reference) restamp(apps int) {
	r.stamps++
	r.commit(workload.Charts(apps, fmt.Sprint("stamp-", r.stamps)))
}

// race times the floor and then Hubward on the latest commit.
func (r *reference) race(objects int, floor func()) (floorTime, ours time.Duration) {
	r.settle()
	floorTime = r.writes.time(objects, 1, floor)
	r.settle()
	ours = r.writes.time(objects, 1, r.sendWebhook)
	r.waitApplied()
	return floorTime, ours
}

func (r *reference) firstSync() {
	const objects = referenceClusters * referenceApps * workload.ObjectsPerApp
	r.commit(workload.Repo(referenceClusters, referenceApps, "first"))
	everything := func(*unstructured.Unstructured) bool { return true }
	// An API server's first applies of a kind are slow, and neither side should pay for them.
	r.writes.time(objects, 1, r.floor("warm-up", everything))
	floor, ours := r.race(objects, r.floor("floor", everything))
	r.b.ReportMetric(floor.Seconds(), "first-sync-floor-s")
	r.b.ReportMetric(ours.Seconds()/floor.Seconds(), "first-sync-x-floor")
}

func (r *reference) commitToEveryChart(rounds int) {
	var floors, ours []time.Duration
	for range rounds {
		r.restamp(referenceApps)
		floor, took := r.race(referenceClusters*referenceApps*workload.ChangedPerApp, r.floor("floor", func(object *unstructured.Unstructured) bool {
			return object.GetKind() == "ConfigMap" || object.GetKind() == "Deployment"
		}))
		floors, ours = append(floors, floor), append(ours, took)
	}
	r.b.ReportMetric(medianOf(floors), "every-chart-floor-s")
	r.b.ReportMetric(medianOf(ours)/medianOf(floors), "every-chart-x-floor")
}

func (r *reference) commitToOneChart() {
	var times []time.Duration
	for range referenceRounds {
		r.restamp(1)
		r.settle()
		times = append(times, r.writes.time(referenceClusters*workload.ChangedPerApp, 1, r.sendWebhook))
		r.waitApplied()
	}
	r.b.ReportMetric(medianOf(times)*1e3, "one-chart-ms")
	r.b.ReportMetric(r.proportionalMiB(r.agent(r.clusters[0]).Server), "agent-warm-PSS-MiB")
}

func (r *reference) drift() {
	var times []time.Duration
	for round := range referenceRounds {
		r.settle()
		times = append(times, r.writes.time(1, 2, func() {
			_, err := r.client(r.clusters[0]).CoreV1().ConfigMaps(workload.Namespace).Patch(r.ctx(), workload.AppName(round),
				types.MergePatchType, []byte(`{"data": {"stamp": "drifted"}}`), metav1.PatchOptions{})
			must(r.b, err)
		}))
	}
	r.b.ReportMetric(medianOf(times)*1e3, "drift-ms")
}

func (r *reference) idleWrites() {
	const idleFor = 30 * time.Second
	total := func() float64 {
		count := r.writesTo(r.Hub.Client)
		for _, cluster := range r.clusters {
			count += r.writesTo(r.client(cluster))
		}
		return count
	}
	r.settle()
	r.settle()
	before := total()
	time.Sleep(idleFor)
	r.b.ReportMetric(total()-before, "idle-writes")
}

func (r *reference) agentMemory() {
	const unrelated = 10_000
	cluster := r.clusters[0]
	_, principalPeak := r.residentMiB(r.principal().Server)
	r.b.ReportMetric(principalPeak, "principal-peak-MiB")
	alone, peak := r.residentMiB(r.agent(cluster).Server)
	r.b.ReportMetric(alone, "agent-MiB")
	r.b.ReportMetric(peak, "agent-peak-MiB")
	r.b.ReportMetric(r.proportionalMiB(r.agent(cluster).Server), "agent-at-rest-PSS-MiB")

	var creates errgroup.Group
	creates.SetLimit(floorWorkers)
	for i := range unrelated {
		creates.Go(func() error {
			_, err := r.client(cluster).CoreV1().ConfigMaps(workload.Namespace).Create(r.b.Context(), &corev1.ConfigMap{
				ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("unrelated-", i)}, Data: map[string]string{"value": fmt.Sprintf("%01000d", i)},
			}, metav1.CreateOptions{})
			return err
		})
	}
	must(r.b, creates.Wait())
	r.settle()
	crowded, _ := r.residentMiB(r.agent(cluster).Server)
	r.b.ReportMetric(crowded, "agent-among-10000-MiB")
}
