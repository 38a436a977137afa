package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hubward/hubward/agent/internal/hooks"
	"github.com/hubward/hubward/agent/internal/model"
	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/render"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// namedObjects is how many objects a note names.
const namedObjects = 5

// ForeseeResume says what the agent would do for an app if no suspension kept it, with the content that it has rendered.
func ForeseeResume(c *model.Cluster, a *model.App) *Forecast {
	var f *Forecast
	switch {
	case isLeftToArgo(a):
		return &Forecast{notes: []string{a.Public(a.StandoffMessage())}}
	case a.Latest() == nil:
		f = new(Forecast)
	case a.Removed:
		f = foreseeRemoval(c, a)
	case a.IsConverging() && a.Proposal == nil:
		release := *a.Pending
		release.Repair = release.Repair || a.OwesRepair()
		f = Foresee(c, a, &release, unfinishedHooks(release.Run, release.Hooks, phasesOf(&release)...))
	default:
		f = foreseeRepairs(c, a)
	}
	f.notes = slices.Concat(publicTexts(a, slices.Concat(contentNotes(c, a), f.driftNotes(a), successorNotes(c, a))), f.notes)
	return f
}

func foreseeRemoval(c *model.Cluster, a *model.App) *Forecast {
	var due []state.Hook
	if a.HasDeleteHooks() {
		run := a.Departure.Run
		if run == nil {
			run = new(state.Run)
		}
		due = unfinishedHooks(run, a.Applied.Hooks, render.PreDelete, render.PostDelete)
	}
	return Foresee(c, a, &state.Release{Content: state.Content{Policy: a.DeletionPolicy()}}, due)
}

// foreseeRepairs is for an app that stays at what it has applied.
func foreseeRepairs(c *model.Cluster, a *model.App) *Forecast {
	release := &state.Release{Content: *a.Latest(), Repair: a.OwesRepair()}
	for _, entry := range a.Inventory.Sorted() {
		if entry.IsApplied() {
			release.Objects = append(release.Objects, entry.Object)
		}
	}
	f := Foresee(c, a, release, nil)
	f.prospects = slices.DeleteFunc(f.prospects, func(p prospect) bool {
		if p.Action == v1alpha1.ChangeDelete {
			return !a.MayPrune()
		}
		entry := a.Inventory[p.wanted.Key()]
		return !a.MayRepair(entry) || a.Supersedes(entry)
	})
	return f
}

func phasesOf(release *state.Release) []render.Phase {
	moments := release.Moments()
	return []render.Phase{moments.Before, moments.Among, moments.After}
}

// unfinishedHooks returns the hooks of some phases that a run, which may be nil, has yet to make.
func unfinishedHooks(run *state.Run, all []state.Hook, phases ...render.Phase) (due []state.Hook) {
	if run == nil {
		return nil
	}
	for _, name := range phases {
		for _, e := range (hooks.Phase{Name: name, Run: run, Hooks: all}).Executions() {
			if !e.Step.Started && !e.Step.Done {
				due = append(due, e.Hook)
			}
		}
	}
	return due
}

// contentNotes says what keeps an app from its newest content even then.
func contentNotes(c *model.Cluster, a *model.App) (notes []string) {
	switch {
	case c.Snapshot == nil:
		notes = append(notes, "the agent has had no word of git since it started, so it goes by the content that it has")
	case a.RemovalWaits():
		notes = append(notes, "the app is no longer in git; it is manual, so its removal waits for hubward approve")
	case a.Removed:
		notes = append(notes, "the app is no longer in git")
	case a.Hold != "":
		notes = append(notes, "the hub holds the app, so it goes by the content that it has: "+a.Hold)
	case a.RenderFailure != "":
		notes = append(notes, "its newest content does not render, so it goes by the content that it has: "+a.RenderFailure)
	case a.Proposal != nil:
		notes = append(notes, "its new content still waits for hubward sync or hubward approve")
	}
	for _, plan := range c.Pruning.Plans {
		if slices.Contains(plan.Apps, a.Name) {
			notes = append(notes, "some of its deletions still wait for approval; see hubward approve")
			break
		}
	}
	return notes
}

// driftNotes names what others have changed, and the forecast leaves as it is.
func (f *Forecast) driftNotes(a *model.App) (notes []string) {
	written := map[manifest.Key]bool{}
	for i := range f.prospects {
		written[f.prospects[i].wanted.Key()] = true
	}
	var stay, wait []string
	for _, entry := range a.Inventory.Sorted() {
		switch {
		case written[entry.Key()] || !a.Drifts[entry.Key()].IsShown():
		case !a.Latest().SelfHeal:
			stay = append(stay, entry.String())
		case a.Supersedes(entry):
			wait = append(wait, entry.String())
		}
	}
	if stay != nil {
		notes = append(notes, "selfHeal is off, so these stay as they were changed by hand: "+listed(stay))
	}
	if wait != nil {
		notes = append(notes, "these stay as they were changed by hand until newer content is applied: "+listed(wait))
	}
	return notes
}

// successorNotes names the objects that other apps have been waiting for.
func successorNotes(c *model.Cluster, a *model.App) (notes []string) {
	for _, entry := range a.Inventory.Sorted() {
		claims := c.Claims.On(entry.Key())
		if entry.Manifest == nil || len(claims) == 0 || claims[0].App == a.Name || len(notes) == namedObjects {
			continue
		}
		if a.Removed || entry.Dropped || claims[0].Hash != entry.Hash {
			notes = append(notes, fmt.Sprintf("%s passes to app %s, which applies its own content", entry.Ref, claims[0].App))
		}
	}
	return notes
}

func listed(names []string) string {
	text := strings.Join(names[:min(len(names), namedObjects)], ", ")
	if len(names) > namedObjects {
		text += fmt.Sprintf(" and %d more", len(names)-namedObjects)
	}
	return text
}

// WithinBudget takes the diffs out of the effects that no longer fit an answer.
func WithinBudget(effects []v1alpha1.Effect) []v1alpha1.Effect {
	room := limit.ResumeDiffBytes
	for _, effect := range effects {
		for i := range effect.Changes {
			change := &effect.Changes[i]
			if room -= len(change.Diff); room < 0 && change.Diff != "" {
				change.Diff, change.Withheld = "", "the diffs of one cluster are over their limit; suspend and resume fewer apps at once to see them"
			}
		}
	}
	return effects
}
