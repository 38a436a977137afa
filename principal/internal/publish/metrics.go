package publish

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/hubward/hubward/internal/evaluate/script"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/waves"
)

type metrics struct {
	evaluations prometheus.Histogram
	leading     prometheus.Gauge
	scripts     script.Listener
}

func newMetrics(config Config) *metrics {
	factory := promauto.With(config.Metrics)
	factory.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "hubward_evaluation_errors", Help: "Errors in the latest evaluation, an unreadable control repo included.",
	}, func() float64 {
		return float64(v1alpha1.CountProblems(config.Feed.Current().Problems(), v1alpha1.SeverityError))
	})
	factory.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "hubward_control_repo_refused", Help: "1 while the allowed signers keep the control repo's head from being followed, else 0.",
	}, func() float64 {
		if config.Feed.Current().Refusal() != nil {
			return 1
		}
		return 0
	})
	inPhase := func(phase v1alpha1.RolloutPhase) func() float64 {
		return func() (count float64) {
			for _, rollout := range config.Feed.Current().Rollouts {
				if rollout.Progress.ShownPhase() == phase {
					count++
				}
			}
			return count
		}
	}
	factory.NewGaugeFunc(prometheus.GaugeOpts{Name: "hubward_rollouts_halted", Help: "Rollouts that have halted."}, inPhase(v1alpha1.RolloutHalted))
	factory.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "hubward_rollouts_awaiting_approval", Help: "Rollouts whose next wave waits for a person.",
	}, inPhase(v1alpha1.RolloutAwaitingApproval))
	factory.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "hubward_rollouts_rolled_back", Help: "Rollouts that have rolled back by themselves, and wait for a commit or a resume.",
	}, func() (count float64) {
		for _, rollout := range config.Feed.Current().Rollouts {
			if rollout.Progress.Rollback != nil {
				count++
			}
		}
		return count
	})
	factory.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "hubward_rollout_clusters_not_back", Help: "Clusters that have not reported the earlier content since an abort, once for each rollout.",
	}, func() (count float64) {
		state := config.Feed.Current()
		for _, rollout := range state.Rollouts {
			if rollout.Progress.Phase == v1alpha1.RolloutAborted {
				count += float64(waves.Status(state, rollout, config.Roster, time.Now()).NotBackCount)
			}
		}
		return count
	})
	scriptRuns := factory.NewCounterVec(prometheus.CounterOpts{
		Name: "hubward_script_runs_total", Help: "Runs of script generators, by outcome. One whose result is remembered does not count again.",
	}, []string{"outcome"})
	for _, ending := range []script.Ending{script.EndedWell, script.EndedInError, script.EndedOverLimit} {
		scriptRuns.WithLabelValues(string(ending))
	}
	return &metrics{
		scripts: script.Listener{Ran: func(ending script.Ending) { scriptRuns.WithLabelValues(string(ending)).Inc() }},
		evaluations: factory.NewHistogram(prometheus.HistogramOpts{
			Name: "hubward_evaluation_seconds", Help: "Time that an evaluation of the control repo takes.",
			Buckets: prometheus.ExponentialBuckets(0.004, 4, 8),
		}),
		leading: factory.NewGauge(prometheus.GaugeOpts{Name: "hubward_leader", Help: "1 on the replica that leads, else 0."}),
	}
}
