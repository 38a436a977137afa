package waves

import (
	"cmp"
	"slices"
	"time"

	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/internal/evaluate/rollout"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/fleet"
	"github.com/hubward/hubward/principal/internal/orders"
	"github.com/hubward/hubward/principal/internal/verdict"
	"github.com/hubward/hubward/principal/internal/wanted"
)

var returned = rollout.Return{Back: true, Healthy: true}

// judgeReturn says how a cluster stands with what an abort has sent it: as the worst of its apps.
func judgeReturn(state *wanted.State, r *wanted.Rollout, cluster string, roster *fleet.Roster, now time.Time) rollout.Return {
	report := roster.Get(cluster)
	completed, known := r.Completed.Share(cluster)
	switch {
	case !known || r.Completed.Altered:
		return rollout.Return{Reason: "it keeps what it has, since the hub cannot make the earlier content"}
	case roster.Connection(cluster) != v1alpha1.ConnectionConnected:
		return rollout.Return{Reason: "it is offline", Moving: roster.Reconnecting(cluster, now)}
	case !report.KnowsItsApps() || report.Status.Hub != state.Release.Hub || report.Status.Sequence < r.Progress.AbortedIn:
		// It may report the earlier content only because the change has yet to arrive.
		return rollout.Return{Reason: "its agent has not reported since the abort", Moving: true}
	}

	worst, targets := returned, state.TargetsOn(cluster, wanted.StandingOf(roster, cluster, report))
	weigh := func(name string, earlier *evaluate.App) {
		if its := returnOf(targets.Of(name, r.AppSet), earlier, report, roster.Orders.Book().On(cluster, now)); rank(its) > rank(worst) {
			worst = its
			worst.Reason = name + ": " + its.Reason
		}
	}
	for _, app := range completed.Apps {
		weigh(app.Name, app)
	}
	current, _ := r.Current.Share(cluster)
	apps := report.Apps()
	for i := range apps {
		if name := apps[i].Name; completed.App(name) == nil && (r.GoesBy(apps[i].AppSet) || current.App(name) != nil) {
			weigh(name, nil)
		}
	}
	return worst
}

// rank is higher for what is further from back and healthy.
func rank(r rollout.Return) int {
	steps := []bool{!r.Back && !r.Moving, !r.Back, !r.Healthy && !r.Moving, !r.Healthy, true}
	return len(steps) - slices.Index(steps, true)
}

// returnOf judges one app. Earlier is what the content that last completed had of it, if anything.
func returnOf(target wanted.Target, earlier *evaluate.App, report *fleet.Report, ordered orders.Set) rollout.Return {
	reported := report.App(target.Name)
	v := verdict.Under(ordered, target, reported, true)
	switch {
	case earlier == nil && reported.Applied == "" && reported.Objects == 0:
		return returned
	case v.Order != "":
		// Nothing moves it but a person.
		back := earlier != nil && v.Applied() && earlier.Digest.Is(reported.Applied)
		if back && v.Released == v1alpha1.AppHealthy {
			return returned
		}
		return rollout.Return{Back: back, Reason: v.Message}
	case awaitsDeletion(report, target.Name):
		return rollout.Return{Reason: "a deletion awaits approval"}
	case earlier == nil && v.State == v1alpha1.AppRemoving:
		return rollout.Return{Reason: "it is being removed: " + v.Message, Moving: true}
	case earlier == nil && target.Wanted != nil && target.Gate == nil:
		// It has gone on to an AppSet that the abort does not concern.
		return returned
	case earlier == nil && !v.Held:
		return rollout.Return{Reason: "it came with the aborted change, and stays since the hub cannot tell that all of it is new; revert the commit"}
	case earlier == nil || target.Released == nil:
		return rollout.Return{Reason: "it is held as it is: " + target.Gate.Reason}
	case v.Released == v1alpha1.AppHealthy:
		return returned
	}
	moving := v.Released == v1alpha1.AppPending || v.Released == v1alpha1.AppWaiting || v.Released == v1alpha1.AppProgressing
	return rollout.Return{Back: v.Applied(), Moving: moving, Reason: cmp.Or(v.Message, "it is being applied")}
}

func awaitsDeletion(report *fleet.Report, app string) bool {
	return slices.ContainsFunc(report.Status.Plans, func(plan v1alpha1.Plan) bool {
		return plan.Action == v1alpha1.PlanDelete && slices.Contains(plan.Apps, app)
	})
}
