// Package report says how an agent's model stands: in a status, and in the list of an app's objects.
package report

import (
	"cmp"
	"maps"
	"slices"

	"github.com/hubward/hubward/agent/internal/model"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// shortMessageBytes is what is left of a message once a status has used up limit.StatusTextBytes.
const shortMessageBytes = 120

const unlistedMessage = "this cluster is not in the cluster map of the control repo, so it has no apps; nothing is deleted without approval"

// Status returns all that the agent has to report. StoreErr is why its state cannot be written, if so.
func Status(c *model.Cluster, storeErr error) *event.Status {
	status := &event.Status{Apps: make([]v1alpha1.AppStatus, 0, len(c.Apps)), Plans: slices.Clone(c.Pruning.Plans), Keyring: c.Keyring}
	if c.Snapshot != nil {
		status.Hub, status.Sequence, status.Commit = c.Snapshot.Hub, c.Snapshot.Sequence, c.Snapshot.Commit
		if c.Snapshot.Unlisted {
			status.Message = unlistedMessage
		}
	} else {
		status.Seen = &event.Position{Hub: c.Position.Hub, Sequence: c.Position.Sequence, Commit: c.Position.Commit}
	}
	status.Orders = c.Obeyed()
	if storeErr != nil {
		status.Message = limit.Clip(storeErr.Error(), limit.MessageBytes)
	}

	budget := limit.StatusTextBytes
	for _, name := range slices.Sorted(maps.Keys(c.Apps)) {
		a := c.Apps[name]
		status.Apps = append(status.Apps, clipped(appStatus(c, a), &budget))
		status.Plans = append(status.Plans, a.Plans()...)
	}
	for _, object := range c.Unwanted() {
		status.Retained = append(status.Retained, cmp.Or(object.Public, object.Of(object.App)))
	}
	status.RetainedCount = len(status.Retained)
	status.Retained = status.Retained[:min(status.RetainedCount, limit.RetainedObjects)]

	room := limit.PlanObjects
	for i := range status.Plans {
		plan := &status.Plans[i]
		plan.Objects = plan.Objects[:min(len(plan.Objects), room)]
		*plan = publicPlan(c, *plan)
		room -= len(plan.Objects)
	}
	return status
}

func appStatus(c *model.Cluster, a *model.App) v1alpha1.AppStatus {
	status := v1alpha1.AppStatus{
		Name: a.Name, AppSet: a.Policy.AppSet, Project: a.Policy.Project, Ephemeral: a.DeletionPolicy().Ephemeral,
		Received: a.Want.String(), Health: a.Verdict.Health, HealthMessage: a.Verdict.Message, Objects: a.Count, SyncToken: a.SyncToken,
	}
	status.Sync, status.Message = syncState(c, a)
	noteSuspension(c, a, &status)
	notePin(c, a, &status)
	switch {
	case isLeftToArgo(a):
		status.HeldFor = v1alpha1.HeldForArgoCD
	case status.Sync == v1alpha1.SyncHeld && a.LacksValues():
		status.HeldFor = v1alpha1.HeldForValues
	case status.Sync != v1alpha1.SyncHeld && a.Window:
		status.HeldFor = v1alpha1.HeldForWindow
	}
	if latest := a.Latest(); latest != nil {
		status.Warnings = slices.Concat(a.Conflicts, a.ValuesWarnings(), latest.Helm.Warnings, latest.Warnings)
		if a.Want.IsZero() && !a.Removed {
			status.Received = latest.Digest.String()
		}
	}
	if a.Removal.Note != "" && a.Removal.Note != status.Message {
		status.Warnings = slices.Insert(status.Warnings, 0, a.Removal.Note)
	}
	if p := a.Progress; p != nil && p.Failure != "" && p.SyncFailTrouble != "" {
		status.Warnings = slices.Insert(status.Warnings, 0, p.SyncFailTrouble)
	}
	if a.Applied != nil {
		status.Applied = a.Applied.Digest.String()
		if a.Applied.Project != status.Project {
			status.AppliedProject = a.Applied.Project
		}
	}
	if !c.Store.Durable(a.Completion) {
		// A crash now would take the cluster back to the content before, so the new one is not reported yet.
		status.Applied, status.Health, status.HealthMessage = a.AppliedBefore.String(), v1alpha1.HealthUnknown, ""
	}
	if a.IsSensitive() {
		return publicStatus(a, status)
	}
	return status
}

// isLeftToArgo is false while what keeps the app from being taken over is no longer Argo CD, which the status then tells.
func isLeftToArgo(a *model.App) bool { return a.Standoff != nil && !a.Removed && !a.Argo.HasLetGo }

func syncState(c *model.Cluster, a *model.App) (v1alpha1.SyncState, string) {
	p := a.Progress
	switch {
	case a.Removed:
		return v1alpha1.SyncRemoving, cmp.Or(a.Removal.Failure, a.Removal.Note)
	case isLeftToArgo(a):
		return v1alpha1.SyncHeld, a.StandoffMessage()
	case a.IsHeld():
		return v1alpha1.SyncHeld, a.Hold
	case a.Stuck() != "":
		return v1alpha1.SyncFailed, a.Stuck()
	case a.RenderFailure != "" && a.FailedEarly:
		return v1alpha1.SyncWaiting, cmp.Or(c.AwaitedDependency(a.Policy), "trying again") + "; so far it does not render: " + a.RenderFailure
	case a.LacksValues():
		return v1alpha1.SyncHeld, a.RenderFailure
	case a.RenderFailure != "":
		return v1alpha1.SyncFailed, a.RenderFailure
	case a.HasNewValues():
		return v1alpha1.SyncPending, "its values on the cluster have changed"
	case a.IsBehind(), a.HasUnseenValues():
		return v1alpha1.SyncPending, ""
	case a.Proposal != nil && a.Proposal.Result.DiffersFromHelm():
		return v1alpha1.SyncManual, "taking over Helm's release waits for hubward approve of plan " + a.Proposal.Plan.ID + ": " + a.Proposal.Plan.Reasons[1]
	case a.Proposal != nil:
		return v1alpha1.SyncManual, "new content waits for hubward sync, or for hubward approve of plan " + a.Proposal.Plan.ID
	case p != nil && p.Failure != "":
		return v1alpha1.SyncFailed, p.Failure
	case p != nil && p.Waiting != "":
		return v1alpha1.SyncWaiting, p.Waiting
	case p == nil && a.Removal.Due && c.Pruning.Deferred:
		return v1alpha1.SyncPending, "pruning waits until the apps that are being rendered have said what they want"
	case p != nil && !p.Background, a.Removal.Due, !c.Store.Durable(a.Completion):
		return v1alpha1.SyncPending, ""
	case a.Removal.Failure != "":
		return v1alpha1.SyncFailed, a.Removal.Failure
	case a.Removal.Emptied:
		return v1alpha1.SyncWaiting, "it renders no objects; " + a.Removal.Note
	case a.Drifted != "":
		return v1alpha1.SyncDrifted, a.Drifted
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
