package wanted

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/internal/evaluate/window"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/fleet"
)

// Standing is what a cluster has, and what people have forced on it. A window lets through only what is there already.
type Standing struct {
	// Report is nil if there is none.
	Report *fleet.Report
	Forces []v1alpha1.Force
}

// StandingOf returns a cluster's as the roster has it.
func StandingOf(roster *fleet.Roster, cluster string, report *fleet.Report) *Standing {
	on := &Standing{Report: report}
	if record, found := roster.Records.Get(cluster); found {
		on.Forces = record.Spec.Forces
	}
	return on
}

// TargetsOn returns a cluster's targets through every gate, its windows too. They are what its agent is sent.
func (s *State) TargetsOn(cluster string, on *Standing) *Targets {
	return s.targets(cluster, on.Report.Agent(), s.Rollouts, on)
}

// EventualOn is Eventual for a cluster behind its windows.
func (s *State) EventualOn(cluster string, on *Standing) *Targets {
	return s.targets(cluster, on.Report.Agent(), nil, on)
}

// LookAtWindows says how the windows stand for a state that has yet to be published. The earlier moment, which may be
// nil, is used again if it still holds.
func (s *State) LookAtWindows(now time.Time, earlier *window.Moment) {
	switch {
	case !s.Evaluated():
		s.Windows = nil
	case s.Windows.IsOf(s.Result.Windows, now, s.Release.Strays):
	case earlier.IsOf(s.Result.Windows, now, s.Release.Strays):
		s.Windows = earlier
	default:
		s.Windows = s.Result.Windows.At(now, s.Release.Strays)
	}
}

// Closure returns nil if an app's windows are open. Those of what the cluster has count too, so that no app escapes
// one by moving, or by being removed.
func (s *State) Closure(cluster string, target Target, reported *v1alpha1.AppStatus) *window.Closure {
	if !s.Windows.Shuts() {
		return nil
	}
	subjects := make([]window.Subject, 0, 2)
	had := window.Subject{Cluster: cluster, Name: target.Name, AppSet: target.AppSet, Project: target.Project}
	next := cmp.Or(target.Released, target.Wanted)
	if next != nil {
		had = next.Subject(cluster)
		subjects = append(subjects, had)
	}
	if isAbsent(reported) && next != nil {
		return s.Windows.Closure(subjects...)
	}
	if reported != nil {
		had.AppSet, had.Project = reported.AppSet, cmp.Or(reported.AppliedProject, reported.Project, had.Project)
	}
	former := s.Release.Namespaces[target.Name]
	if len(former) == 0 || next != nil && next.Digest.Is(reported.Applied) {
		former = []string{had.Namespace}
	}
	for _, had.Namespace = range former {
		if !slices.Contains(subjects, had) {
			subjects = append(subjects, had)
		}
	}
	return s.Windows.Closure(subjects...)
}

// isAbsent reports whether an agent has no more of an app than, perhaps, its name.
func isAbsent(reported *v1alpha1.AppStatus) bool {
	return reported == nil || reported.Applied == "" && reported.Received == "" && reported.Objects == 0 && reported.Project == ""
}

// shutter is what a cluster's windows do besides shutting targets.
type shutter struct {
	// kept are by app. The agent has such an app's content, and is told to hold it all the same: so that it finishes
	// what it has begun, and begins nothing.
	kept map[string]event.Hold
	// removes says that an app of the cluster's is to go now.
	removes bool
	// blind says that the cluster's apps are not known.
	blind bool
}

// gateByWindows leaves alone each app that has nothing waiting, so that a window costs a settled fleet no snapshot.
func (s *State) gateByWindows(cluster string, on *Standing, t *Targets) {
	if on == nil || !s.Windows.Shuts() {
		return
	}
	t.shutter = &shutter{kept: map[string]event.Hold{}, blind: on.Report == nil || on.Report.Status.Position() == nil}
	all := t.Named()
	named, reported := all, on.Report.Apps()
	for i := range reported {
		byName := func(target Target, name string) int { return cmp.Compare(target.Name, name) }
		if _, found := slices.BinarySearchFunc(named, reported[i].Name, byName); !found {
			target := t.Of(reported[i].Name, reported[i].AppSet)
			target.Project = cmp.Or(target.Project, reported[i].Project)
			all = append(all, target)
		}
	}
	for _, target := range all {
		if target.Withdrawn || !target.Held() && !s.gateByWindow(cluster, on, t, target) && target.Released == nil {
			t.shutter.removes = true
		}
	}
}

// gateByWindow reports whether it has kept anything back.
func (s *State) gateByWindow(cluster string, on *Standing, t *Targets, target Target) bool {
	next, reported := target.Released, on.Report.App(target.Name)
	has := next != nil && reported != nil && next.Digest.Is(reported.Applied)
	if has && !next.ReadsValues || next == nil && isAbsent(reported) {
		return false
	}
	closure := s.Closure(cluster, target, reported)
	if closure == nil || s.isForced(on, target, closure) || !has && s.isRecalled(cluster, on, target) {
		return false
	}

	shut := target.shut(event.HoldWindow, closure.Reason, nil)
	shut.Closure, shut.Withholds, shut.Gate.Halts = closure, next, closure.Halts
	if reported != nil && reported.Applied != "" {
		// As behind a wave, what is on the cluster stands in the way of no other app's pruning.
		shut.Gate.Permit = wantsNothing
	}
	if next != nil && isUnderWay(next, reported) && (has || !closure.Halts) {
		t.shutter.kept[target.Name] = *shut.Gate
	} else {
		t.put(shut)
	}
	return true
}

