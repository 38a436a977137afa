package summary

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

var (
	clustersMetric = prometheus.NewDesc("hubward_clusters", "Clusters of the whole fleet, by connection.", []string{"connection"}, nil)
	appsMetric     = prometheus.NewDesc("hubward_apps", "Apps of the whole fleet, by state.", []string{"state"}, nil)
	agentsMetric   = prometheus.NewDesc("hubward_agents", "Connected agents, by version and level of the protocol.", []string{"version", "protocol"}, nil)
	keylessMetric  = prometheus.NewDesc("hubward_clusters_missing_keys", "Clusters that are given an encrypted file which they cannot open.", nil, nil)
	plansMetric    = prometheus.NewDesc("hubward_plans_waiting", "Plans that wait for approval, across the fleet.", nil, nil)
	approvedMetric = prometheus.NewDesc("hubward_plans_approved", "Plans that are approved and wait for their agents, across the fleet.", nil, nil)
)

// Collector counts the fleet at each scrape. Every replica gives the same counts.
type Collector func() Fleet

// Describe implements prometheus.Collector.
func (c Collector) Describe(descriptions chan<- *prometheus.Desc) {
	descriptions <- clustersMetric
	descriptions <- appsMetric
	descriptions <- agentsMetric
	descriptions <- keylessMetric
	descriptions <- plansMetric
	descriptions <- approvedMetric
	descriptions <- windowMetric
	descriptions <- windowedMetric
	describeOrders(descriptions)
}

// Collect implements prometheus.Collector.
func (c Collector) Collect(metrics chan<- prometheus.Metric) {
	connections, states, plans, approved := map[v1alpha1.Connection]int{}, map[v1alpha1.AppState]int{}, 0, 0
	agents, keyless, windowed := map[[2]string]int{}, 0, 0
	view, ordered := c(), new(orderCounts)
	view.Each(new(Filter), func(cluster *Cluster) {
		ordered.add(cluster)
		connections[cluster.Connection]++
		windowed += cluster.awaitingWindow()
		if cluster.Connection == v1alpha1.ConnectionConnected {
			// A label must be valid UTF-8, and the version is only the agent's word.
			agents[[2]string{strings.ToValidUTF8(fmt.Sprintf("%.64s", cluster.AgentVersion), "?"), strconv.Itoa(cluster.AgentProtocol)}]++
		}
		if cluster.lacksKeys() {
			keyless++
		}
		its := cluster.ApprovedPlans()
		plans, approved = plans+len(cluster.Plans)-its, approved+its
		for i := range cluster.All {
			states[cluster.All[i].Verdict.State]++
		}
	})
	for _, connection := range []v1alpha1.Connection{
		v1alpha1.ConnectionConnected, v1alpha1.ConnectionDisconnected, v1alpha1.ConnectionNotJoined, v1alpha1.ConnectionRevoked,
	} {
		metrics <- prometheus.MustNewConstMetric(clustersMetric, prometheus.GaugeValue, float64(connections[connection]), string(connection))
	}
	for _, state := range v1alpha1.AppStates() {
		metrics <- prometheus.MustNewConstMetric(appsMetric, prometheus.GaugeValue, float64(states[state]), string(state))
	}
	for labels, count := range agents {
		metrics <- prometheus.MustNewConstMetric(agentsMetric, prometheus.GaugeValue, float64(count), labels[:]...)
	}
	metrics <- prometheus.MustNewConstMetric(keylessMetric, prometheus.GaugeValue, float64(keyless))
	metrics <- prometheus.MustNewConstMetric(plansMetric, prometheus.GaugeValue, float64(plans))
	metrics <- prometheus.MustNewConstMetric(approvedMetric, prometheus.GaugeValue, float64(approved))
	ordered.collect(view, metrics)
	view.collectWindows(metrics, windowed)
}
