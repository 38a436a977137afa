package checks

import (
	"slices"
	"strconv"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/wanted"
)

var (
	valueMetric = prometheus.NewDesc("hubward_rollout_check_value",
		"The last recorded value of a wave's check, on the cluster that stands worst.", []string{"appset", "wave", "check", "cluster"}, nil)
	boundMetric = prometheus.NewDesc("hubward_rollout_check_bound",
		"The min or the max of a wave's check.", []string{"appset", "wave", "check", "bound"}, nil)
	clustersMetric = prometheus.NewDesc("hubward_rollout_check_clusters",
		"Clusters by how they stand with a wave's check.", []string{"appset", "wave", "check", "outcome"}, nil)
)

// Collector gives the results that the release records, so that every replica has the same.
type Collector struct{ Feed *wanted.Feed }

// Describe is for prometheus.Collector.
func (Collector) Describe(descriptions chan<- *prometheus.Desc) {
	descriptions <- valueMetric
	descriptions <- boundMetric
	descriptions <- clustersMetric
}

// Collect is for prometheus.Collector.
func (c Collector) Collect(metrics chan<- prometheus.Metric) {
	for _, r := range c.Feed.Current().Rollouts {
		for _, status := range r.Progress.Checks {
			// A result outlasts its check in the spec.
			check, found := checkOf(r.Waves, status)
			if !found {
				continue
			}
			gauge := func(metric *prometheus.Desc, value *float64, label string) {
				if value != nil {
					metrics <- prometheus.MustNewConstMetric(metric, prometheus.GaugeValue, *value, r.AppSet, status.Wave, status.Name, label)
				}
			}
			if value, err := strconv.ParseFloat(status.Value, 64); err == nil {
				gauge(valueMetric, &value, status.Cluster)
			}
			gauge(boundMetric, check.Min, "min")
			gauge(boundMetric, check.Max, "max")
			gauge(clustersMetric, new(float64(status.Passed)), "passed")
			gauge(clustersMetric, new(float64(status.Waiting)), "waiting")
			gauge(clustersMetric, new(float64(status.Failed)), "failed")
		}
	}
}

func checkOf(waves []v1alpha1.Wave, status v1alpha1.CheckStatus) (check v1alpha1.Check, found bool) {
	for _, wave := range waves {
		if at := slices.IndexFunc(wave.Checks, func(check v1alpha1.Check) bool { return check.Name == status.Name }); at >= 0 && wave.Name == status.Wave {
			return wave.Checks[at], true
		}
	}
	return check, false
}
