package notify

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/hubward/hubward/internal/evaluate/rollout"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/wanted"
)

// completeFor is how long a completed rollout is news.
const completeFor = time.Hour

// course is one rollout at one step. It takes a pass over the fleet, and so is kept until the next step.
type course struct {
	step  int64
	phase v1alpha1.RolloutPhase
	// findings are by audience.
	findings map[string]*finding
	// ahead has the clusters of the wave whose turn it is and of those after it, and origins those of the apps that change.
	ahead   []string
	origins sets.Set[origin]
	// blame finds the change that it brings.
	blame func() change
}

func (s *survey) noteRollouts(now time.Time) {
	earlier := s.rollouts
	s.rollouts = map[string]*course{}
	for _, r := range s.view.State.Rollouts {
		last := lastEvent(r.Progress, func(v1alpha1.RolloutEvent) bool { return true })
		switch was := earlier[r.AppSet]; {
		case was != nil && was.step == last.Serial && was.phase == r.Progress.Phase:
			s.rollouts[r.AppSet] = was
		case !s.view.KnowsMap():
		case r.Progress.Active() || last.Reason == "Completed" && now.Sub(last.At.Time) < completeFor:
			s.rollouts[r.AppSet] = s.follow(r, last, was, now)
		}
	}
}

func lastEvent(progress *rollout.Progress, fits func(v1alpha1.RolloutEvent) bool) v1alpha1.RolloutEvent {
	for _, event := range slices.Backward(progress.History) {
		if fits(event) {
			return event
		}
	}
	return v1alpha1.RolloutEvent{}
}

// follow takes the course of the step before, which may be nil.
func (s *survey) follow(r *wanted.Rollout, last v1alpha1.RolloutEvent, before *course, now time.Time) *course {
	progress := r.Progress
	c := &course{step: last.Serial, phase: progress.Phase, findings: map[string]*finding{}, origins: sets.New[origin]()}
	turn := slices.IndexFunc(r.Waves, func(wave v1alpha1.Wave) bool { return wave.Name == progress.Wave })
	// inWave and samples are by audience.
	inWave, samples := map[string][]string{}, map[string][2]string{}
	for _, cluster := range slices.Sorted(maps.Keys(s.view.State.Result.Clusters)) {
		current, _ := r.Current.Share(cluster)
		completed, _ := r.Completed.Share(cluster)
		concerned := sets.New[string]()
		for _, app := range slices.Concat(current.Apps, completed.Apps) {
			if progress.Active() && !r.Alters(cluster, app.Name) {
				continue
			}
			c.origins.Insert(origin{app.Project, r.AppSet, app.Reads})
			for _, audience := range []string{platform, app.Project} {
				samples[audience] = cmp.Or(samples[audience], [2]string{cluster, app.Name})
				concerned.Insert(audience)
			}
		}
		if len(concerned) > 0 && r.WaveOf[cluster] >= turn {
			c.ahead = append(c.ahead, cluster)
		}
		if turn < 0 || r.WaveOf[cluster] == turn {
			for audience := range concerned {
				inWave[audience] = append(inWave[audience], cluster)
			}
		}
	}
	c.blame = s.blameRollout(progress, samples[platform])
	for audience := range s.audiences {
		sample, concerned := samples[audience]
		if !concerned && audience != platform {
			continue
		}
		if f := s.rolloutFinding(r, audience, inWave[audience], now); f != nil {
			f.blame, c.findings[audience] = s.blameRollout(progress, sample), f
			if was := cmp.Or(before, new(course)).findings[audience]; was != nil && *was.rollout == *f.rollout {
				f.since = was.since
			}
		}
	}
	return c
}

// blameRollout asks about one of its apps, since the commit may be of that app's own repo.
func (s *survey) blameRollout(progress *rollout.Progress, sample [2]string) func() change {
	commit := progress.Current.Commit
	return sync.OnceValue(func() change {
		found := s.sources.change(sample[0], sample[1])
		if found.commit == nil && found.at.IsZero() && commit != "" {
			found.commit = s.sources.commit("", "", commit)
		}
		return found
	})
}

// rolloutFinding returns nil for a rollout that is on its way, or that a person has stopped.
func (s *survey) rolloutFinding(r *wanted.Rollout, audience string, inWave []string, now time.Time) *finding {
	progress := r.Progress
	f := &finding{
		origin: origin{appSet: r.AppSet}, since: now, where: inWave, named: inWave,
		rollout: &stage{Episode: progress.StartedAt.UnixMilli(), Wave: progress.Wave},
	}
	switch {
	case progress.Phase == v1alpha1.RolloutAwaitingApproval:
		f.class, f.title = classWave, fmt.Sprintf("Wave %s of %s awaits approval", progress.Wave, r.AppSet)
		f.links = []string{f.rollout.links()[0] + " " + progress.Wave}
	case progress.Phase == v1alpha1.RolloutComplete:
		f.class, f.title = classComplete, fmt.Sprintf("The rollout of %s is complete", r.AppSet)
		f.rollout.Step, f.message = progress.History[len(progress.History)-1].Serial, s.statusFor(r, audience, now).Message
	case progress.Phase == v1alpha1.RolloutHalted, progress.Rollback != nil:
		stop := lastEvent(progress, func(event v1alpha1.RolloutEvent) bool {
			return event.Reason == "Halted" || event.Reason == "RolledBack"
		})
		f.class, f.links, f.rollout.Step = classFailure, f.rollout.links(), max(stop.Serial, 1)
		describeHalt(f, progress, s.statusFor(r, audience, now))
	default:
		return nil
	}
	return f
}

// statusFor has no message and no failures for a team that may not see them.
func (s *survey) statusFor(r *wanted.Rollout, audience string, now time.Time) *v1alpha1.RolloutStatus {
	if audience == platform {
		return s.view.RolloutFor(nil, r, now)
	}
	return s.view.RolloutFor(teamOf(audience), r, now)
}

func describeHalt(f *finding, progress *rollout.Progress, status *v1alpha1.RolloutStatus) {
	f.title = fmt.Sprintf("The rollout of %s has halted at wave %s", f.appSet, progress.Wave)
	f.message = strings.TrimPrefix(status.Message, "Halted at wave "+progress.Wave+": ")
	if progress.Rollback != nil {
		f.title, f.message = fmt.Sprintf("The rollout of %s has failed at wave %s and rolls back", f.appSet, progress.Wave), ""
	}
	if status.Rollback != nil {
		f.message = status.Rollback.Cause
	}
	f.named = nil
	for _, failure := range status.Failures {
		f.named = append(f.named, failure.Cluster)
	}
}

// isMended does not take an abort, or a rollback, for a mend.
func (s *survey) isMended(appSet string, stopped stage) bool {
	r := s.view.State.Rollout(appSet)
	return r == nil || hasOvercome(r.Progress, stopped)
}

func hasOvercome(progress *rollout.Progress, stopped stage) bool {
	// The next change may have started before anybody looked.
	end := lastEvent(progress, func(event v1alpha1.RolloutEvent) bool {
		return event.Reason == "Completed" || event.Reason == "Reverted"
	})
	switch {
	case !progress.Active(), end.Serial > max(stopped.Step, stopped.Episode) && progress.StartedAt.UnixMilli() != stopped.Episode:
		return true
	case progress.Phase == v1alpha1.RolloutHalted, progress.Phase == v1alpha1.RolloutAborted:
		return false
	}
	return stopped.Step == 0 || slices.ContainsFunc(progress.Waves, func(wave rollout.WaveProgress) bool { return wave.Name == stopped.Wave && wave.Passed })
}
