package render

import (
	"context"
	"encoding/json"
	"fmt"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/cache"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/render/worker"
)

// rememberedDeaths is far more apps than should ever kill a worker.
const rememberedDeaths = 10_000

// Isolated renders in workers, where no content can stop this process. It is safe for concurrent use.
type Isolated struct {
	workers *worker.Pool
	// deaths has the error of each recent render that killed its worker, since trying it again would only keep
	// other apps waiting.
	deaths *cache.LRUExpireCache
}

// Isolate starts nothing. The program must call ServeWorker.
func Isolate(workers *worker.Pool) *Isolated {
	return &Isolated{workers, cache.NewLRUExpireCache(rememberedDeaths)}
}

// App gives what the function of that name would, or a *worker.DeathError. The request's functions are called on
// the calling goroutine.
func (i *Isolated) App(ctx context.Context, request Request) (*Result, error) {
	spec, err := request.Spec.Encode()
	if err != nil {
		return nil, err
	}
	in := portableRequest{
		Spec: spec, Bundles: map[digest.Digest][]byte{}, Revision: request.Revision, HasChance: request.Chance != nil,
		KubeVersion: request.Cluster.KubeVersion, APIVersions: request.Cluster.APIVersions,
		HasScope: request.Cluster.Scope != nil, HasLookup: request.Cluster.Lookup != nil,
	}
	for _, name := range request.Spec.Bundles() {
		if data, found := request.Bundles[name]; found {
			in.Bundles[name] = data
		}
	}
	key := digest.Of(fmt.Append(spec, in.Revision, in.KubeVersion, len(in.APIVersions)))
	remembered, _ := i.deaths.Get(key)
	if death, died := remembered.(error); died {
		return nil, death
	}
	out, err := rendering.Run(ctx, i.workers, in, request.answers(ctx)...)
	if worker.WillRecur(err) {
		i.deaths.Add(key, err, limit.WorkerRetryTime)
	}
	if err != nil {
		return nil, err
	}
	return out.decode()
}

// answers are the parent's side of what a render asks.
func (r Request) answers(ctx context.Context) []worker.Answer {
	return []worker.Answer{
		askScope.AnsweredBy(func(kind schema.GroupKind) (answer scopeAnswer, _ error) {
			answer.Namespaced, answer.Known = r.Cluster.Scope(kind)
			return answer, nil
		}),
		askLookup.AnsweredBy(func(asked lookupQuery) ([]byte, error) {
			found, err := r.Cluster.Lookup(ctx, asked.Kind, asked.Namespace, asked.Name)
			if err != nil || found == nil {
				return nil, err
			}
			return json.Marshal(found.Object)
		}),
		askChance.AnsweredBy(func(offered draw) ([]byte, error) { return r.Chance.settle(offered), nil }),
	}
}
