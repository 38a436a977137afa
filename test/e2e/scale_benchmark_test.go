package e2e

import (
	"context"
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hubward/hubward/internal/ops"
	"github.com/hubward/hubward/internal/testkit/wait"
	"github.com/hubward/hubward/internal/testkit/workload"
)

var scaleClusters = flag.Int("scale.clusters", 1000, "agents in BenchmarkLargeFleet")

const (
	scaleApps, scaleRounds = 100, 5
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
	// Real agents collect their garbage on machines of their own, so these get room to do it seldom.
	go ops.KeepMemory(b.Context(), 8<<30)
	f := newFleet(b, setup{Clusters: []string{}, Files: files{"clusters.yaml": "{}\n"}, OwnHub: true, Unrelayed: true})
	must(b, f.principal().AwaitReady(f.ctx()))
	agents, start := f.crowd(workload.ClusterNames(*scaleClusters))
	l := &largeFleet{fleet: f, b: b, agents: agents}
	started := time.Now()
	start()
	l.waitAdmitted()
	b.ReportMetric(l.waitAll(agents, f.repo.Head()).Sub(started).Seconds(), "all-connected-s")
	b.ReportMetric(0, "ns/op")

	b.ReportMetric(l.deliver(workload.Repo(*scaleClusters, scaleApps, "first"), agents).Seconds(), "first-sync-s")
	l.changeOneCluster()
	l.changeOneApp()
	resident, peak := l.residentMiB(l.principal().Server)
	b.ReportMetric(resident, "principal-MiB")
	b.ReportMetric(peak, "principal-peak-MiB")
	l.restart()
	b.ReportMetric(float64(strings.Count(l.principal().Log(), "No longer leading")), "leases-lost")
}

// waitEach waits until every one of the agents is done.
func (l *largeFleet) waitEach(agents []*linkAgent, what string, done func(*linkAgent) bool) {
	l.b.Helper()
	ctx, cancel := context.WithTimeout(l.b.Context(), scalePatience)
	defer cancel()
	for i, agent := range agents {
		err := wait.Until(ctx, func() error {
			if !done(agent) {
				return fmt.Errorf("agent %d of %d is yet to %s", i+1, len(agents), what)
			}
			return nil
		})
		must(l.b, err)
	}
}

// waitAdmitted fails early if the principal may not open enough files for the fleet.
func (l *largeFleet) waitAdmitted() {
	l.waitEach(l.agents, "connect", func(agent *linkAgent) bool {
		if agent.Connected() {
			return true
		}
		principal := l.principal().Server
		if strings.Contains(principal.Log(), "Refusing agents") && l.metricOf(principal, `hubward_agent_connections_refused_total{reason="full"}`) > float64(len(l.agents)) {
			l.b.Fatalf("the principal is out of open files, with %.0f agents connected and hubward_leader at %.0f",
				l.metricOf(principal, "hubward_sessions"), l.metricOf(principal, "hubward_leader"))
		}
		return false
	})
}

// waitAll returns when the last of the agents had all that a commit names.
func (l *largeFleet) waitAll(agents []*linkAgent, commit string) (last time.Time) {
	l.b.Helper()
	l.waitEach(agents, "have commit "+commit, func(agent *linkAgent) bool {
		status := agent.Status()
		return status != nil && status.Commit == commit
	})
	for _, agent := range agents {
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
	if testing.Verbose() {
		l.b.Logf("commit %.7s reached %d agents in %s", commit, len(agents), took)
	}
	l.waitSettled()
	return took
}

// waitSettled keeps one measurement from paying for the last. Heartbeats and the hub's records are never done with, and grow with the fleet.
func (l *largeFleet) waitSettled() {
	l.waitUsingUnder(quietCores*max(1, float64(len(l.agents))/2500), l.principal().Server)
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
	l.b.ReportMetric(slices.Max(times).Seconds(), "one-app-everywhere-worst-s")
}

// restart kills the principal, and times from its new start until each agent has had a snapshot from it.
func (l *largeFleet) restart() {
	l.principal().Kill()
	before := map[*linkAgent]int64{}
	for _, agent := range l.agents {
		before[agent] = agent.snapshots.Load()
	}
	started := time.Now()
	must(l.b, l.principal().Start())
	l.waitEach(l.agents, "be back", func(agent *linkAgent) bool { return agent.snapshots.Load() > before[agent] })
	l.b.ReportMetric(time.Since(started).Seconds(), "all-back-s")
	l.waitSettled()
	_, peak := l.residentMiB(l.principal().Server)
	l.b.ReportMetric(peak, "restart-peak-MiB")
}
