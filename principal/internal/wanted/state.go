// Package wanted says what each cluster should be sent: an evaluation, seen through the gates that the release and
// the cluster's agent put before each app. It knows nothing of how that is streamed.
package wanted

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/internal/evaluate/rollout"
	"github.com/hubward/hubward/internal/evaluate/window"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/release"
)

// State is what one release means for the fleet. It never changes once it is published.
type State struct {
	// Release is nil until this replica has seen one, and Result until there is one to serve.
	Release *release.Release
	Result  *evaluate.Result
	// Rollouts has an entry for each of the release's, sorted by AppSet.
	Rollouts []*Rollout
	// Windows is how they stand now. Each replica goes by its own clock, so that they need neither a leader nor git.
	Windows *window.Moment
	// Trouble says why this replica cannot serve the latest release.
	Trouble string
}

// Evaluated tells "not computed yet" from "empty": until it is true, nothing may be sent.
func (s *State) Evaluated() bool { return s.Result != nil }

// Serves reports whether the state's evaluation is the one that a release records.
func (s *State) Serves(r *release.Release) bool {
	return s.Evaluated() && s.Release.Pins == r.Pins && s.Release.Result == r.Result
}

// Commit returns the control repo's commit, if it has been evaluated.
func (s *State) Commit() string {
	if !s.Evaluated() {
		return ""
	}
	return s.Result.Commit
}

// Cluster returns a cluster of the map, or nil.
func (s *State) Cluster(name string) *evaluate.Cluster {
	if !s.Evaluated() {
		return nil
	}
	return s.Result.Clusters[name]
}

// Rollout returns an AppSet's rollout, or nil.
func (s *State) Rollout(appSet string) *Rollout {
	index, found := slices.BinarySearchFunc(s.Rollouts, appSet, func(r *Rollout, name string) int { return cmp.Compare(r.AppSet, name) })
	if !found {
		return nil
	}
	return s.Rollouts[index]
}

// Refusal says why the head of the control repo is not followed, or is nil.
func (s *State) Refusal() *v1alpha1.Refusal {
	if s.Release == nil {
		return nil
	}
	return s.Release.Refusal
}

// Outage says why the fleet is not following the control repo, or nothing when it is.
func (s *State) Outage() string {
	switch {
	case s.Release != nil && s.Release.RepoError != "":
		return "the control repo cannot be read, so nothing changes: " + s.Release.RepoError
	case s.Refusal() != nil:
		return s.Refusal().String()
	case s.Trouble != "":
		return s.Trouble
	case !s.Evaluated():
		return "the control repo has not been evaluated yet"
	}
	return ""
}

// Problems returns the outage, if there is one, and what evaluation found.
func (s *State) Problems() []v1alpha1.Problem {
	var problems []v1alpha1.Problem
	if outage := s.Outage(); outage != "" {
		problems = append(problems, v1alpha1.Problem{Severity: v1alpha1.SeverityError, Message: outage})
	}
	if s.Evaluated() {
		problems = slices.Concat(problems, s.Result.Problems, s.Warnings())
	}
	return problems
}

// Warnings are those that only the hub can give, since they rest on what came before. The state must have been evaluated.
func (s *State) Warnings() (warnings []v1alpha1.Problem) {
	const named = 5
	for _, r := range s.Rollouts {
		strayed := slices.DeleteFunc(slices.Sorted(maps.Keys(r.Progress.Strayed)), func(cluster string) bool { return s.Cluster(cluster) == nil })
		for _, cluster := range strayed[:min(len(strayed), limit.ProblemsPerLine)] {
			warnings = append(warnings, v1alpha1.Problem{Severity: v1alpha1.SeverityWarning, AppSet: r.AppSet, Cluster: cluster, Message: fmt.Sprintf(
				"cluster %s has left the manual wave %s of AppSet %s, and goes with it until that is next approved", cluster, r.Progress.Strayed[cluster], r.AppSet)})
		}
	}
	if uncounted := s.Release.Uncounted; len(uncounted) > 0 {
		warnings = append(warnings, v1alpha1.Problem{Severity: v1alpha1.SeverityWarning, Message: fmt.Sprintf(
			"the hub's state was lost or restored, so the removal of an AppSet's apps waits until every cluster has reported; %d to go, such as %s",
			len(uncounted), strings.Join(uncounted[:min(len(uncounted), named)], ", "))})
	}
	return append(warnings, s.strayWarnings()...)
}

