package summary

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

var (
	ordersMetric      = prometheus.NewDesc("hubward_orders", "Suspensions and pins in force, by kind.", []string{"kind"}, nil)
	orderedMetric     = prometheus.NewDesc("hubward_apps_ordered", "Apps whose agents obey an order, by its kind, whatever their state.", []string{"kind"}, nil)
	suspendedMetric   = prometheus.NewDesc("hubward_clusters_suspended", "Clusters whose agents obey a suspension of the whole cluster.", nil, nil)
	unconfirmedMetric = prometheus.NewDesc("hubward_orders_unconfirmed", "Orders that some agent has not said that it obeys.", nil, nil)
	oldestMetric      = prometheus.NewDesc("hubward_oldest_order_age_seconds", "How long the oldest order with no expiry has been in force, by kind; or 0.", []string{"kind"}, nil)
	unreadableMetric  = prometheus.NewDesc("hubward_orders_unreadable", "1 while this replica cannot read the orders, and so sends nothing new.", nil, nil)
)

func describeOrders(descriptions chan<- *prometheus.Desc) {
	for _, metric := range []*prometheus.Desc{ordersMetric, orderedMetric, suspendedMetric, unconfirmedMetric, oldestMetric, unreadableMetric} {
		descriptions <- metric
	}
}

type orderCounts struct{ suspendedApps, pinnedApps, suspendedClusters int }

func (o *orderCounts) add(cluster *Cluster) {
	o.suspendedApps, o.pinnedApps = o.suspendedApps+cluster.Counts.Suspended, o.pinnedApps+cluster.Counts.Pinned
	if cluster.obeysWhole {
		o.suspendedClusters++
	}
}

func (o *orderCounts) collect(f Fleet, metrics chan<- prometheus.Metric) {
	gauge := func(metric *prometheus.Desc, value int64, labels ...string) {
		metrics <- prometheus.MustNewConstMetric(metric, prometheus.GaugeValue, float64(value), labels...)
	}
	var unconfirmed, unreadable int64
	counts, oldest := map[v1alpha1.OrderKind]int64{}, map[v1alpha1.OrderKind]int64{}
	now := time.Now()
	// The newest comes first.
	for _, order := range f.Orders(new(Filter), now) {
		if counts[order.Kind]++; order.Until == nil {
			oldest[order.Kind] = int64(now.Sub(order.At.Time).Seconds())
		}
		if order.UnconfirmedCount > 0 {
			unconfirmed++
		}
	}
	for kind, apps := range map[v1alpha1.OrderKind]int{v1alpha1.OrderSuspension: o.suspendedApps, v1alpha1.OrderPin: o.pinnedApps} {
		gauge(ordersMetric, counts[kind], string(kind))
		gauge(orderedMetric, int64(apps), string(kind))
		gauge(oldestMetric, oldest[kind], string(kind))
	}
	if f.Roster.Orders.Book().Trouble != "" {
		unreadable = 1
	}
	gauge(suspendedMetric, int64(o.suspendedClusters))
	gauge(unconfirmedMetric, unconfirmed)
	gauge(unreadableMetric, unreadable)
}
