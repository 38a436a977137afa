package liveplan

import (
	"slices"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

type metrics struct {
	calls, clusters *prometheus.CounterVec
	running         prometheus.Gauge
	seconds         prometheus.Histogram
}

func newMetrics(registerer prometheus.Registerer) *metrics {
	factory := promauto.With(registerer)
	return &metrics{
		calls: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "hubward_live_diffs_total", Help: "Uploads of diff --live that were planned, were invalid, or found the hub busy.",
		}, []string{"result"}),
		clusters: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "hubward_live_diff_clusters_total", Help: "Clusters that accepted or refused the content of a diff --live, or were not wholly checked.",
		}, []string{"result"}),
		running: factory.NewGauge(prometheus.GaugeOpts{Name: "hubward_live_diffs_running", Help: "Runs of diff --live whose agents are being asked."}),
		seconds: factory.NewHistogram(prometheus.HistogramOpts{
			Name: "hubward_live_diff_agent_seconds", Help: "How long an agent took over its plan.", Buckets: prometheus.ExponentialBuckets(0.05, 3, 8),
		}),
	}
}

func (m *metrics) start() (end func()) {
	m.calls.WithLabelValues("planned").Inc()
	m.running.Inc()
	return m.running.Dec
}

func (m *metrics) count(plan v1alpha1.ClusterPlan) {
	result := "accepted"
	if slices.ContainsFunc(plan.Apps, func(app v1alpha1.AppPlan) bool { return len(app.Refusals) > 0 }) {
		result = "refused"
	} else if slices.ContainsFunc(plan.Apps, func(app v1alpha1.AppPlan) bool { return len(app.NotChecked) > 0 }) {
		result = "unchecked"
	}
	m.clusters.WithLabelValues(result).Inc()
}
