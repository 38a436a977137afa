package publish

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/internal/evaluate/rollout"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/wanted"
)

// rebuildAfter is how long content that could not be rebuilt is left alone.
const rebuildAfter = 30 * time.Second

var errIncomplete = errors.New("a rollout's earlier content cannot be rebuilt, so the clusters that should have it are held")

// archive keeps the content that rollouts refer to, and rebuilds it from its pins when it is not at hand.
type archive struct {
	publisher *Publisher
	contents  map[contentKey]*archived
	// latest has the sets' shares of one evaluation.
	latest   map[string]*wanted.Content
	latestOf *evaluate.Result
	// incomplete says that the last attach lacked some content.
	incomplete bool
}

// contentKey is a recorded content: the set's name at the time, its inputs, and what they came to.
type contentKey struct {
	appSet   string
	pins, id digest.Digest
}

func keyOf(appSet string, recorded rollout.Content) contentKey {
	return contentKey{cmp.Or(recorded.AppSet, appSet), recorded.Pins, recorded.ID}
}

type archived struct {
	// content is nil if it could not be rebuilt.
	content *wanted.Content
	triedAt time.Time
}

func newArchive(publisher *Publisher) *archive {
	return &archive{publisher: publisher, contents: map[contentKey]*archived{}}
}

// current returns the named sets' content in a state's evaluation, and keeps it for when it is no longer the latest.
func (a *archive) current(state *wanted.State, appSets []string) map[string]*wanted.Content {
	if a.latestOf != state.Result {
		a.latest, a.latestOf = map[string]*wanted.Content{}, state.Result
	}
	missing := slices.DeleteFunc(slices.Clone(appSets), func(appSet string) bool { return a.latest[appSet] != nil })
	maps.Copy(a.latest, wanted.Contents(state.Result, missing))
	for _, appSet := range appSets {
		if key := (contentKey{appSet, state.Release.Pins, a.latest[appSet].ID}); a.contents[key] == nil || a.contents[key].content == nil {
			a.contents[key] = &archived{content: a.latest[appSet]}
		}
	}
	return a.latest
}

// earlier returns the content that a rollout has recorded, or nil. If whole is set, it also covers the clusters
// that have joined the map since.
func (a *archive) earlier(ctx context.Context, state *wanted.State, appSet string, recorded rollout.Content, whole bool) *wanted.Content {
	if recorded.Pins.IsZero() {
		return nil
	}
	key := keyOf(appSet, recorded)
	entry := a.contents[key]
	if entry == nil {
		entry = new(archived)
		a.contents[key] = entry
	}
	usable := func() bool {
		return entry.content != nil && (!whole || entry.content.Altered || covers(entry.content, state.Result))
	}
	if usable() || time.Since(entry.triedAt) < rebuildAfter {
		return entry.content
	}

	var err error
	pins := state.Release.Inputs[key.pins]
	if entry.content == nil {
		entry.content, err = a.rebuild(ctx, key, pins)
	}
	if err == nil && !usable() {
		entry.content, err = a.extend(ctx, key, pins, entry.content, state.Result)
	}
	if err != nil {
		a.publisher.Log.WithError(err).WithField("appSet", appSet).Warn("Cannot rebuild earlier content")
	}
	if !usable() {
		entry.triedAt = time.Now()
	}
	return entry.content
}

// rebuild evaluates earlier inputs again, and checks that they come to what was recorded.
func (a *archive) rebuild(ctx context.Context, key contentKey, pins []byte) (content *wanted.Content, err error) {
	// The set alone is quick, and enough unless another set had one of its apps held.
	for _, only := range [][]string{{key.appSet}, nil} {
		options := a.publisher.Options
		options.AppSets = only
		if content, err = a.replay(ctx, key, pins, options); err != nil || content.ID == key.id {
			return content, err
		}
	}
	content.Altered = true
	return content, nil
}

// extend adds to earlier content what it would have been on the clusters that have joined since.
func (a *archive) extend(ctx context.Context, key contentKey, pins []byte, content *wanted.Content, now *evaluate.Result) (*wanted.Content, error) {
	options := a.publisher.Options
	options.AppSets, options.ExtraClusters = []string{key.appSet}, map[string]v1alpha1.Values{}
	for name, cluster := range now.Clusters {
		options.ExtraClusters[name] = cluster.Keys
	}
	more, err := a.replay(ctx, key, pins, options)
	if err != nil {
		return content, err
	}
	return content.Extend(more), nil
}

func (a *archive) replay(ctx context.Context, key contentKey, pins []byte, options evaluate.Options) (*wanted.Content, error) {
	// An evaluator of its own leaves the caches of the main one as they are.
	result, err := a.publisher.replay(ctx, evaluate.New(), pins, options)
	if err != nil {
		return nil, err
	}
	return wanted.Contents(result, []string{key.appSet})[key.appSet], nil
}

func covers(content *wanted.Content, result *evaluate.Result) bool {
	for name := range result.Clusters {
		if _, found := content.Share(name); !found {
			return false
		}
	}
	return true
}

// attach gives the next state the rollouts of its release, and drops the content that none needs.
func (a *archive) attach(ctx context.Context, previous, next *wanted.State) {
	a.incomplete, next.Rollouts = false, nil
	if !next.Evaluated() {
		return
	}
	appSets := slices.Sorted(maps.Keys(next.Release.Rollouts))
	if previous.Evaluated() && a.latestOf == previous.Result {
		// A set that has just gained a rollout goes on from what it was.
		a.current(previous, appSets)
	}
	latest := a.current(next, appSets)

	used := map[contentKey]bool{}
	for _, appSet := range appSets {
		progress := next.Release.Rollouts[appSet]
		attached := &wanted.Rollout{
			AppSet: appSet, Progress: progress, Waves: rollout.Waves(progress.Spec),
			WaveOf: progress.Place(waveOf(next.Result, appSet, progress.Spec)), Current: latest[appSet],
		}
		if progress.Active() {
			attached.Completed = a.earlier(ctx, next, appSet, progress.Completed, true)
			a.incomplete = a.incomplete || attached.Completed == nil && !progress.Completed.Pins.IsZero()
		}
		next.Rollouts = append(next.Rollouts, attached)
		used[contentKey{appSet, next.Release.Pins, attached.Current.ID}] = true
		used[keyOf(appSet, progress.Current)], used[keyOf(appSet, progress.Completed)] = true, true
	}
	maps.DeleteFunc(a.contents, func(key contentKey, _ *archived) bool { return !used[key] })
}

// waveOf places clusters in waves, by the stored spec when the AppSet itself is broken or gone.
func waveOf(result *evaluate.Result, appSet string, spec v1alpha1.Rollout) map[string]int {
	if set := result.AppSets[appSet]; set != nil && set.Rollout != nil {
		return set.Wave
	}
	keys := make(map[string]values.Map, len(result.Clusters))
	for name, cluster := range result.Clusters {
		keys[name] = cluster.Keys
	}
	return rollout.Assign(spec.Waves, keys).Wave
}
