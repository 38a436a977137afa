package notify

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

const (
	outcomeSent    = "sent"
	outcomeFailed  = "failed"
	outcomeDropped = "dropped"
)

type metrics struct {
	tries           *prometheus.CounterVec
	queued, failing *prometheus.GaugeVec
	undelivered     prometheus.Gauge
	// shown are the receivers that have series.
	shown map[string]bool
}

func newMetrics(registerer prometheus.Registerer) *metrics {
	factory, labels := promauto.With(registerer), []string{"notification"}
	return &metrics{
		tries: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "hubward_notification_messages_total", Help: "Messages and commit statuses that were sent or dropped, and tries that failed.",
		}, []string{"notification", "outcome"}),
		queued: factory.NewGaugeVec(prometheus.GaugeOpts{
			Name: "hubward_notification_queued", Help: "Messages that wait for a receiver. Only the leader has it.",
		}, labels),
		undelivered: factory.NewGauge(prometheus.GaugeOpts{
			Name: "hubward_notifications_undelivered", Help: "Receivers that are misconfigured or whose last try failed. It is 0 except on the leader.",
		}),
		failing: factory.NewGaugeVec(prometheus.GaugeOpts{
			Name: "hubward_notification_failing", Help: "1 while a receiver is misconfigured or its last try failed. Only the leader has it.",
		}, labels),
	}
}

func (m *metrics) count(r *receiver, outcome string, count int) {
	m.tries.WithLabelValues(r.name(), outcome).Add(float64(count))
}

// show gives these receivers gauges, and no others.
func (m *metrics) show(receivers []*receiver) {
	before, undelivered := m.shown, 0.0
	m.shown = make(map[string]bool, len(receivers))
	for _, r := range receivers {
		name, failing := r.name(), 0.0
		if r.trouble() != "" {
			failing, undelivered = 1, undelivered+1
		}
		m.shown[name] = true
		m.queued.WithLabelValues(name).Set(float64(len(r.Queue)))
		m.failing.WithLabelValues(name).Set(failing)
	}
	m.undelivered.Set(undelivered)
	for name := range before {
		if !m.shown[name] {
			m.queued.DeleteLabelValues(name)
			m.failing.DeleteLabelValues(name)
		}
	}
}
