package rollback

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/data/treediff"
	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/ops/wake"
	"github.com/hubward/hubward/internal/render"
	"github.com/hubward/hubward/internal/render/worker"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/orders"
	"github.com/hubward/hubward/principal/internal/wanted"
)

const longestRetry = 10 * time.Minute

var errLater = errors.New("a pin's contents could not be made at the last try")

// learner works out the inputs in which each pin's two contents differ.
type learner struct {
	*Judge
	// failed is by order, for one release. A new one may mean that the repo is back.
	failed   map[string]*failure
	sequence uint64
}

type failure struct {
	backoff *wake.Backoff
	again   time.Time
}

func (l *learner) learn(ctx context.Context, state *wanted.State, order *orders.Order) error {
	clusters := slices.DeleteFunc(order.Names(), func(cluster string) bool {
		cover := order.Clusters[cluster]
		return cover.Terms.Awaits != "" || cover.Terms.Lost || cover.Pin.Content.IsZero() || cover.Pin.From.IsZero()
	})
	unnamed := slices.DeleteFunc(order.Names(), func(cluster string) bool {
		cover := order.Clusters[cluster]
		return !cover.Pin.LacksFrom() || cover.Terms.Lost
	})
	if l.sequence != state.Release.Sequence {
		l.failed, l.sequence = map[string]*failure{}, state.Release.Sequence
	}
	if len(clusters)+len(unnamed) == 0 {
		return nil
	} else if last := l.failed[order.ID]; last != nil && time.Now().Before(last.again) {
		return errLater
	}

	good := l.find(ctx, state, order, clusters, func(cover orders.Cover) sought {
		return sought{cover.Pin.Content, changeOf(cover.Revision), cover.Terms.AppSet}
	})
	bad := l.find(ctx, state, order, clusters, func(cover orders.Cover) sought {
		return sought{cover.Pin.From, cover.Terms.FromChange, cover.Terms.AppSet}
	})
	revised, failures := l.compare(ctx, order, good, bad)
	if failures = errors.Join(failures, l.name(ctx, order, unnamed, revised)); failures != nil {
		last := cmp.Or(l.failed[order.ID], &failure{backoff: wake.NewBackoff(2*retryAfter, longestRetry)})
		last.again, l.failed[order.ID] = time.Now().Add(last.backoff.Next()), last
	}
	return errors.Join(failures, l.write(ctx, order, revised))
}

// name finds the content that a pin went back from, on the clusters where it has only the change that brought that.
func (l *learner) name(ctx context.Context, order *orders.Order, clusters []string, revised revisions) (failures error) {
	byChange := map[uint64][]string{}
	for _, cluster := range clusters {
		change := order.Clusters[cluster].Pin.Change
		byChange[change] = append(byChange[change], cluster)
	}
	for change, clusters := range byChange {
		pins, err := l.pinsOf(ctx, order.Pinning, change)
		rebuilt := Rebuilt{err: err}
		if err == nil {
			rebuilt = l.rebuild(ctx, pins, order.App, order.Clusters[clusters[0]].Terms.AppSet, clusters)
		}
		for _, cluster := range clusters {
			content, err := rebuilt.On(cluster, digest.Digest{})
			if err == nil {
				revised[cluster] = wentBackFrom(content.ID)
				continue
			}
			revised[cluster] = troubled(fmt.Errorf("the content that was rolled back cannot be made again: %w", told(err)), isFinal(err))
			if !isFinal(err) {
				failures = cmp.Or(failures, err)
			}
		}
	}
	return failures
}

func wentBackFrom(content digest.Digest) func(*orders.Pinning, *orders.Cover) {
	return func(_ *orders.Pinning, cover *orders.Cover) {
		pin := *cover.Pin
		pin.From = content
		// What git wants is judged again, now that it can be.
		cover.Pin, cover.Terms.Trouble, cover.Terms.Judged, cover.Terms.Verdict = &pin, "", digest.Digest{}, ""
	}
}

