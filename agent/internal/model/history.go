package model

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// chronicle is what this process knows of how an app's history is stored. That goes along with the app's releases, and
// causes a write of its own only for what none would store.
type chronicle struct {
	// apart says that it is stored as that of an app with no record.
	apart bool
	// unsaved says that the latest revision has been in no write, and troubled that a failure of it has.
	unsaved, troubled bool
	// repairs, if set, is ahead of the record's, which must stay as it is while a fight goes on.
	repairs []state.Repair
}

// openHistory takes up the history of an app that has been here before, or begins one with what an earlier version stored.
func (a *App) openHistory() {
	c, h := a.cluster, &a.History
	if former := c.former[a.Name]; former != nil {
		if a.chronicle.apart = true; len(h.Revisions) == 0 {
			*h = *former
		}
		delete(c.former, a.Name)
	}
	if len(h.Revisions) > 0 {
		a.chronicle.troubled = isTroubled(a.head())
		return
	}
	found := func(content *state.Content, outcome v1alpha1.Outcome) {
		h.Revisions = append(h.Revisions, state.Revision{ID: content.ContentID, Digest: content.Digest, Found: true, Project: content.Project, Outcome: outcome})
	}
	if a.Applied != nil {
		found(a.Applied, v1alpha1.OutcomeProgressing)
	}
	if a.Pending != nil && (a.Applied == nil || !a.Pending.Ref().Is(a.Applied.Ref())) {
		found(&a.Pending.Content, v1alpha1.OutcomePending)
	}
}

func (a *App) head() *state.Revision {
	if all := a.History.Revisions; len(all) > 0 {
		return &all[len(all)-1]
	}
	return nil
}

// noteTarget begins a revision for another spec. Whether that has other content is known only once it has been read.
func (a *App) noteTarget() {
	head, next := a.head(), state.Revision{Digest: a.Want, Pin: a.Pin.Order, Removal: a.Removed, Project: a.Policy.Project, Outcome: v1alpha1.OutcomePending}
	switch {
	case a.Removed && (head == nil || head.Removal), !a.Removed && a.Want.IsZero():
		return
	case !a.Removed && head != nil && head.Ref().Digest == a.Want && head.Pin == a.Pin.Order:
		return
	}
	next.Origin, next.Project = a.origin(), cmp.Or(next.Project, cmp.Or(head, &next).Project)
	// One more is kept than is shown, as it may turn out to be no new content.
	kept := a.History.Revisions[max(0, len(a.History.Revisions)-limit.HistoryRevisions):]
	a.History.Revisions, a.chronicle.troubled = append(slices.Clip(kept), next), false
	for _, content := range []*state.Content{a.Applied, a.Latest()} {
		if content != nil {
			a.noteContent(content)
		}
	}
}

// origin returns what has brought the app's new target.
func (a *App) origin() (origin state.Origin) {
	var earlier state.Origin
	for _, revision := range a.History.Revisions {
		if !a.Removed && revision.Pin == "" && revision.Ref().Is(state.ContentRef{ID: a.Pin.To.ID, Digest: a.Want}) {
			earlier = revision.Origin
		}
	}
	if order := a.cluster.OrderOf(v1alpha1.OrderPin, a.Name); order != nil && a.IsPinned() {
		earlier.Cause = "rolled back by " + order.By
		return earlier
	}
	for _, told := range a.cluster.Heard().Origins {
		if _, found := slices.BinarySearch(told.Apps, a.Name); found {
			origin = state.Origin{Commit: told.Commit, Cause: told.Cause, Change: told.Change}
		}
	}
	if head := a.head(); head != nil && head.Pin != "" && (origin.Change == 0 || origin.Change == earlier.Change) {
		origin.Cause = "the rollback was ended"
	}
	return origin
}

// noteContent notes what a spec has turned out to hold. One that brings only another policy is no new revision.
func (a *App) noteContent(content *state.Content) {
	all := a.History.Revisions
	for i := range all {
		if all[i].ID.IsZero() && !all[i].Removal && all[i].Digest == content.Digest {
			all[i].ID, all[i].Project = content.ContentID, content.Project
		}
	}
	if len(all) < 2 {
		return
	}
	// Content that goes to another project is new to that one, which does not see the earlier revisions.
	head, before := all[len(all)-1], &all[len(all)-2]
	if !head.ID.IsZero() && head.ID == before.ID && head.Pin == before.Pin && head.Project == before.Project {
		if before.Respec = head.Digest; before.Respec == before.Digest {
			before.Respec = digest.Digest{}
		}
		a.History.Revisions, a.chronicle.troubled, a.chronicle.unsaved = all[:len(all)-1], isTroubled(before), false
	}
}

// NoteHistory gives new revisions their time. The app may be nil.
func (a *App) NoteHistory(now time.Time) {
	if a == nil {
		return
	}
	for i := len(a.History.Revisions) - 1; i >= 0 && a.History.Revisions[i].At.IsZero() && !a.History.Revisions[i].Found; i-- {
		revision := &a.History.Revisions[i]
		revision.At, a.chronicle.unsaved = now.UTC().Truncate(time.Second), true
	}
}

