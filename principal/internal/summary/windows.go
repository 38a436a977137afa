package summary

import (
	"github.com/prometheus/client_golang/prometheus"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

var (
	windowMetric = prometheus.NewDesc("hubward_window_active",
		"1 while a window is active, else 0. The project is empty for a window of hubward.yaml.", []string{"project", "window", "kind"}, nil)
	windowedMetric = prometheus.NewDesc("hubward_apps_awaiting_window", "Apps whose change or removal waits for a window, across the fleet.", nil, nil)
)

// noteGates says in a summary what waits behind a window or a wave, and until when.
func (a *App) noteGates(summary *v1alpha1.AppSummary) {
	if summary.Awaits = a.Awaits(); a.Closure == nil {
		return
	}
	summary.ManualSync = a.Closure.ManualSync
	if !a.Closure.Opens.IsZero() {
		summary.Opens = new(metav1.NewTime(a.Closure.Opens))
	}
}

// awaitingWindow leaves out a cluster of whose apps nothing is known.
func (c *Cluster) awaitingWindow() (apps int) {
	for i := range c.All {
		if c.Heard && c.All[i].Closure != nil {
			apps++
		}
	}
	return apps
}

func (f Fleet) collectWindows(metrics chan<- prometheus.Metric, awaiting int) {
	metrics <- prometheus.MustNewConstMetric(windowedMetric, prometheus.GaugeValue, float64(awaiting))
	if f.State.Windows == nil {
		return
	}
	for project, windows := range f.State.Result.Windows.ByProject {
		for _, w := range windows {
			active := 0.0
			if f.State.Windows.IsActive(w) {
				active = 1
			}
			// A global project's is listed once, under that.
			if w.Project == project {
				metrics <- prometheus.MustNewConstMetric(windowMetric, prometheus.GaugeValue, active, project, w.Name, string(w.Kind))
			}
		}
	}
}
