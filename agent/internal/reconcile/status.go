package reconcile

import (
	"cmp"
	"maps"
	"slices"

	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// shortMessageBytes is what is left of a message once a status has used up limit.StatusTextBytes.
const shortMessageBytes = 120

func (s *session) status() *event.Status {
	s.mu.Lock()
	defer s.mu.Unlock()
	status := &event.Status{Apps: make([]v1alpha1.AppStatus, 0, len(s.apps)), Plans: slices.Clone(s.pruner.plans)}
	if s.snapshot != nil {
		status.Hub, status.Sequence, status.Commit = s.snapshot.Hub, s.snapshot.Sequence, s.snapshot.Commit
		if s.snapshot.Unlisted {
			status.Message = unlistedMessage
		}
	}
	if err := s.store.Err(); err != nil {
		status.Message = limit.Clip(err.Error(), limit.MessageBytes)
	}

	budget := limit.StatusTextBytes
	for _, name := range slices.Sorted(maps.Keys(s.apps)) {
		a := s.apps[name]
		status.Apps = append(status.Apps, clipped(s.appStatus(a), &budget))
		if a.proposal != nil {
			status.Plans = append(status.Plans, a.proposal.plan)
		}
		for _, object := range a.pruning.retained {
			if entry := a.Inventory[object.Key()]; entry != nil && entry.Leaving != nil {
				status.Retained = append(status.Retained, object.Of(name))
			}
		}
	}
	for _, key := range slices.SortedFunc(maps.Keys(s.retained), manifest.Key.Compare) {
		status.Retained = append(status.Retained, s.retained[key].Of(s.retained[key].App))
	}
	status.RetainedCount = len(status.Retained)
	status.Retained = status.Retained[:min(status.RetainedCount, limit.RetainedObjects)]

	room := limit.PlanObjects
	for i := range status.Plans {
		plan := &status.Plans[i]
		plan.Objects = plan.Objects[:min(len(plan.Objects), room)]
		room -= len(plan.Objects)
	}
	return status
}

func (s *session) appStatus(a *app) v1alpha1.AppStatus {
	status := v1alpha1.AppStatus{
		Name: a.name, AppSet: a.policy.AppSet, Project: a.policy.Project, Ephemeral: a.DeletionPolicy().Ephemeral,
		Received: a.want.String(), Health: a.verdict.Health, HealthMessage: a.verdict.Message, Objects: a.count, SyncToken: a.SyncToken,
	}
	status.Sync, status.Message = s.syncState(a)
	if latest := a.Latest(); latest != nil {
		status.Warnings = slices.Concat(a.conflicts, latest.Warnings)
		if a.want.IsZero() && !a.removed {
			status.Received = latest.Digest.String()
		}
	}
	if a.pruning.note != "" && a.pruning.note != status.Message {
		status.Warnings = slices.Insert(status.Warnings, 0, a.pruning.note)
	}
	if p := a.progress; p != nil && p.failure != "" && p.syncFailTrouble != nil {
		status.Warnings = slices.Insert(status.Warnings, 0, p.syncFailTrouble.Error())
	}
	if a.Applied != nil {
		status.Applied = a.Applied.Digest.String()
	}
	if !s.store.Durable(a.completion) {
		// A crash now would take the cluster back to the content before, so the new one is not reported yet.
		status.Applied, status.Health, status.HealthMessage = a.appliedBefore.String(), v1alpha1.HealthUnknown, ""
	}
	return status
}

func (s *session) syncState(a *app) (v1alpha1.SyncState, string) {
	p := a.progress
	switch {
	case a.removed:
		return v1alpha1.SyncRemoving, cmp.Or(a.pruning.failure, a.pruning.note)
	case a.hold != "":
		return v1alpha1.SyncHeld, a.hold
	case a.renderFailure != "" && a.failedEarly:
		return v1alpha1.SyncWaiting, cmp.Or(s.awaitedDependency(a.policy), "trying again") + "; so far it does not render: " + a.renderFailure
	case a.renderFailure != "":
		return v1alpha1.SyncFailed, a.renderFailure
	case a.isBehind():
		return v1alpha1.SyncPending, ""
	case a.proposal != nil:
		return v1alpha1.SyncManual, "new content waits for hubward sync, or for hubward approve of plan " + a.proposal.plan.ID
	case p != nil && p.failure != "":
		return v1alpha1.SyncFailed, p.failure
	case p != nil && p.waiting != "":
		return v1alpha1.SyncWaiting, p.waiting
	case p != nil && !p.background, a.pruning.due, !s.store.Durable(a.completion):
		return v1alpha1.SyncPending, ""
	case a.pruning.failure != "":
		return v1alpha1.SyncFailed, a.pruning.failure
	case a.pruning.emptied:
		return v1alpha1.SyncWaiting, "it renders no objects; " + a.pruning.note
	case a.drifted != "":
		return v1alpha1.SyncDrifted, a.drifted
	}
	return v1alpha1.SyncApplied, ""
}

// clipped bounds an app's texts, and takes them from the budget of the whole status.
func clipped(status v1alpha1.AppStatus, budget *int) v1alpha1.AppStatus {
	size, warnings := limit.MessageBytes, limit.WarningsPerApp
	if *budget <= 0 {
		size, warnings = shortMessageBytes, 0
	}
	clip := func(text string) string {
		text = limit.Clip(text, size)
		*budget -= len(text)
		return text
	}
	status.Message, status.HealthMessage = clip(status.Message), clip(status.HealthMessage)
	status.Warnings = status.Warnings[:min(len(status.Warnings), warnings)]
	for i := range status.Warnings {
		status.Warnings[i] = clip(status.Warnings[i])
	}
	return status
}
