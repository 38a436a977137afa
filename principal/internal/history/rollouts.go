package history

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/summary"
	"github.com/hubward/hubward/principal/internal/wanted"
)

// routine are the steps of a rollout that the timeline leaves to `hubward rollout status`.
var routine = []string{"Started", "WaveOpened", "AwaitingApproval", "Renamed"}

// recordRollouts records what rollouts have done by themselves. Told has the serial of each one's last event that is on record.
func (s *Store) recordRollouts(ctx context.Context, state *wanted.State, told map[string]int64) error {
	var entries []Entry
	latest := map[string]int64{}
	for _, rollout := range state.Rollouts {
		for _, step := range sinceRenamed(rollout.Progress.History) {
			if latest[rollout.AppSet] = step.Serial; step.Serial <= told[rollout.AppSet] || step.By != "" || slices.Contains(routine, step.Reason) {
				continue
			}
			index, err := s.index(ctx, state.Release)
			if err != nil {
				return err
			}
			at, action := time.UnixMilli(step.Serial), strings.ToLower(step.Reason)
			entries = append(entries, Entry{
				Key:  fmt.Sprintf("rollout %s %d", rollout.AppSet, step.Serial),
				Kind: v1alpha1.EntryEvent, At: at, Action: action, Message: step.Message, Brief: "the rollout's state became " + action,
				AppSet: rollout.AppSet, Projects: summary.Fleet{State: state}.Steerers(rollout), Commit: index.LastOf(rollout.AppSet, at).Commit,
			})
		}
	}
	if err := s.Record(ctx, entries...); err != nil {
		return err
	}
	if state.Evaluated() {
		clear(told)
		maps.Copy(told, latest)
	}
	return nil
}

// sinceRenamed leaves out the steps that are on record under a former name.
func sinceRenamed(steps []v1alpha1.RolloutEvent) []v1alpha1.RolloutEvent {
	for at, step := range slices.Backward(steps) {
		if step.Reason == "Renamed" {
			return steps[at:]
		}
	}
	return steps
}
