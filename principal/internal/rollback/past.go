package rollback

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/sirupsen/logrus"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/render"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/changelog"
	"github.com/hubward/hubward/principal/internal/history"
	"github.com/hubward/hubward/principal/internal/orders"
	"github.com/hubward/hubward/principal/internal/release"
	"github.com/hubward/hubward/principal/internal/wanted"
)

// History is what a rollback needs of a history.Store.
type History interface {
	Changes(ctx context.Context, latest *release.Release) (*changelog.Log, error)
	Inputs(ctx context.Context, change uint64) (*history.Inputs, error)
	InputsAt(ctx context.Context, commit string) (*history.Inputs, error)
	Origins(state *wanted.State, cluster string, targets []wanted.Target) []event.Origin
}

// Past gives earlier content, and only from inputs that the hub once released.
type Past struct {
	History   History
	Rebuilder *Rebuilder
	Log       logrus.FieldLogger
}

// pinsOf returns the inputs of a change, from a pin if that has them.
func (p *Past) pinsOf(ctx context.Context, own orders.Pinning, change uint64) ([]byte, error) {
	if pins := own.Inputs[change]; pins != nil {
		return pins, nil
	}
	found, err := p.History.Inputs(ctx, change)
	if err != nil {
		return nil, err
	}
	return found.Pins, nil
}

// sought is a content ID, with the change and the AppSet that probably give it.
type sought struct {
	id     digest.Digest
	change uint64
	appSet string
}

// found is a content with its inputs, or why it could not be made.
type found struct {
	*Content
	change uint64
	pins   []byte
	err    error
}

// search makes an app's content on each of some clusters: from its own change, or else from any other of the app's that gives it.
func (p *Past) search(ctx context.Context, state *wanted.State, own orders.Pinning, app string, wants map[string]sought) map[string]found {
	all, byChange := make(map[string]found, len(wants)), map[uint64][]string{}
	try := func(change uint64, clusters []string) {
		pins, err := p.pinsOf(ctx, own, change)
		rebuilt := Rebuilt{err: err}
		if err == nil {
			rebuilt = p.rebuild(ctx, pins, app, wants[clusters[0]].appSet, clusters)
		}
		for _, cluster := range clusters {
			if content, err := rebuilt.On(cluster, wants[cluster].id); !isFinal(err) || all[cluster].err == nil {
				all[cluster] = found{content, change, pins, told(err)}
			}
		}
	}
	left := slices.Sorted(maps.Keys(wants))
	for _, cluster := range left {
		byChange[wants[cluster].change] = append(byChange[wants[cluster].change], cluster)
	}
	for change, clusters := range byChange {
		try(change, clusters)
	}
	// Where a repo does not answer, it would not for another commit either.
	isSettled := func(cluster string) bool { return !isFinal(all[cluster].err) }
	if left = slices.DeleteFunc(left, isSettled); len(left) == 0 {
		return all
	}
	for _, change := range changesOf(p.changes(ctx, state), app, left[0]) {
		if left = slices.DeleteFunc(left, isSettled); len(left) > 0 {
			try(change, left)
		}
	}
	return all
}

// isFinal reports whether trying to make some content again would come to the same.
func isFinal(err error) bool {
	return errors.Is(err, ErrNoApp) || errors.Is(err, ErrAltered) || errors.Is(err, history.ErrForgotten)
}

var errUnread = errors.New("a repo or registry that it came from cannot be read now")

// told returns an error as whoever sees the app may be told it. The log has the cause, which may name others' repos.
func told(err error) error {
	if err == nil || isFinal(err) {
		return err
	}
	return errUnread
}

func (p *Past) rebuild(ctx context.Context, pins []byte, app, appSet string, clusters []string) Rebuilt {
	rebuilt := p.Rebuilder.Rebuild(ctx, pins, app, appSet, clusters)
	if rebuilt.err != nil && ctx.Err() == nil {
		p.Log.WithError(rebuilt.err).WithField("app", app).Warn("Cannot make earlier content again")
	}
	return rebuilt
}

// changesOf returns the newest first of the changes that may have given an app some content, and of those just before them.
func changesOf(log *changelog.Log, app, cluster string) (changes []uint64) {
	const most = 12
	for at, change := range slices.Backward(log.Changes) {
		if len(changes) < most && (change.Gap || touches(log, change, cluster, app)) {
			changes = append(changes, change.ID, log.Changes[max(at-1, 0)].ID)
		}
	}
	return slices.Compact(changes)
}

func touches(log *changelog.Log, change *changelog.Change, cluster, app string) bool {
	return slices.ContainsFunc(change.Parts, func(part changelog.Part) bool {
		return part.Effect != changelog.Retuned && log.Touches(change, &part, cluster, app) != changelog.No
	})
}

// changes returns an empty log for one that cannot be read, since a rollback must work in any outage.
func (p *Past) changes(ctx context.Context, state *wanted.State) *changelog.Log {
	log, err := p.History.Changes(ctx, state.Release)
	if err != nil {
		return new(changelog.Log)
	}
	return log
}

// Removal is the change that took an app from a cluster.
type Removal struct {
	Change          uint64
	AppSet, Project string
}

// Removals returns a way to find an app's last removal from a cluster, which is nil if none is on record.
func (p *Past) Removals(ctx context.Context, state *wanted.State, app string) func(cluster string) *Removal {
	log := p.changes(ctx, state)
	type removing struct {
		change *changelog.Change
		part   *changelog.Part
	}
	var all []removing
	for _, change := range slices.Backward(log.Changes) {
		for i := range change.Parts {
			if part := &change.Parts[i]; part.Effect == changelog.Removed && slices.Contains(log.All(part.Apps), app) {
				all = append(all, removing{change, part})
			}
		}
	}
	return func(cluster string) *Removal {
		for _, one := range all {
			if log.Touches(one.change, one.part, cluster, app) == changelog.Yes {
				return &Removal{one.change.ID, one.part.AppSet, one.part.Project}
			}
		}
		return nil
	}
}

// Projects returns a way to find the project that the hub last released an app to a cluster in, which is empty if none is on record.
func (p *Past) Projects(ctx context.Context, state *wanted.State, app string) func(cluster string) string {
	log := p.changes(ctx, state)
	return func(cluster string) string {
		if last := traceOf(log, cluster, app, newest); last.gap == 0 {
			return last.part.Project
		}
		return ""
	}
}

// Differ is what a rollback needs of a render.Isolated.
type Differ interface {
	Difference(ctx context.Context, good, bad render.Content) (render.Difference, error)
	Changes(ctx context.Context, content render.Content, difference render.Difference) (bool, error)
}

func changeOf(revision *v1alpha1.Revision) uint64 {
	if revision == nil {
		return 0
	}
	return revision.Change
}
