package inputs

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

type metrics struct {
	reads       *prometheus.CounterVec
	seconds     *prometheus.HistogramVec
	controlRead prometheus.Gauge
}

func newMetrics(registerer prometheus.Registerer) *metrics {
	factory := promauto.With(registerer)
	return &metrics{
		reads: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "hubward_input_reads_total", Help: "Reads of repos, charts, remote files and plugins, by kind and result.",
		}, []string{"kind", "result"}),
		seconds: factory.NewHistogramVec(prometheus.HistogramOpts{
			Name: "hubward_input_read_seconds", Help: "How long reads of repos, charts, remote files and plugins took, by kind.",
			Buckets: prometheus.ExponentialBuckets(0.005, 4, 8),
		}, []string{"kind"}),
		controlRead: factory.NewGauge(prometheus.GaugeOpts{
			Name: "hubward_control_repo_read_timestamp_seconds", Help: "When this principal, as leader, last read the control repo.",
		}),
	}
}

func (m *metrics) observe(kind kind, started time.Time, failed bool) {
	result := "success"
	if failed {
		result = "failure"
	}
	m.reads.WithLabelValues(string(kind), result).Inc()
	m.seconds.WithLabelValues(string(kind)).Observe(time.Since(started).Seconds())
}
