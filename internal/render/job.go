package render

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/data/memo"
	"github.com/hubward/hubward/internal/data/sops"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/render/appspec"
	"github.com/hubward/hubward/internal/render/bundle"
	"github.com/hubward/hubward/internal/render/worker"
)

// ServeWorker comes first in a program that has a worker.Pool. It returns at once, unless this process is one of the
// pool's: then it packs, renders and does any further jobs, and never returns.
func ServeWorker(further ...worker.Handler) {
	worker.Serve(append(further, rendering, comparing, marking, listingEdits, bundle.Job)...)
}

var (
	rendering = worker.Job[portableRequest, portableResult]{Name: "rendering", Work: renderForParent}

	askScope = worker.Question[schema.GroupKind, scopeAnswer]("scope")
	// askLookup is answered with JSON, or with nothing for what does not exist.
	askLookup = worker.Question[lookupQuery, []byte]("lookup")
	askChance = worker.Question[offer, []byte]("chance")
)

// portableRequest is a Request without its functions, which stay in the parent.
type portableRequest struct {
	Spec                           []byte
	Bundles                        map[digest.Digest][]byte
	Revision                       int
	Revisions                      []Revision
	KubeVersion                    string
	APIVersions                    []string
	HasScope, HasLookup, HasChance bool
	Answers                        Answers
	Keys                           sops.Keys
	Placeholders, Locate           bool
	Values                         ClusterValues
	// Scopes answers for commonKinds, in order.
	Scopes []scopeAnswer
}

// commonKinds have their scopes sent with each request, since asking costs a tenth of rendering a small chart.
var commonKinds = []schema.GroupKind{
	{Kind: "ConfigMap"}, {Kind: "Secret"}, {Kind: "Service"}, {Kind: "ServiceAccount"}, {Group: "apps", Kind: "Deployment"},
	{Group: "rbac.authorization.k8s.io", Kind: "Role"}, {Group: "rbac.authorization.k8s.io", Kind: "RoleBinding"},
}

type scopeAnswer struct{ Namespaced, Known bool }

type lookupQuery struct {
	Kind            schema.GroupVersionKind
	Namespace, Name string
}

func renderForParent(ctx context.Context, parent *worker.Parent, in portableRequest) (portableResult, error) {
	spec, err := appspec.Decode(in.Spec)
	if err != nil {
		return portableResult{}, err
	}
	request := Request{Spec: spec, Bundles: in.Bundles, Revision: in.Revision, Revisions: in.Revisions, Answers: in.Answers}
	request.Keys, request.Placeholders, request.Values, request.Locate = in.Keys, in.Placeholders, in.Values, in.Locate
	request.Cluster = Cluster{KubeVersion: in.KubeVersion, APIVersions: in.APIVersions}
	cluster := &parentsCluster{parent: parent, common: in.Scopes}
	if in.HasScope {
		request.Cluster.Scope = cluster.scope
	}
	if in.HasLookup {
		request.Cluster.Lookup = cluster.lookup
	}
	if in.HasChance {
		request.Chance = &Chance{parent: parent}
	}
	result, err := (&renderer{Request: request, parent: parent}).render(ctx)
	if err != nil {
		return portableResult{}, err
	}
	return encodeResult(result)
}

// parentsCluster asks each thing once in a render. That the answers are kept here also bounds what a chart can make
// the parent keep.
type parentsCluster struct {
	parent  *worker.Parent
	common  []scopeAnswer
	scopes  memo.Cache[schema.GroupKind, scopeAnswer]
	objects memo.Cache[lookupQuery, []byte]
	lookups int
}

func (c *parentsCluster) scope(kind schema.GroupKind) (namespaced, known bool) {
	if index := slices.Index(commonKinds, kind); index >= 0 {
		return c.common[index].Namespaced, c.common[index].Known
	}
	answer, _ := c.scopes.Get(kind, func() (scopeAnswer, error) { return askScope.Ask(c.parent, kind) }) // It is never refused.
	return answer.Namespaced, answer.Known
}

func (c *parentsCluster) lookup(_ context.Context, kind schema.GroupVersionKind, namespace, name string) (*unstructured.Unstructured, error) {
	asked := lookupQuery{kind, namespace, name}
	encoded, err := c.objects.Get(asked, func() ([]byte, error) {
		// Waiting costs a chart no time, so nothing else would end a loop of these.
		if c.lookups++; c.lookups > limit.ChartLookups {
			return nil, fmt.Errorf("the chart looks up more than the limit of %d objects and lists", limit.ChartLookups)
		}
		return askLookup.Ask(c.parent, asked)
	})
	if err != nil || len(encoded) == 0 {
		return nil, err
	}
	return decodeObject(encoded)
}

func decodeObject(encoded []byte) (*unstructured.Unstructured, error) {
	object := new(unstructured.Unstructured)
	return object, utiljson.Unmarshal(encoded, &object.Object)
}

// portableResult is a Result with each object as JSON.
type portableResult struct {
	Objects          [][]byte
	Hooks            []portableHook
	Documents        []Document
	Skipped          []manifest.Key
	UsesCapabilities bool
	Draws            []Draw
	Warnings         []string
	Secrets          []string
	Sealed           []Sealed
	Unchecked        bool
	Places           []Place
	HookPlaces       []Place
}

type portableHook struct {
	Object         []byte
	Phases         []Phase
	Weight         int
	DeletePolicies []DeletePolicy
	Manner         Manner
}

func encodeResult(result *Result) (portableResult, error) {
	out := portableResult{Documents: result.Documents, Skipped: result.Skipped, UsesCapabilities: result.UsesCapabilities, Draws: result.Draws, Warnings: result.Warnings}
	out.Secrets, out.Sealed, out.Unchecked = result.Secrets, result.Sealed, result.Unchecked
	out.Places, out.HookPlaces = result.Places, result.HookPlaces
	for _, object := range result.Objects {
		encoded, err := json.Marshal(object.Object)
		if err != nil {
			return out, err
		}
		out.Objects = append(out.Objects, encoded)
	}
	for _, hook := range result.Hooks {
		encoded, err := json.Marshal(hook.Object.Object)
		if err != nil {
			return out, err
		}
		out.Hooks = append(out.Hooks, portableHook{encoded, hook.Phases, hook.Weight, hook.DeletePolicies, hook.Manner})
	}
	return out, nil
}

func (p portableResult) decode() (*Result, error) {
	result := &Result{Documents: p.Documents, Skipped: p.Skipped, UsesCapabilities: p.UsesCapabilities, Draws: p.Draws, Warnings: p.Warnings}
	result.Secrets, result.Sealed, result.Unchecked = p.Secrets, p.Sealed, p.Unchecked
	result.Places, result.HookPlaces = p.Places, p.HookPlaces
	for _, encoded := range p.Objects {
		object, err := decodeObject(encoded)
		if err != nil {
			return nil, err
		}
		result.Objects = append(result.Objects, object)
	}
	for _, hook := range p.Hooks {
		object, err := decodeObject(hook.Object)
		if err != nil {
			return nil, err
		}
		result.Hooks = append(result.Hooks, Hook{object, hook.Phases, hook.Weight, hook.DeletePolicies, hook.Manner})
	}
	return result, nil
}
