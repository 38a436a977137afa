package history

import (
	"slices"
	"strings"
	"time"

	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/changelog"
)

// failedWave is a rollout's failure, as one change's contents have to answer for it.
type failedWave struct {
	appSet, message string
	// completed says that the AppSet's rollout has done so since, and earlier are its changes up to then.
	completed bool
	earlier   []*changelog.Change
}

// markFailedWaves corrects the agents, to which a content that failed its wave's check looks healthy.
func (r *records) markFailedWaves(v *sight, pasts []past) {
	var steps []Entry
	for _, one := range r.books {
		for _, entry := range one.Entries {
			if entry.Kind == v1alpha1.EntryEvent && entry.AppSet != "" {
				steps = append(steps, entry)
			}
		}
	}
	// The latest may not be on record yet.
	for _, rollout := range v.fleet.State.Rollouts {
		for _, step := range sinceRenamed(rollout.Progress.History) {
			steps = append(steps, Entry{At: time.UnixMilli(step.Serial), Action: strings.ToLower(step.Reason), AppSet: rollout.AppSet, Message: step.Message})
		}
	}
	failed := failedWaves(r.changes, steps)
	for _, one := range pasts {
		for i := range one.Revisions {
			revision := &one.Revisions[i]
			wave := failed.of(one.placement, revision.Change)
			if wave == nil || revision.Outcome != v1alpha1.OutcomeHealthy && revision.Outcome != v1alpha1.OutcomeProgressing {
				continue
			}
			if revision.Outcome, revision.Message = v1alpha1.OutcomeFailedWave, wave.message; v.Visible != nil {
				// The cause may be another cluster's, or another project's.
				revision.Message = "its rollout failed at a wave"
			}
		}
	}
}

// waveFailures has the last of each AppSet's, by the change that it was rolling out.
type waveFailures struct {
	log      *changelog.Log
	byChange map[*changelog.Change]map[string]*failedWave
	byID     map[uint64]*changelog.Change
}

func failedWaves(log *changelog.Log, steps []Entry) waveFailures {
	all := waveFailures{log, map[*changelog.Change]map[string]*failedWave{}, map[uint64]*changelog.Change{}}
	changes := map[string][]*changelog.Change{}
	for _, change := range log.Changes {
		all.byID[change.ID] = change
		for i := range change.Parts {
			changes[change.Parts[i].Key()] = append(changes[change.Parts[i].Key()], change)
		}
	}
	slices.SortStableFunc(steps, func(a, b Entry) int { return a.At.Compare(b.At) })
	// open has, by AppSet, the failures that no completion has followed.
	open := map[string][]*failedWave{}
	for _, step := range steps {
		before := slices.DeleteFunc(slices.Clone(changes[step.AppSet]), func(change *changelog.Change) bool { return change.At.After(step.At) })
		switch {
		case step.Action == "completed":
			for _, wave := range open[step.AppSet] {
				wave.completed, wave.earlier = true, before
			}
			delete(open, step.AppSet)
		case (step.Action == "halted" || step.Action == "rolledback") && len(before) > 0:
			change, wave := before[len(before)-1], &failedWave{appSet: step.AppSet, message: step.Message}
			if all.byChange[change] == nil {
				all.byChange[change] = map[string]*failedWave{}
			}
			all.byChange[change][step.AppSet], open[step.AppSet] = wave, append(open[step.AppSet], wave)
		}
	}
	return all
}

// of returns the failure of what a change brought to a place, or nil. Content that went on to complete has none.
func (w waveFailures) of(at placement, id uint64) *failedWave {
	change := w.byID[id]
	for _, wave := range w.byChange[change] {
		replaces := func(later *changelog.Change) bool { return later.ID > id && w.alters(later, wave.appSet, at) }
		if w.alters(change, wave.appSet, at) && (!wave.completed || slices.ContainsFunc(wave.earlier, replaces)) {
			return wave
		}
	}
	return nil
}

func (w waveFailures) alters(change *changelog.Change, appSet string, at placement) bool {
	for i := range change.Parts {
		part := &change.Parts[i]
		if part.Key() == appSet && part.Effect != changelog.Retuned && w.log.Touches(change, part, at.cluster, at.app) != changelog.No {
			return true
		}
	}
	return false
}
