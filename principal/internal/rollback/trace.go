package rollback

import (
	"cmp"
	"math"
	"slices"

	"github.com/hubward/hubward/internal/evaluate/rollout"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/changelog"
)

// newest asks the log as of its last change.
const newest = math.MaxUint64

// trace is what the hub's log says of an app on a cluster, as of some change.
type trace struct {
	// change is the last that touched it, and part what that did. They are zero if none is on record.
	change uint64
	part   changelog.Part
	// gap is the latest gap since then, in which anything may have touched it.
	gap uint64
}

func traceOf(log *changelog.Log, cluster, app string, asOf uint64) (t trace) {
	for _, change := range slices.Backward(log.Changes) {
		if change.ID > asOf {
			continue
		}
		answer := changelog.No
		for i := range change.Parts {
			if part := &change.Parts[i]; part.Effect != changelog.Retuned {
				if its := log.Touches(change, part, cluster, app); its > answer {
					answer, t.change, t.part = its, change.ID, *part
				}
			}
		}
		if answer == changelog.Maybe {
			t.part.Project = "" // It decides who may act.
		}
		if answer != changelog.No {
			return t
		}
		// A hub that starts with no cache leaves a gap, which hides nothing if the inputs are the same.
		if change.Gap && change.Pins != change.Before {
			t.gap = cmp.Or(t.gap, change.ID)
		}
	}
	return t
}

// broughtBy returns the change behind some content. If that is not known it is zero, and doubt the latest that it may be.
func broughtBy(log *changelog.Log, cluster, app string, content *v1alpha1.Revision) (change, doubt uint64) {
	t := traceOf(log, cluster, app, cmp.Or(changeOf(content), newest))
	if t.gap != 0 || changeOf(content) == 0 {
		return 0, max(t.gap, t.change)
	}
	return t.change, 0
}

// place finds where a cluster stands among the app's changes. Rollouts are the release's.
func (s *Site) place(log *changelog.Log, rollouts map[string]*rollout.Progress) {
	if s.brought = s.removedIn(); s.From != nil {
		s.brought, s.doubt = broughtBy(log, s.Cluster, s.App, s.From)
	}
	if s.awaited != nil && s.awaited.ID != "" {
		s.awaited.Change, s.doubt = broughtBy(log, s.Cluster, s.App, s.awaited)
	}
	meant := traceOf(log, s.Cluster, s.App, newest)
	s.isNew = !s.answered && meant.part.Effect == changelog.Added
	if s.Target.Wanted != nil || s.Target.Removed() {
		return
	}

	// The hub cannot tell what git wants, and so knows of no gate. Its log still says what was last meant for the cluster.
	s.meant = meant.part
	switch has := changeOf(s.From); {
	case meant.change == 0 && !s.answered:
		s.doubt = meant.gap
	case !s.answered:
		s.Refusal, s.brought, s.doubt = "", meant.change, meant.gap
		if meant.part.Effect != changelog.Removed {
			s.against = meant.change
		}
	case s.From == nil, meant.change == 0:
	case has != 0 && has < meant.change, has == 0 && isWithheld(rollouts[meant.part.AppSet], s.Cluster):
		s.awaited = &v1alpha1.Revision{Change: meant.change}
	}
}

// isWithheld reports whether a rollout, which may be nil, is known not to give a cluster its change.
func isWithheld(progress *rollout.Progress, cluster string) bool {
	return progress != nil && progress.Active() && progress.Named &&
		!slices.ContainsFunc(progress.Waves, func(wave rollout.WaveProgress) bool { return slices.Contains(wave.Clusters, cluster) })
}