// isUnderWay reports whether an agent has some content, and nothing of it waits for a person or the hub.
func isUnderWay(app *evaluate.App, reported *v1alpha1.AppStatus) bool {
	return reported != nil && app.Digest.Is(reported.Received) && reported.Sync != v1alpha1.SyncHeld && reported.Sync != v1alpha1.SyncManual
}

// isRecalled reports whether a target is the content that an abort sends back.
func (s *State) isRecalled(cluster string, on *Standing, target Target) bool {
	return target.Released != nil && slices.ContainsFunc(s.Rollouts, func(r *Rollout) bool {
		completed, _ := r.Completed.Share(cluster)
		if earlier := completed.App(target.Name); earlier == nil || earlier.Digest != target.Released.Digest {
			return false
		}
		// A new commit does not end the return of a cluster that was away.
		_, named := slices.BinarySearch(r.Progress.Recalled, cluster)
		force := on.force(target.Name)
		return named || r.Progress.Recalls(cluster, true) || force != nil && r.Recalls(*force)
	})
}

// holdForWindows comes once the snapshot's apps and holds are known.
func (t *Targets) holdForWindows() {
	if t.shutter == nil {
		return
	}
	if len(t.shutter.kept) > 0 {
		t.Apps = slices.DeleteFunc(slices.Clone(t.Apps), func(app *evaluate.App) bool {
			hold, kept := t.shutter.kept[app.Name]
			if kept {
				t.Holds = append(t.Holds, hold)
			}
			return kept
		})
	}
	all := event.Hold{Kind: event.HoldWindow, Permit: wantsNothing, Reason: "a window is closed"}
	first := slices.IndexFunc(t.Holds, func(hold event.Hold) bool { return hold.Kind == event.HoldWindow })
	// Where nothing at all may change, one hold says so for any number of apps.
	whole := first >= 0 && len(t.Apps) == 0 && !t.shutter.removes
	if whole {
		all.Halts = t.Holds[first].Halts
		t.Holds = slices.DeleteFunc(t.Holds, func(hold event.Hold) bool { return hold.Kind == event.HoldWindow && hold.Halts == all.Halts })
	}
	if whole || t.shutter.blind {
		t.Holds = append(t.Holds, all)
	}
}

// FollowReports reports whether the targets may change with what the agent reports.
func (t *Targets) FollowReports() bool { return t.shutter != nil || t.follows }

// strayWarnings tell of the clusters that a window keeps in spite of its selector.
func (s *State) strayWarnings() (warnings []v1alpha1.Problem) {
	const named = 5
	if len(s.Release.Strays) == 0 || s.Windows == nil {
		return nil
	}
	for _, w := range s.Result.Windows.All() {
		strayed := s.Windows.Strayed(w)
		for _, cluster := range strayed[:min(len(strayed), named)] {
			warning := v1alpha1.Problem{Severity: v1alpha1.SeverityWarning, File: w.File, Line: w.Line, Project: w.Project, Cluster: cluster, Message: fmt.Sprintf(
				"cluster %s has left window %s while that is closed, and goes with it until it opens or is changed", cluster, w)}
			if !slices.Contains(warnings, warning) {
				warnings = append(warnings, warning)
			}
		}
	}
	return warnings
}

// gateStopped keeps from a cluster what a wave gave it while its window was closed, if the rollout has stopped since.
func (s *State) gateStopped(r *Rollout, cluster string, on *Standing, t *Targets) {
	if on == nil || s.Windows == nil || !r.Progress.Stopped() || !r.Progress.Active() {
		return
	}
	current, _ := r.Current.Share(cluster)
	completed, _ := r.Completed.Share(cluster)
	reason := fmt.Sprintf("the rollout of %s stopped before this cluster had the change", r.AppSet)
	for _, app := range slices.Concat(current.Apps, completed.Apps) {
		target, reported := t.Of(app.Name, r.AppSet), on.Report.App(app.Name)
		if target.Gate != nil || !r.Alters(cluster, app.Name) || len(s.Result.Windows.For(app.Subject(cluster))) == 0 {
			continue
		}
		if t.follows = true; !hasBegun(target, reported) {
			target.Project = cmp.Or(target.Project, app.Project)
			shut := target.shut(event.HoldRollout, reason, nil)
			shut.KeptBy = r
			t.put(shut)
		}
	}
}

// hasBegun reports whether an agent has been told of a target's content, or of its removal.
func hasBegun(target Target, reported *v1alpha1.AppStatus) bool {
	if target.Released == nil {
		return isAbsent(reported) || reported.Sync == v1alpha1.SyncRemoving
	}
	return reported != nil && target.Released.Digest.Is(reported.Received)
}