// SameHeader reports whether two evaluated states agree on what all their snapshots share, the sequence aside.
// An abort counts too: only a report on a later snapshot shows that the aborted change is not still on its way.
func (s *State) SameHeader(other *State) bool {
	return s.Release.Hub == other.Release.Hub && s.Result.Commit == other.Result.Commit && s.Result.Guard == other.Result.Guard &&
		s.Result.HealthUnknown == other.Result.HealthUnknown && slices.Equal(s.Result.Health, other.Result.Health) &&
		s.lastAbort() == other.lastAbort()
}

func (s *State) lastAbort() (sequence uint64) {
	for _, r := range s.Rollouts {
		sequence = max(sequence, r.Progress.AbortedIn)
	}
	return sequence
}

// Snapshot returns the event for one cluster's targets.
func (s *State) Snapshot(targets *Targets) *event.Snapshot {
	snapshot := &event.Snapshot{
		Hub: s.Release.Hub, Sequence: s.Release.Sequence, Commit: s.Result.Commit, Guard: s.Result.Guard,
		Health: s.Result.Health, HealthUnknown: s.Result.HealthUnknown,
		Unlisted: targets.Unlisted, Holds: targets.Holds, GuardedSets: targets.GuardedSets, Uncounted: targets.Uncounted, Doubts: targets.Doubts,
		Apps: make([]event.AppRef, len(targets.Apps)),
	}
	for i, app := range targets.Apps {
		snapshot.Apps[i] = event.AppRef{Name: app.Name, Digest: app.Digest, Doubts: targets.doubtsOf(app), Recalled: targets.gated[app.Name].isRecalled()}
	}
	return snapshot
}

// Blobs returns those of the named specs and bundles that a cluster's released apps name, and no others.
func (s *State) Blobs(targets *Targets, names []digest.Digest) map[digest.Digest][]byte {
	asked := make(map[digest.Digest]bool, len(names))
	for _, name := range names {
		asked[name] = true
	}
	blobs := make(map[digest.Digest][]byte, len(names))
	for _, app := range targets.Apps {
		if asked[app.Digest] {
			blobs[app.Digest] = app.Spec
		}
		for _, name := range app.Bundles {
			if !asked[name] {
				continue
			}
			if content, found := s.bundle(name); found {
				blobs[name] = content
			}
		}
	}
	return blobs
}

func (s *State) bundle(name digest.Digest) ([]byte, bool) {
	content, found := s.Result.Bundles[name]
	for _, active := range s.Rollouts {
		if !found && active.Completed != nil {
			content, found = active.Completed.bundles[name]
		}
	}
	return content, found
}

// CommitOf returns the commit at which a target's app had the content of that digest, if the hub still has it.
func (s *State) CommitOf(cluster string, target Target, content string) string {
	if target.Wanted != nil && target.Wanted.Digest.Is(content) {
		return s.Commit()
	}
	for _, r := range s.Rollouts {
		share, _ := r.Completed.Share(cluster)
		if app := share.App(target.Name); app != nil && !r.Completed.Altered && app.Digest.Is(content) {
			return r.Progress.Completed.Commit
		}
	}
	return ""
}

// Origin returns what the content that a target releases was evaluated from. The state must have been evaluated.
func (s *State) Origin(cluster string, target Target) rollout.Content {
	if target.Gate != nil && target.Released != nil {
		for _, active := range s.Rollouts {
			if share, _ := active.Completed.Share(cluster); slices.Contains(share.Apps, target.Released) {
				return active.Progress.Completed
			}
		}
	}
	return rollout.Content{Commit: s.Commit(), Pins: s.Release.Pins}
}