// find makes the content that which names on each cluster, unless the hub serves it anyway.
func (l *learner) find(ctx context.Context, state *wanted.State, order *orders.Order, clusters []string, which func(orders.Cover) sought) map[string]found {
	all, lacking := make(map[string]found, len(clusters)), map[string]sought{}
	for _, cluster := range clusters {
		one := which(order.Clusters[cluster])
		if all[cluster] = (found{Content: served(state, cluster, order.App, one.id)}); all[cluster].Content == nil {
			lacking[cluster] = one
		}
	}
	maps.Copy(all, l.search(ctx, state, order.Pinning, order.App, lacking))
	return all
}

// served returns the content of an ID if the hub has it in memory, as what git wants or what a rollout last completed.
func served(state *wanted.State, cluster, name string, id digest.Digest) *Content {
	versions := []*evaluate.App{wantedOn(state, cluster, name)}
	for _, r := range state.Rollouts {
		share, _ := r.Completed.Share(cluster)
		versions = append(versions, share.App(name))
	}
	for _, app := range versions {
		if app != nil && app.ContentID() == id {
			return contentOf(app, state.Blobs(&wanted.Targets{Apps: []*evaluate.App{app}}, app.Bundles))
		}
	}
	return nil
}

func (l *learner) compare(ctx context.Context, order *orders.Order, good, bad map[string]found) (revised revisions, failures error) {
	revised, room := revisions{}, newRoom(order.Awaited)
	differences := map[[2]digest.Digest]render.Difference{}
	for _, cluster := range slices.Sorted(maps.Keys(good)) {
		pinned, left := good[cluster], bad[cluster]
		var err error
		var difference render.Difference
		switch {
		case pinned.Content == nil:
			err = fmt.Errorf("the pinned content cannot be made again: %w", pinned.err)
		case left.Content == nil:
			err = fmt.Errorf("the content that was rolled back cannot be made again: %w", left.err)
		default:
			pair := [2]digest.Digest{pinned.ID, left.ID}
			if difference = differences[pair]; difference.Mark.IsZero() {
				difference, err = l.Differ.Difference(ctx, pinned.packed(), left.packed())
				differences[pair] = difference
			}
		}
		key := keyOf(difference.Inputs)
		if err == nil && !room.takes(key, difference.Inputs) {
			err = errNoRoom
		}
		lost := isFinal(err) || errors.Is(err, errNoRoom) || worker.WillRecur(err)
		if !lost {
			failures = cmp.Or(failures, err)
		}
		if err == nil {
			revised[cluster] = learnt(key, difference, pinned.change)
		} else {
			revised[cluster] = troubled(err, lost)
		}
	}
	return revised, failures
}

func learnt(key string, difference render.Difference, change uint64) func(*orders.Pinning, *orders.Cover) {
	return func(shared *orders.Pinning, cover *orders.Cover) {
		if shared.Awaited == nil {
			shared.Awaited = map[string][]treediff.Path{}
		}
		shared.Awaited[key] = difference.Inputs
		cover.Terms.Awaits, cover.Terms.Mark, cover.Terms.Trouble = key, difference.Mark, ""
		if change != 0 && changeOf(cover.Revision) == 0 {
			cover.Revision = &v1alpha1.Revision{Change: change}
		}
	}
}

// troubled keeps the first of a passing trouble's wordings, or each try would cost a write.
func troubled(err error, lost bool) func(*orders.Pinning, *orders.Cover) {
	return func(_ *orders.Pinning, cover *orders.Cover) {
		if cover.Terms.Trouble == "" || lost {
			cover.Terms.Trouble, cover.Terms.Lost = limit.OneLine(err.Error(), limit.MessageBytes), lost
		}
	}
}

func keyOf(inputs []treediff.Path) string {
	encoded, _ := json.Marshal(inputs) // They are lists of strings.
	return digest.Of(encoded).Short()
}

var errNoRoom = fmt.Errorf("the rollback waits for more than the limit of %d different inputs", limit.RollbackInputs)

// room counts the inputs of one order.
type room struct {
	lists map[string]bool
	used  int
}

func newRoom(awaited map[string][]treediff.Path) *room {
	r := &room{lists: map[string]bool{}}
	for key, inputs := range awaited {
		r.takes(key, inputs)
	}
	return r
}

func (r *room) takes(key string, inputs []treediff.Path) bool {
	if !r.lists[key] && r.used+len(inputs) <= limit.RollbackInputs {
		r.lists[key], r.used = true, r.used+len(inputs)
	}
	return r.lists[key]
}
