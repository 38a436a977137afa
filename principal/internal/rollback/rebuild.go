// Package rollback is the hub's part in taking an app back: choosing the content, making it again from its pinned inputs
// for an agent that has not kept it, and deciding which of git's later contents ends the pin.
package rollback

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/render"
	"github.com/hubward/hubward/internal/source/inputs"
	"github.com/hubward/hubward/principal/internal/wanted"
)

// keepRebuilt outlasts a person's look at a dry run, and the agents' fetches after it.
const keepRebuilt = 2 * time.Minute

var (
	// ErrNoApp says that some inputs give a cluster no such app.
	ErrNoApp = errors.New("the cluster had no such app then")
	// ErrAltered says that they no longer come to what they did.
	ErrAltered = errors.New("its inputs no longer give the same content")
)

// Content is an app on one cluster, with its bundles.
type Content struct {
	*evaluate.App
	// ID is the content ID.
	ID      digest.Digest
	bundles map[digest.Digest][]byte
}

func contentOf(app *evaluate.App, bundles map[digest.Digest][]byte) *Content {
	content := &Content{App: app, ID: app.ContentID(), bundles: make(map[digest.Digest][]byte, len(app.Bundles))}
	for _, name := range app.Bundles {
		content.bundles[name] = bundles[name]
	}
	return content
}

// Blobs returns the spec and the bundles.
func (c *Content) Blobs() [][]byte {
	blobs := [][]byte{c.Spec}
	for _, name := range c.Bundles {
		blobs = append(blobs, c.bundles[name])
	}
	return blobs
}

func (c *Content) packed() render.Content { return render.Content{Spec: c.Spec, Bundles: c.bundles} }

// Evaluate evaluates pinned inputs again, for some clusters and, if it is given any, some AppSets. With a result, the
// error says that a pinned input could not be fetched.
type Evaluate func(ctx context.Context, pins []byte, clusters, appSets []string) (*evaluate.Result, error)

// Replaying shares no evaluator with the publisher, whose caches it would disturb.
func Replaying(live *inputs.Live, base evaluate.Options) Evaluate {
	return func(ctx context.Context, pins []byte, clusters, appSets []string) (*evaluate.Result, error) {
		round, err := live.Replay(ctx, pins)
		if err != nil {
			return nil, err
		}
		defer round.Close()
		options := base
		options.Family, options.Clusters, options.AppSets = round.Recalled(), clusters, appSets
		result, err := evaluate.New().Evaluate(ctx, round.Control(), round, options)
		return result, cmp.Or(err, round.Unavailable())
	}
}

// Rebuilder makes earlier content again. It is safe for concurrent use, and takes requests in turn.
type Rebuilder struct {
	evaluate Evaluate
	turns    *semaphore.Weighted

	mu      sync.Mutex
	rebuilt map[rebuiltKey]*Content
}

type rebuiltKey struct {
	pins         digest.Digest
	app, cluster string
}

// NewRebuilder starts nothing.
func NewRebuilder(evaluate Evaluate) *Rebuilder {
	return &Rebuilder{evaluate: evaluate, turns: semaphore.NewWeighted(limit.ConcurrentRebuilds)}
}

// Rebuilt is one app at some inputs.
type Rebuilt struct {
	contents map[string]*Content
	// err is why a cluster may lack its content.
	err error
}

// On returns a cluster's content, which must have the ID if one is given.
func (r Rebuilt) On(cluster string, id digest.Digest) (*Content, error) {
	switch content := r.contents[cluster]; {
	case content == nil:
		return nil, cmp.Or(r.err, ErrNoApp)
	case !id.IsZero() && content.ID != id:
		return nil, ErrAltered
	default:
		return content, nil
	}
}

// Rebuild makes an app on some clusters in one evaluation. The AppSet is where it probably was.
func (r *Rebuilder) Rebuild(ctx context.Context, pins []byte, app, appSet string, clusters []string) Rebuilt {
	key, made := rebuiltKey{pins: digest.Of(pins), app: app}, Rebuilt{contents: map[string]*Content{}}
	if clusters = r.recall(key, clusters, made.contents); len(clusters) == 0 {
		return made
	}
	ctx, cancel := context.WithTimeout(ctx, limit.RebuildTime)
	defer cancel()
	if made.err = r.turns.Acquire(ctx, 1); made.err != nil {
		return made
	}
	defer r.turns.Release(1)

	// The set alone is quick, and enough unless the app has moved.
	scopes := [][]string{{appSet}, nil}
	if appSet == "" {
		scopes = scopes[1:]
	}
	for _, appSets := range scopes {
		if clusters = r.recall(key, clusters, made.contents); len(clusters) == 0 || made.err != nil {
			break
		}
		var result *evaluate.Result
		if result, made.err = r.evaluate(ctx, pins, clusters, appSets); result != nil {
			r.keep(key, result, made.contents)
		}
	}
	return made
}

// recall adds the contents that are at hand, and returns the clusters that lack theirs.
func (r *Rebuilder) recall(key rebuiltKey, clusters []string, into map[string]*Content) (lacking []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(clusters), func(cluster string) bool {
		if key.cluster = cluster; r.rebuilt[key] != nil {
			into[cluster] = r.rebuilt[key]
		}
		return into[cluster] != nil
	})
}

func (r *Rebuilder) keep(key rebuiltKey, result *evaluate.Result, into map[string]*Content) {
	for name, cluster := range result.Clusters {
		if app := (wanted.Share{Apps: cluster.Apps}).App(key.app); app != nil {
			into[name] = contentOf(app, result.Bundles)
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.rebuilt == nil {
		r.rebuilt = map[rebuiltKey]*Content{}
		time.AfterFunc(keepRebuilt, func() {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.rebuilt = nil
		})
	}
	for key.cluster = range into {
		r.rebuilt[key] = into[key.cluster]
	}
}

func (r *Rebuilder) has(pins []byte, app, cluster string) bool {
	return len(r.recall(rebuiltKey{pins: digest.Of(pins), app: app}, []string{cluster}, map[string]*Content{})) == 0
}
