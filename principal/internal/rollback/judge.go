package rollback

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/internal/ops/wake"
	"github.com/hubward/hubward/internal/render"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/fleet"
	"github.com/hubward/hubward/principal/internal/orders"
	"github.com/hubward/hubward/principal/internal/wanted"
)

const retryAfter = 5 * time.Second

// Judge decides what ends each pin, and writes that into the record. Only the leader runs it.
type Judge struct {
	*Past
	Differ Differ
	Feed   *wanted.Feed
	Roster *fleet.Roster
	// Noted is told of the pins that it has ended itself.
	Noted func([]*orders.Note)
}

// Run returns when ctx ends. It has two loops, so that a repo that does not answer delays no other pin's end.
func (j *Judge) Run(ctx context.Context) {
	var loops sync.WaitGroup
	defer loops.Wait()
	for _, round := range []func(context.Context, *wanted.State, *orders.Order) error{(&learner{Judge: j}).learn, j.judge} {
		changed := wake.NewKeys()
		j.Feed.Changes.Subscribe(ctx, changed)
		j.Roster.Orders.Changes.Subscribe(ctx, changed)
		changed.Raise()
		loops.Go(func() {
			wake.Retrying(ctx, changed.Signal, retryAfter, func(ctx context.Context) (failures error) {
				changed.Drain()
				state := j.Feed.Current()
				for _, order := range j.Roster.Orders.Book().All(time.Now()) {
					if order.Kind == v1alpha1.OrderPin && state.Evaluated() {
						failures = errors.Join(failures, round(ctx, state, order))
					}
				}
				return failures
			}, func(err error) { j.Log.WithError(err).Debug("Cannot tell yet what ends a pin") })
		})
	}
}

// revisions are changes to what is known of one order, by cluster.
type revisions map[string]func(*orders.Pinning, *orders.Cover)

func (j *Judge) write(ctx context.Context, order *orders.Order, all revisions) error {
	if len(all) == 0 {
		return nil
	}
	return j.Roster.Orders.Edit(ctx, func(record *orders.Record) error {
		for cluster, revise := range all {
			record.Revise(order.ID, cluster, *order.Clusters[cluster].Pin, revise)
		}
		return nil
	})
}

func wantedOn(state *wanted.State, cluster, app string) *evaluate.App {
	if listed := state.Cluster(cluster); listed != nil {
		return wanted.Share{Apps: listed.Apps}.App(app)
	}
	return nil
}

// judge goes by what git wants, and not by what is released. The verdict then waits for its wave or its window with the
// content, and the earlier content that a gate may serve meanwhile ends nothing.
func (j *Judge) judge(ctx context.Context, state *wanted.State, order *orders.Order) (failures error) {
	type question struct {
		content, mark digest.Digest
		awaits        string
	}
	answers, revised := map[question]bool{}, revisions{}
	var gone []string
	for cluster, cover := range order.Clusters {
		app, terms := wantedOn(state, cluster, order.App), cover.Terms
		if app == nil && (!cover.Pin.From.IsZero() || cover.Pin.LacksFrom()) {
			gone = append(gone, cluster)
		}
		aborted := isAborted(state, cluster, app)
		if app == nil || isJudged(terms, app.Digest, aborted) {
			continue
		}
		content := contentOf(app, state.Result.Bundles)
		verdict, err := verdictOn(cover, content.ID, func() (changes bool, err error) {
			asked := question{content.ID, terms.Mark, terms.Awaits}
			changes, known := answers[asked]
			if !known {
				changes, err = j.Differ.Changes(ctx, content.packed(), render.Difference{Inputs: order.Awaited[terms.Awaits], Mark: terms.Mark})
			}
			if err == nil {
				answers[asked] = changes
			}
			return changes, err
		})
		if verdict == orders.Mends && aborted {
			verdict = orders.Aborted
		}
		if failures = errors.Join(failures, err); terms.Judged != app.Digest || terms.Verdict != verdict {
			revised[cluster] = func(_ *orders.Pinning, cover *orders.Cover) {
				cover.Terms.Judged, cover.Terms.Verdict = app.Digest, verdict
			}
		}
	}
	removed, waits := j.removedOn(state, gone, order.App)
	return errors.Join(failures, waits, j.write(ctx, order, revised), j.endWithApp(ctx, state, order, removed))
}

// isAborted reports whether what git wants of an app, which may be nil, is a change that an abort keeps from a cluster.
func isAborted(state *wanted.State, cluster string, app *evaluate.App) bool {
	if app == nil {
		return false
	}
	r := state.Rollout(app.AppSet)
	return r != nil && r.Progress.Phase == v1alpha1.RolloutAborted && r.Alters(cluster, app.Name)
}

// isJudged reports whether a pin's verdict still stands for the spec that git wants.
func isJudged(terms orders.Terms, spec digest.Digest, aborted bool) bool {
	switch {
	case terms.Judged != spec:
		return false
	case terms.Verdict == orders.Mends, terms.Verdict == orders.Aborted:
		return aborted == (terms.Verdict == orders.Aborted)
	}
	return terms.Verdict != orders.Undecided || terms.Awaits == ""
}

// verdictOn says what a content means for a pin. Changes reports whether it changes one of the pin's inputs.
func verdictOn(cover orders.Cover, content digest.Digest, changes func() (bool, error)) (orders.Verdict, error) {
	switch pin := cover.Pin; {
	case pin.From.IsZero() && !pin.LacksFrom(), content == pin.Content:
		return orders.Mends, nil
	case content == pin.From:
		return orders.Unchanged, nil
	case cover.Terms.Awaits == "", pin.LacksFrom():
		return orders.Undecided, nil
	}
	switch mends, err := changes(); {
	case err != nil:
		return orders.Undecided, err
	case mends:
		return orders.Mends, nil
	}
	return orders.Unrelated, nil
}

// errRemovalWaits has the judge look again, since no signal tells it of a forced sync.
var errRemovalWaits = errors.New("the removal of a pinned app waits for a window or a wave")

// removedOn returns those of some clusters on which an app's removal has passed all its gates.
func (j *Judge) removedOn(state *wanted.State, clusters []string, app string) (removed []string, waits error) {
	for _, cluster := range clusters {
		report := j.Roster.Get(cluster)
		reported := report.App(app)
		if reported == nil || state.Cluster(cluster) == nil {
			continue
		}
		switch target := state.TargetsOn(cluster, wanted.StandingOf(j.Roster, cluster, report)).Of(app, reported.AppSet); {
		case target.Wanted == nil && target.Gate == nil:
			removed = append(removed, cluster)
		case target.Awaits() != "":
			waits = errRemovalWaits
		}
	}
	return removed, waits
}

// endWithApp ends a pin where git has removed the app, since no content is left to tell the agent so.
func (j *Judge) endWithApp(ctx context.Context, state *wanted.State, order *orders.Order, clusters []string) error {
	if len(clusters) == 0 {
		return nil
	}
	note := &orders.Note{Cause: orders.Removed, Order: order.Order, Clusters: clusters}
	for _, cluster := range clusters {
		if project := order.Clusters[cluster].Project; project != "" {
			note.Projects = append(note.Projects, project)
		}
	}
	err := j.Roster.Orders.Edit(ctx, func(record *orders.Record) error {
		record.End(order.ID, clusters)
		// The agent then waits for the snapshot that removes the app.
		record.Sequence = max(record.Sequence, state.Release.Sequence)
		return nil
	})
	if err != nil {
		return fmt.Errorf("ending the pin of a removed app: %w", err)
	}
	j.Noted([]*orders.Note{note})
	return nil
}