// noteOutcomes brings up to date those of the latest revision, and of the one that runs while that is on its way.
func (a *App) noteOutcomes() {
	head := a.head()
	if head == nil {
		return
	}
	if a.chronicle.apart && a.Latest() != nil {
		a.chronicle.apart = false
		a.cluster.Store.DropFormer(a.Name)
	}
	running := a.running()
	if running != nil {
		a.judgeRevision(running)
	}
	if failure := a.failure(); failure != "" && !head.Removal {
		head.Outcome, head.Message = v1alpha1.OutcomeFailed, a.historyText(failure)
	}
	// No release is about to store a revision that waits for a person, or that is what the cluster had anyway.
	rests := a.Proposal != nil || running == head || head.Removal
	if rests && a.chronicle.unsaved || isTroubled(head) && !a.chronicle.troubled {
		a.chronicle.unsaved, a.chronicle.troubled = false, isTroubled(head)
		a.saveHistory()
	}
}

func isTroubled(revision *state.Revision) bool {
	return revision.Outcome == v1alpha1.OutcomeFailed || revision.Outcome == v1alpha1.OutcomeDegraded
}

// running returns the revision whose objects the cluster has, or nil.
func (a *App) running() *state.Revision {
	if a.Applied == nil || a.Past.Overwritten || a.Stale {
		return nil
	}
	all := a.History.Revisions
	for i := range slices.Backward(all) {
		settled := i == len(all)-1 && !a.IsBehind() && (a.Progress == nil || a.Progress.Background) && a.Proposal == nil
		wasApplied := all[i].Outcome != v1alpha1.OutcomePending && all[i].Outcome != v1alpha1.OutcomeFailed
		if all[i].Ref().Is(a.Applied.Ref()) && (settled || wasApplied) {
			return &all[i]
		}
	}
	return nil
}

// judgeRevision leaves Healthy and Degraded as they are while the app merely progresses, as when it scales.
func (a *App) judgeRevision(revision *state.Revision) {
	unjudged := revision.Outcome != v1alpha1.OutcomeHealthy && revision.Outcome != v1alpha1.OutcomeDegraded
	switch health := a.Verdict.Health; {
	case health == v1alpha1.HealthDegraded:
		revision.Outcome, revision.Message = v1alpha1.OutcomeDegraded, a.historyText(a.Verdict.Message)
	case health == v1alpha1.HealthHealthy && a.Drifted == "", unjudged && a.Past.Healthy:
		revision.Outcome, revision.Message = v1alpha1.OutcomeHealthy, ""
	case unjudged:
		revision.Outcome, revision.Message = v1alpha1.OutcomeProgressing, ""
	}
}

// failure says why the wanted content does not render or apply, or is "".
func (a *App) failure() string {
	switch {
	case a.Stuck() != "":
		return a.Stuck()
	case a.RenderFailure != "" && !a.FailedEarly && !a.LacksValues():
		return a.RenderFailure
	case a.IsConverging():
		return a.Progress.Failure
	}
	return ""
}

func (a *App) historyText(text string) string {
	if a.IsSensitive() {
		return ""
	}
	return limit.Clip(text, limit.HistoryTextBytes)
}

func (a *App) saveHistory() {
	if a.Latest() != nil {
		a.Unsaved = true
		return
	}
	a.chronicle.apart = true
	a.cluster.Store.PutFormer(a.Name, &a.History)
}

// closeHistory keeps the history of an app that has been removed, in place of the oldest such if there are too many.
func (a *App) closeHistory(now time.Time) {
	c, head := a.cluster, a.head()
	if head == nil {
		return
	}
	if !head.Removal {
		a.History.Revisions = append(a.History.Revisions, state.Revision{Removal: true, Project: head.Project})
	}
	a.NoteHistory(now)
	a.History.Repairs = a.Repairs()
	a.head().Outcome, c.former[a.Name] = v1alpha1.OutcomeRemoved, new(a.History)
	c.Store.PutFormer(a.Name, &a.History)
	if len(c.former) <= limit.HistoryRemovedApps {
		return
	}
	names := slices.SortedFunc(maps.Keys(c.former), func(x, y string) int {
		return cmp.Or(c.former[y].Ended().Compare(c.former[x].Ended()), cmp.Compare(x, y))
	})
	for _, name := range names[limit.HistoryRemovedApps:] {
		delete(c.former, name)
		c.Store.DropFormer(name)
	}
}

// HistoryOf returns that of an app which the cluster has or has had, or nil. The caller must not change it.
func (c *Cluster) HistoryOf(name string) *state.History {
	if a := c.Apps[name]; a != nil {
		return &state.History{Revisions: a.History.Revisions, Repairs: a.Repairs()}
	}
	return c.former[name]
}
