package render

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/render/appspec"
	"github.com/hubward/hubward/internal/render/worker"
)

// Isolated renders in workers, where no content can stop this process. It is safe for concurrent use.
type Isolated struct{ workers *worker.Pool }

// Isolate starts nothing. The program must call ServeWorker.
func Isolate(workers *worker.Pool) *Isolated { return &Isolated{workers} }

// App gives what the function of that name would, or a *worker.DeathError. The request's functions are called on
// the calling goroutine.
func (i *Isolated) App(ctx context.Context, request Request) (*Result, error) {
	spec, err := request.Spec.Encode()
	if err != nil {
		return nil, err
	}
	in := portableRequest{
		Spec: spec, Bundles: map[digest.Digest][]byte{}, Revision: request.Revision, HasChance: request.Chance != nil, Answers: request.Answers,
		Revisions: request.Revisions, KubeVersion: request.Cluster.KubeVersion, APIVersions: request.Cluster.APIVersions,
		HasScope: request.Cluster.Scope != nil, HasLookup: request.Cluster.Lookup != nil,
		Keys: request.Keys, Placeholders: request.Placeholders, Values: request.Values, Locate: request.Locate,
	}
	for _, name := range request.Spec.Bundles() {
		if data, found := request.Bundles[name]; found {
			in.Bundles[name] = data
		}
	}
	if in.HasScope {
		for _, kind := range commonKinds {
			in.Scopes = append(in.Scopes, request.Cluster.scopeAnswer(kind))
		}
	}
	key := digest.Of(fmt.Append(spec, in.Revision, in.Revisions, in.KubeVersion, len(in.APIVersions), in.Keys.Recipients(), in.Placeholders, in.Values))
	remembered, _ := i.workers.Deadly.Get(key)
	if death, died := remembered.(error); died {
		return nil, death
	}
	job := rendering
	if usesKustomize(request.Spec) {
		job.TimeFactor = limit.KustomizeTimeFactor
	}
	out, err := job.Run(ctx, i.workers, in, request.answers(ctx)...)
	if worker.WillRecur(err) {
		i.workers.Deadly.Add(key, err, limit.WorkerRetryTime)
	}
	if err != nil {
		return nil, err
	}
	return out.decode()
}

// usesKustomize finds the apps that may honestly be slow: Kustomize's time grows with the square of the objects.
func usesKustomize(spec *appspec.Spec) bool {
	return slices.ContainsFunc(spec.App.Spec.AllSources(), hasKustomizeOptions) ||
		slices.ContainsFunc(spec.Sources, func(source appspec.Source) bool { return source.Kind == appspec.KindKustomize })
}

func (c Cluster) scopeAnswer(kind schema.GroupKind) (answer scopeAnswer) {
	answer.Namespaced, answer.Known = c.Scope(kind)
	return answer
}

// answers are the parent's side of what a render asks.
func (r Request) answers(ctx context.Context) []worker.Answer {
	return []worker.Answer{
		askScope.AnsweredBy(func(kind schema.GroupKind) (scopeAnswer, error) { return r.Cluster.scopeAnswer(kind), nil }),
		askLookup.AnsweredBy(func(asked lookupQuery) ([]byte, error) {
			found, err := r.Cluster.Lookup(ctx, asked.Kind, asked.Namespace, asked.Name)
			if err != nil || found == nil {
				return nil, err
			}
			return json.Marshal(found.Object)
		}),
		askChance.AnsweredBy(func(offered offer) ([]byte, error) { return r.Chance.settle(offered), nil }),
	}
}
