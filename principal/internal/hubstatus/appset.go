package hubstatus

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/summary"
	"github.com/hubward/hubward/principal/internal/waves"
)

func (w *writer) writeAppSets(ctx context.Context) {
	view := w.view()
	if w.reviewAppSets = false; !view.State.Evaluated() {
		return
	}
	statuses := w.appSetStatuses(view, time.Now())
	for name, status := range statuses {
		if w.failed(ctx, w.writeAppSet(ctx, name, *status), "AppSetState", name) {
			w.reviewAppSets = true
		}
	}
	// While a file cannot be parsed, a set that seems gone may be in it.
	if slices.ContainsFunc(view.State.Result.Holds, func(hold event.Hold) bool { return hold.Covers("", "") }) {
		return
	}
	for _, record := range w.Caches.AppSetStates.List() {
		if statuses[record.Name] == nil {
			err := w.write(ctx, func() error { return w.Hub.AppSetStates.Delete(ctx, record.Name, metav1.DeleteOptions{}) })
			w.reviewAppSets = w.failed(ctx, err, "AppSetState", record.Name) || w.reviewAppSets
		}
	}
}

func (w *writer) appSetStatuses(view summary.Fleet, now time.Time) map[string]*v1alpha1.AppSetStatus {
	statuses := map[string]*v1alpha1.AppSetStatus{}
	for name := range view.State.Result.AppSets {
		statuses[name] = new(v1alpha1.AppSetStatus)
	}
	for _, rollout := range view.State.Rollouts {
		status := waves.Status(view.State, rollout, w.Roster, now)
		// It lasts a moment, and is not worth two writes.
		status.Due = false
		statuses[rollout.AppSet] = &v1alpha1.AppSetStatus{Rollout: status}
	}
	for _, problem := range view.State.Result.Problems {
		if status := statuses[problem.AppSet]; status != nil && len(status.Problems) < listedFailures {
			problem.Message = limit.Clip(problem.Message, limit.MessageBytes)
			if status.Problems = append(status.Problems, problem); problem.Severity == v1alpha1.SeverityError {
				status.Message = cmp.Or(status.Message, problem.Error())
			}
		}
	}

	lastCounted := map[string]string{}
	for _, name := range view.Names() {
		w.reviewAppSets = w.reviewAppSets || w.Roster.Reconnecting(name, now)
		cluster := view.Cluster(name, nil)
		for i := range cluster.All {
			app := &cluster.All[i]
			status := statuses[app.AppSet]
			if status == nil {
				continue
			}
			if app.Verdict.Count(&status.Apps); lastCounted[app.AppSet] != name {
				lastCounted[app.AppSet] = name
				status.Clusters++
			}
			if status.Message == "" && app.Verdict.NeedsAttention() {
				status.Message = fmt.Sprintf("%s on %s: %s", app.Name, name, app.Verdict.Message)
			}
		}
	}
	for _, status := range statuses {
		if status.Rollout != nil {
			status.Message = cmp.Or(status.Message, status.Rollout.Message)
		}
		status.Message = limit.Clip(cmp.Or(view.State.Outage(), status.Message), limit.MessageBytes)
	}
	return statuses
}

func (w *writer) writeAppSet(ctx context.Context, name string, status v1alpha1.AppSetStatus) error {
	record, recorded := w.Caches.AppSetStates.Get(name)
	if recorded && equality.Semantic.DeepEqual(record.Status, status) {
		return nil
	}
	return w.write(ctx, func() (err error) {
		if !recorded {
			record = &v1alpha1.AppSetState{ObjectMeta: metav1.ObjectMeta{Name: name}}
			if record, err = w.Hub.AppSetStates.Create(ctx, record, metav1.CreateOptions{FieldManager: fieldManager}); err != nil {
				return err
			}
		}
		w.failed(ctx, w.writeEvents(ctx, record, status.Rollout), "Event", name)
		next := record.DeepCopy()
		next.Status = status
		_, err = w.Hub.AppSetStates.UpdateStatus(ctx, next, metav1.UpdateOptions{FieldManager: fieldManager})
		return err
	})
}
