package e2e

import (
	"flag"
	"fmt"
	"runtime/debug"
	"testing"
	"time"

	"github.com/hubward/hubward/internal/wait"
	"github.com/hubward/hubward/internal/workload"
)

var scaleClusters = flag.Int("scale.clusters", 1000, "agents in BenchmarkLargeFleet")

const (
	scaleApps, scaleRounds = 100, 3
	// scalePatience leaves room for a fleet ten times the size.
	scalePatience = 10 * time.Minute
)

// largeFleet is one real principal, and agents that are the real link with applying left out.
type largeFleet struct {
	*fleet
	b      *testing.B
	agents []*linkAgent
}

func BenchmarkLargeFleet(b *testing.B) {
	// Real agents collect their garbage on machines of their own.
	defer debug.SetGCPercent(debug.SetGCPercent(400))
	f := newFleet(b, setup{Clusters: []string{}, Files: files{"clusters.yaml": "{}\n"}, OwnHub: true, Unrelayed: true})
	must(b, f.principal().AwaitReady(f.ctx()))
	agents, start := f.crowd(workload.ClusterNames(*scaleClusters))
	l := &largeFleet{fleet: f, b: b, agents: agents}
	start()
	l.waitAll(agents, f.repo.Head())
	b.ReportMetric(0, "ns/op")

	b.ReportMetric(l.deliver(workload.Repo(*scaleClusters, scaleApps, "first"), agents).Seconds(), "first-sync-s")
	l.changeOneCluster()
	l.changeOneApp()
	resident, peak := l.residentMiB(l.principal().Server)
	b.ReportMetric(resident, "principal-MiB")
	b.ReportMetric(peak, "principal-peak-MiB")
	l.restart()
}

// waitAll returns when the last of the agents had all that a commit names.
func (l *largeFleet) waitAll(agents []*linkAgent, commit string) (last time.Time) {
	l.b.Helper()
	deadline := time.Now().Add(scalePatience)
	for i, agent := range agents {
		for status := agent.Status(); status == nil || status.Commit != commit; status = agent.Status() {
			if time.Now().After(deadline) {
				l.b.Fatalf("agent %d of %d lacks commit %.7s", i+1, len(agents), commit)
			}
			time.Sleep(20 * time.Millisecond)
		}
		if completed := *agent.completed.Load(); completed.After(last) {
			last = completed
		}
	}
	return last
}

// deliver commits, and returns how long the change took to reach the agents that it is for.
func (l *largeFleet) deliver(change files, agents []*linkAgent) time.Duration {
	l.b.Helper()
	commit := l.repo.Commit(change)
	committed := time.Now()
	took := l.waitAll(agents, commit).Sub(committed)
	l.waitAll(l.agents, commit)
	l.b.Logf("commit %.7s reached %d agents in %s", commit, len(agents), took)
	l.waitQuiet(l.principal().Server)
	return took
}

func (l *largeFleet) changeOneCluster() {
	names := workload.ClusterNames(len(l.agents))
	chosen := len(names) - 1
	blobsOfOthers := func() (count int64) {
		for _, agent := range l.agents[:chosen] {
			count += agent.blobs.Load()
		}
		return count
	}
	before := blobsOfOthers()
	var times []time.Duration
	for round := range scaleRounds {
		change := workload.ClusterMap(len(names), map[string]string{names[chosen]: fmt.Sprint("zone-", round)})
		times = append(times, l.deliver(change, l.agents[chosen:]))
	}
	l.b.ReportMetric(medianOf(times)*1e3, "one-cluster-ms")
	l.b.ReportMetric(float64(blobsOfOthers()-before), "blobs-to-others")
}

func (l *largeFleet) changeOneApp() {
	var times []time.Duration
	for round := range scaleRounds {
		times = append(times, l.deliver(workload.Charts(1, fmt.Sprint("stamp-", round)), l.agents))
	}
	l.b.ReportMetric(medianOf(times), "one-app-everywhere-s")
}

// restart kills the principal, and times from its new start until each agent has had a snapshot from it.
func (l *largeFleet) restart() {
	l.principal().Kill()
	before := make([]int64, len(l.agents))
	for i, agent := range l.agents {
		before[i] = agent.snapshots.Load()
	}
	started := time.Now()
	must(l.b, l.principal().Start())
	for i, agent := range l.agents {
		wait.For(l.b, "every agent to be back", func() error {
			if agent.snapshots.Load() == before[i] {
				return fmt.Errorf("agent %d of %d is not", i+1, len(l.agents))
			}
			return nil
		})
	}
	l.b.ReportMetric(time.Since(started).Seconds(), "all-back-s")
	l.waitQuiet(l.principal().Server)
	_, peak := l.residentMiB(l.principal().Server)
	l.b.ReportMetric(peak, "restart-peak-MiB")
}
