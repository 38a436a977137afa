package inputs

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

type metrics struct {
	reads       *prometheus.CounterVec
	seconds     *prometheus.HistogramVec
	controlRead prometheus.Gauge
	forge       *prometheus.CounterVec
}

func newMetrics(registerer prometheus.Registerer) *metrics {
	factory := promauto.With(registerer)
	return &metrics{
		reads: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "hubward_input_reads_total", Help: "Reads of repos, charts, remote files, forges and plugins, by kind and result.",
		}, []string{"kind", "result"}),
		seconds: factory.NewHistogramVec(prometheus.HistogramOpts{
			Name: "hubward_input_read_seconds", Help: "How long reads of repos, charts, remote files, forges and plugins took, by kind.",
			Buckets: prometheus.ExponentialBuckets(0.005, 4, 8),
		}, []string{"kind"}),
		controlRead: factory.NewGauge(prometheus.GaugeOpts{
			Name: "hubward_control_repo_read_timestamp_seconds", Help: "When this principal, as leader, last read the control repo.",
		}),
		forge: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "hubward_forge_requests_total", Help: "Requests of the pullRequest and scmProvider generators, by forge and result.",
		}, []string{"forge", "result"}),
	}
}

func (m *metrics) countForgeRequest(forge v1alpha1.Forge, result string) {
	m.forge.WithLabelValues(string(forge), result).Inc()
}

func (m *metrics) observe(kind kind, started time.Time, failed bool) {
	result := "success"
	if failed {
		result = "failure"
	}
	m.reads.WithLabelValues(string(kind), result).Inc()
	m.seconds.WithLabelValues(string(kind)).Observe(time.Since(started).Seconds())
}
