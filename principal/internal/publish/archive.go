package publish

import (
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
	// incomplete says that the last attach lacked some content.
	incomplete bool
}

type contentKey struct {
	appSet string
	pins   digest.Digest
}

type archived struct {
	// content is nil if it could not be rebuilt.
	content *wanted.Content
	triedAt time.Time
}

func newArchive(publisher *Publisher) *archive {
	return &archive{publisher: publisher, contents: map[contentKey]*archived{}}
}

// keep takes the named sets' content out of a state's evaluation, unless it has been taken before.
func (a *archive) keep(state *wanted.State, appSets []string) {
	if !state.Evaluated() {
		return
	}
	missing := slices.DeleteFunc(slices.Clone(appSets), func(appSet string) bool {
		entry := a.contents[contentKey{appSet, state.Release.Pins}]
		return entry != nil && entry.content != nil
	})
	for appSet, content := range wanted.Contents(state.Result, missing) {
		a.contents[contentKey{appSet, state.Release.Pins}] = &archived{content: content}
	}
}

// content returns an AppSet's content at some pins, or nil. If whole is set, it also covers the clusters
// that have joined the map since.
func (a *archive) content(ctx context.Context, state *wanted.State, appSet string, pins digest.Digest, whole bool) *wanted.Content {
	if pins.IsZero() {
		return nil
	}
	key := contentKey{appSet, pins}
	entry := a.contents[key]
	if entry == nil {
		entry = new(archived)
		a.contents[key] = entry
	}
	usable := entry.content != nil && (!whole || covers(entry.content, state.Result))
	if usable || time.Since(entry.triedAt) < rebuildAfter {
		return entry.content
	}

	options := a.publisher.Options
	options.AppSets, options.ExtraClusters = []string{appSet}, map[string]v1alpha1.Values{}
	for name, cluster := range state.Result.Clusters {
		options.ExtraClusters[name] = cluster.Keys
	}
	// An evaluator of its own leaves the caches of the main one as they are.
	result, err := a.publisher.replay(ctx, evaluate.New(), state.Release.Inputs[pins], options)
	if err != nil {
		entry.triedAt = time.Now()
		a.publisher.Log.WithError(err).WithField("appSet", appSet).Warn("Cannot rebuild earlier content")
		return entry.content
	}
	entry.content = wanted.Contents(result, options.AppSets)[appSet]
	if !covers(entry.content, state.Result) {
		entry.triedAt = time.Now()
	}
	return entry.content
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
	a.keep(previous, appSets)
	a.keep(next, appSets)

	used := map[contentKey]bool{}
	for _, appSet := range appSets {
		progress := next.Release.Rollouts[appSet]
		attached := &wanted.Rollout{
			AppSet: appSet, Progress: progress, Waves: rollout.Waves(progress.Spec),
			WaveOf:  waveOf(next.Result, appSet, progress.Spec),
			Current: a.content(ctx, next, appSet, next.Release.Pins, false),
		}
		if progress.Active() {
			attached.Completed = a.content(ctx, next, appSet, progress.Completed.Pins, true)
			a.incomplete = a.incomplete || attached.Completed == nil && !progress.Completed.Pins.IsZero()
		}
		next.Rollouts = append(next.Rollouts, attached)
		for _, pins := range []digest.Digest{next.Release.Pins, progress.Current.Pins, progress.Completed.Pins} {
			used[contentKey{appSet, pins}] = true
		}
	}
	maps.DeleteFunc(a.contents, func(key contentKey, _ *archived) bool { return !used[key] })
}

// waveOf places clusters in waves, by the stored spec when the AppSet itself is broken or gone.
func waveOf(result *evaluate.Result, appSet string, spec v1alpha1.Rollout) map[string]int {
	if set := result.AppSets[appSet]; set != nil && set.Rollout != nil {
		return set.Wave
	}
	waves := make(map[string]int, len(result.Clusters))
	for name := range result.Clusters {
		waves[name] = len(spec.Waves)
	}
	for index, wave := range slices.Backward(spec.Waves) {
		// The selector was valid when it was stored. Were it not, its clusters would go last.
		selector, err := values.NewSelector(wave.Selector)
		for name, cluster := range result.Clusters {
			if err == nil && selector.Matches(cluster.Keys) {
				waves[name] = index
			}
		}
	}
	return waves
}
