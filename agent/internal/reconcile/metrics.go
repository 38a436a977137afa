package reconcile

import (
	"errors"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/hubward/hubward/agent/internal/plan"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

type metrics struct {
	applies       *prometheus.CounterVec
	repairs       prometheus.Counter
	deletions     prometheus.Counter
	renderSeconds prometheus.Histogram
}

func newMetrics(registerer prometheus.Registerer, status func() *event.Status) *metrics {
	if registerer != nil {
		registerer.MustRegister(statusCollector{
			status:    status,
			apps:      prometheus.NewDesc("hubward_agent_apps", "Apps on this cluster.", []string{"sync", "health"}, nil),
			plans:     prometheus.NewDesc("hubward_agent_plans", "Plans that wait for approval.", nil, nil),
			orders:    prometheus.NewDesc("hubward_agent_orders", "Suspensions and pins that this agent obeys.", []string{"kind"}, nil),
			suspended: prometheus.NewDesc("hubward_agent_suspended_apps", "Apps on this cluster for which a suspension keeps the agent from writing.", nil, nil),
		})
	}
	factory := promauto.With(registerer)
	return &metrics{
		applies: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "hubward_agent_applies_total", Help: "Objects applied, by result.",
		}, []string{"result"}),
		repairs: factory.NewCounter(prometheus.CounterOpts{
			Name: "hubward_agent_repairs_total", Help: "Objects applied again because they had drifted.",
		}),
		deletions: factory.NewCounter(prometheus.CounterOpts{
			Name: "hubward_agent_deletions_total", Help: "Objects pruned.",
		}),
		renderSeconds: factory.NewHistogram(prometheus.HistogramOpts{
			Name: "hubward_agent_render_seconds", Help: "Time to fetch and render one app.",
		}),
	}
}

func (m *metrics) count(step *plan.Step, err error) {
	switch {
	case step.Action == plan.Apply && err == nil:
		if m.applies.WithLabelValues("success").Inc(); step.Repairs {
			m.repairs.Inc()
		}
	case step.Action == plan.Apply && !errors.Is(err, plan.ErrTerminating):
		m.applies.WithLabelValues("failure").Inc()
	case step.Prunes && err == nil:
		m.deletions.Inc()
	}
}

// statusCollector counts at each scrape, so that no gauge can fall out of step with the status.
type statusCollector struct {
	status                         func() *event.Status
	apps, plans, orders, suspended *prometheus.Desc
}

func (c statusCollector) Describe(out chan<- *prometheus.Desc) {
	out <- c.apps
	out <- c.plans
	out <- c.orders
	out <- c.suspended
}

func (c statusCollector) Collect(out chan<- prometheus.Metric) {
	status := c.status()
	if status == nil {
		return
	}
	type class struct {
		sync   v1alpha1.SyncState
		health v1alpha1.Health
	}
	counts := map[class]float64{}
	for _, app := range status.Apps {
		counts[class{app.Sync, app.Health}]++
	}
	for class, count := range counts {
		out <- prometheus.MustNewConstMetric(c.apps, prometheus.GaugeValue, count, string(class.sync), string(class.health))
	}
	out <- prometheus.MustNewConstMetric(c.plans, prometheus.GaugeValue, float64(len(status.Plans)))
	c.collectOrders(status, out)
}

func (c statusCollector) collectOrders(status *event.Status, out chan<- prometheus.Metric) {
	kinds := map[v1alpha1.OrderKind]float64{v1alpha1.OrderSuspension: 0, v1alpha1.OrderPin: 0}
	if status.Orders != nil {
		for _, order := range status.Orders.Orders {
			kinds[order.Kind]++
		}
	}
	for kind, count := range kinds {
		out <- prometheus.MustNewConstMetric(c.orders, prometheus.GaugeValue, count, string(kind))
	}
	suspended := 0.0
	for _, app := range status.Apps {
		if app.Suspension != "" {
			suspended++
		}
	}
	out <- prometheus.MustNewConstMetric(c.suspended, prometheus.GaugeValue, suspended)
}
