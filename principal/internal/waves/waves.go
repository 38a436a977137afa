// Package waves works out how each cluster stands with a rollout, from the verdicts on its apps.
package waves

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hubward/hubward/internal/evaluate/rollout"
	"github.com/hubward/hubward/internal/kube/mask"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/fleet"
	"github.com/hubward/hubward/principal/internal/orders"
	"github.com/hubward/hubward/principal/internal/verdict"
	"github.com/hubward/hubward/principal/internal/wanted"
)

// Observe returns a rollout's waves with their members.
func Observe(state *wanted.State, r *wanted.Rollout, roster *fleet.Roster, now time.Time) []rollout.Wave {
	waves := make([]rollout.Wave, len(r.Waves))
	for i, wave := range r.Waves {
		waves[i].Wave = wave
	}
	for _, name := range slices.Sorted(maps.Keys(state.Result.Clusters)) {
		report := roster.Get(name)
		current, _ := r.Current.Share(name)
		completed, _ := r.Completed.Share(name)
		on := wanted.StandingOf(roster, name, report)
		targets := concerned(state, r, name, on)
		if len(targets)+len(current.Holds)+len(completed.Apps) == 0 && !r.Progress.Recalls(name, false) {
			continue
		}

		member := rollout.Member{Name: name, Touched: r.Touches(name), Obscured: len(current.Holds) > 0}
		member.Forced, member.Window = r.WasForced(name, on), closedWindow(targets)
		if r.Progress.Recalls(name, member.Touched) {
			member.Return = judgeReturn(state, r, name, roster, now)
		}
		member.Has = r.Progress.Suspected && hasAll(targets, report)
		ordered := roster.Orders.Book().On(name, now)
		received := judge(&member, targets, current, report, ordered)
		judgeConnection(&member, received, report, roster, now)
		holdOffline(&member, targets, ordered)
		if member.Reason != "" || member.Return.Reason != "" {
			// An agent's message may quote one of its cluster's keys, and goes from here into the history and the log.
			var secrets mask.Secrets
			secrets.AddDocument(state.Result.Clusters[name].Keys)
			member.Reason, member.Return.Reason = secrets.Text(member.Reason), secrets.Text(member.Return.Reason)
		}
		wave := &waves[r.WaveOf[name]]
		wave.Members = append(wave.Members, member)
	}
	return waves
}

// Status describes a rollout as it stands.
func Status(state *wanted.State, r *wanted.Rollout, roster *fleet.Roster, now time.Time) *v1alpha1.RolloutStatus {
	observed := Observe(state, r, roster, now)
	status := r.Progress.Status(r.AppSet, observed)
	status.Due = !state.Result.MapUnknown && r.Progress.Due(observed, now)
	if state.Result.MapUnknown && status.Phase != v1alpha1.RolloutHalted && status.NotBackCount == 0 {
		status.Message = "The cluster map is not known, so no cluster is counted and the rollout stands still"
	}
	return status
}

// ForRequests returns the waves against which to check what people ask of a rollout. There are none if it is nil, or
// its AppSet has lost its waves: no failure then stands in the way of a resume.
func ForRequests(state *wanted.State, r *wanted.Rollout, roster *fleet.Roster, now time.Time) []rollout.Wave {
	if r == nil {
		return nil
	}
	if set := state.Result.AppSets[r.AppSet]; set != nil && set.Rollout == nil {
		return nil
	}
	return Observe(state, r, roster, now)
}

// judgeConnection weighs a member's state by whether its agent is there to vouch for it.
func judgeConnection(member *rollout.Member, received bool, report *fleet.Report, roster *fleet.Roster, now time.Time) {
	switch {
	case roster.Connection(member.Name) == v1alpha1.ConnectionConnected:
		// An agent that never reports must not put off the wave's timeout for ever.
		if report != nil && report.Status == nil && now.Sub(report.Since) >= roster.Grace {
			member.State = rollout.Updating
		}
	case roster.Reconnecting(member.Name, now):
		member.State, member.Reason = rollout.Reconnecting, "its agent is reconnecting"
	case member.State == rollout.Failed:
	case member.State == rollout.Updating && member.Touched && received:
		// The change itself may be what cut the cluster off.
		member.State, member.Reason = rollout.Failed, "its agent was lost while taking the change"
	default:
		member.State, member.Reason = rollout.Offline, "it is offline"
	}
}

