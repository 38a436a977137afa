package e2e

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/hubward/hubward/internal/testkit/wait"
)

// BenchmarkFailover kills the leader of three replicas, which has every agent, and reports the worst round.
func BenchmarkFailover(b *testing.B) {
	f := newFleet(b, setup{Clusters: threeClusters, Replicas: 3, Files: configMapApps("0", "app")})
	sessions := func(cluster string) float64 {
		return f.metricOf(f.agent(cluster).Server, "hubward_agent_sessions_total")
	}
	var back, landed []time.Duration
	for round := 1; b.Loop(); round++ {
		leader := f.leader()
		before := map[string]float64{}
		reconnect := func(cause func()) time.Duration {
			for _, cluster := range f.clusters {
				before[cluster] = sessions(cluster)
			}
			started := time.Now()
			cause()
			wait.For(b, "every agent to be back", func() error {
				if slices.ContainsFunc(f.clusters, func(cluster string) bool { return sessions(cluster) == before[cluster] }) {
					return errors.New("one is not")
				}
				return nil
			})
			return time.Since(started)
		}
		reconnect(func() {
			for _, agent := range f.agents {
				agent.Link.Route(leader.Address)
				agent.Link.Cut()
				agent.Link.Restore()
			}
		})

		var addresses []string
		for _, replica := range f.Principals {
			addresses = append(addresses, replica.Address)
		}
		for _, agent := range f.agents {
			agent.Link.Route(addresses...)
		}
		killed := time.Now()
		back = append(back, reconnect(leader.Kill))
		f.commit(configMapApp("app", fmt.Sprint(round)))
		f.waitValue(f.clusters[0], "app", fmt.Sprint(round))
		landed = append(landed, time.Since(killed))
		f.startPrincipals()
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(slices.Max(back).Seconds(), "agents-back-s")
	b.ReportMetric(slices.Max(landed).Seconds(), "next-commit-s")
}