// holdOffline keeps a wave, which may pass over a cluster that is offline, from passing over a person's order.
func holdOffline(member *rollout.Member, targets []wanted.Target, ordered orders.Set) {
	if member.State != rollout.Offline {
		return
	}
	for _, target := range targets {
		if order := cmp.Or(ordered.Suspension(target.Name), ordered.Pin(target.Name)); order != nil {
			member.State, member.Reason, member.Ordered = rollout.Held, target.Name+": it is offline; "+order.Account(), true
			return
		}
	}
}

// concerned returns the targets that a rollout answers for on a cluster, as they are once it has reached it: the
// set's apps, those that the cluster has yet to remove, and those that have moved to where no other rollout watches them.
func concerned(state *wanted.State, r *wanted.Rollout, cluster string, on *wanted.Standing) []wanted.Target {
	report, all := on.Report, state.EventualOn(cluster, on)
	current, _ := r.Current.Share(cluster)
	completed, _ := r.Completed.Share(cluster)
	targets := make([]wanted.Target, 0, len(current.Apps))
	for _, app := range current.Apps {
		target := all.Of(app.Name, app.AppSet)
		if reported := report.App(app.Name); reported != nil && !r.GoesBy(reported.AppSet) && state.Rollout(reported.AppSet) != nil {
			// It is moving in, and the other set's rollout may be what keeps it.
			target = state.TargetsBehind(state.Rollout(reported.AppSet), cluster, report.Agent()).Of(app.Name, app.AppSet)
		}
		targets = append(targets, target)
	}
	for _, app := range completed.Apps {
		if target := all.Of(app.Name, r.AppSet); target.Wanted != nil && state.Rollout(target.AppSet) == nil {
			targets = append(targets, target)
		}
	}
	apps := report.Apps()
	for i := range apps {
		if !r.GoesBy(apps[i].AppSet) {
			continue
		}
		if target := all.Of(apps[i].Name, r.AppSet); target.Wanted == nil {
			targets = append(targets, target)
		}
	}
	return targets
}

// closedWindow says which window keeps one of some targets back, if any does.
func closedWindow(targets []wanted.Target) string {
	for _, target := range targets {
		if target.Closure != nil {
			return target.Closure.Reason
		}
	}
	return ""
}

// hasAll reports whether a cluster has applied what the targets want, and has nothing that they would remove.
func hasAll(targets []wanted.Target, report *fleet.Report) bool {
	return !slices.ContainsFunc(targets, func(target wanted.Target) bool {
		reported := report.App(target.Name)
		return target.Wanted == nil || reported == nil || reported.Applied != target.Wanted.Digest.String()
	})
}

// judge gives a member the worst of its apps' verdicts. It reports whether the agent has received all their content.
func judge(member *rollout.Member, targets []wanted.Target, current wanted.Share, report *fleet.Report, ordered orders.Set) (received bool) {
	if report == nil || report.Status == nil {
		member.State, member.Reason = rollout.Reconnecting, "its agent has not reported yet"
		return false
	}
	var held, awaited string
	if len(current.Holds) > 0 {
		held = current.Holds[0].Reason
	}
	received = len(current.Apps) > 0
	for _, target := range targets {
		v := verdict.Under(ordered, target, report.App(target.Name), true)
		received = received && (v.Received && target.Gate == nil || target.Wanted == nil)
		member.Ordered = member.Ordered || v.Order != ""
		switch {
		case v.State == v1alpha1.AppHealthy:
		case v.Failed() && target.Gate == nil && !v.Replaced:
			member.State, member.Reason = rollout.Failed, describe(target, v)
			return received
		case (v.Held || v.Order != "") && held == "":
			held = describe(target, v)
		case awaited == "":
			awaited = describe(target, v)
		}
	}
	switch {
	case held != "":
		member.State, member.Reason = rollout.Held, held
	case awaited != "":
		member.State, member.Reason = rollout.Updating, awaited
	default:
		member.State = rollout.Healthy
	}
	return received
}

func describe(target wanted.Target, v verdict.Verdict) string {
	return fmt.Sprintf("%s: %s", target.Name, cmp.Or(v.Message, strings.ToLower(string(v.State))))
}
