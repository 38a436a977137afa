package evaluate

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"sync"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/memo"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/render"
	"github.com/hubward/hubward/internal/render/appspec"
	"github.com/hubward/hubward/internal/render/bundle"
	"github.com/hubward/hubward/internal/render/worker"
)

// parentsCluster is what the chart of an app of apps sees, whatever the cluster has, so that all evaluations agree.
var parentsCluster = sync.OnceValue(func() render.Cluster {
	const version = render.DocumentGroup + "/v1alpha1"
	apis := append(render.BuiltInAPIs(), version)
	for _, kind := range render.DocumentKinds {
		apis = append(apis, version+"/"+kind)
	}
	return render.Cluster{KubeVersion: "v1.34.0", APIVersions: apis}
})

// offspring is what an app renders of Argo CD's documents.
type offspring struct {
	documents []*document.Node
	// hasMore says that it renders something else too.
	hasMore bool
	draws   []render.Draw
}

// traces are what some files show of Argo CD's documents.
type traces uint8

const (
	namesGroup traces = 1 << iota
	namesKind
	// writesKind is a line that gives an object one of the kinds.
	writesKind
)

var tracePatterns = map[traces]*regexp.Regexp{
	// An annotation such as argocd.argoproj.io/hook is no sign.
	namesGroup: regexp.MustCompile(`(?:\A|[^.])argoproj\.io`),
	namesKind:  regexp.MustCompile(`Application|AppProject`),
	writesKind: regexp.MustCompile(`(?m)^(?:- |  )?kind"?: *["']?(?:Application|ApplicationSet|AppProject)["']?,?\s*$`),
}

func tracesIn(text []byte) (found traces) {
	if len(text) > 1 && text[0] == 0x1f && text[1] == 0x8b {
		return namesGroup | namesKind // It is compressed.
	}
	if text = manifest.UTF8(text); !containsAny(text, render.DocumentGroup, kindApplication, kindAppProject) {
		return 0
	}
	for trace, pattern := range tracePatterns {
		if pattern.Match(text) {
			found |= trace
		}
	}
	return found
}

// tracesInSpec goes by the sources alone: a permit or an ignored field may name the kinds, and renders nothing.
func tracesInSpec(encoded []byte) traces {
	found := tracesIn(encoded)
	if found == 0 {
		return 0
	}
	spec, err := appspec.Decode(encoded)
	if err != nil {
		return found
	}
	sources, err := json.Marshal(spec.App.Spec.AllSources())
	if err != nil {
		return found
	}
	return tracesIn(sources)
}

func (t traces) mayGiveDocuments() bool { return t&namesGroup != 0 && t&namesKind != 0 }

// prober finds what apps render of Argo CD's documents, and remembers that while their content stays the same.
type prober struct {
	traces  memo.Cache[digest.Digest, traces]
	renders memo.Cache[digest.Digest, *offspring]
}

func (p *prober) sweep() {
	p.traces.Sweep()
	p.renders.Sweep()
}

func (p *prober) tracesOf(app *App, bundles map[digest.Digest][]byte) traces {
	found := tracesInSpec(app.Spec)
	for _, name := range app.Bundles {
		inBundle, _ := p.traces.Get(name, func() (found traces, _ error) {
			files, err := bundle.Unpack(bundles[name])
			if err != nil {
				return namesGroup | namesKind, nil
			}
			for _, file := range files {
				found |= tracesIn(file.Data)
			}
			return found, nil
		})
		found |= inBundle
	}
	return found
}

// render gives random and clock functions the answers that they gave before.
func (p *prober) render(ctx context.Context, workers *worker.Pool, app *App, bundles map[digest.Digest][]byte, drawn []render.Draw) (*offspring, error) {
	run := func() (*offspring, error) { return renderParent(ctx, workers, app, bundles, drawn) }
	found, err := p.renders.Get(app.Digest, run)
	if err == nil && len(found.documents) > 0 && len(unknownDraws(found.draws, drawn)) > 0 && len(drawn) > 0 {
		// It may be from before another replica drew.
		p.renders.Forget(app.Digest)
		found, err = p.renders.Get(app.Digest, run)
	}
	if _, died := errors.AsType[*worker.DeathError](err); died || ctx.Err() != nil || errors.Is(err, worker.ErrUnavailable) {
		p.renders.Forget(app.Digest) // The pool knows which deaths would recur.
	}
	return found, err
}

func unknownDraws(draws, known []render.Draw) []render.Draw {
	return slices.DeleteFunc(slices.Clone(draws), func(draw render.Draw) bool {
		return slices.ContainsFunc(known, func(other render.Draw) bool {
			return other.ID == draw.ID && other.Args == draw.Args && slices.Equal(other.Answer, draw.Answer)
		})
	})
}

func renderParent(ctx context.Context, workers *worker.Pool, app *App, bundles map[digest.Digest][]byte, drawn []render.Draw) (*offspring, error) {
	spec, err := appspec.Decode(app.Spec)
	if err != nil {
		return nil, err
	}
	request := render.Request{Spec: spec, Bundles: bundles, Cluster: parentsCluster(), Answers: render.Answers{}, Placeholders: true}
	for _, draw := range drawn {
		request.Answers[draw.ID] = append(request.Answers[draw.ID], draw)
	}
	renderApp := render.App
	if workers != nil {
		renderApp = render.Isolate(workers).App
	}
	result, err := renderApp(ctx, request)
	if err != nil {
		return nil, err
	}
	found := &offspring{hasMore: len(result.Objects)+len(result.Hooks) > 0}
	if len(result.Documents) == 0 {
		return found, nil
	} else if len(spec.ValuesFrom()) > 0 {
		return nil, render.ErrParentReadsValues
	}
	size := 0
	for _, draw := range result.Draws {
		size += len(draw.ID) + len(draw.Origin) + len(draw.Args) + len(draw.Answer)
	}
	if found.draws = result.Draws; size > limit.ParentDrawBytes {
		return nil, fmt.Errorf("the chart's random and clock functions give more than the limit of %d KiB for an app of apps", limit.ParentDrawBytes>>10)
	} else if len(result.Documents) > limit.MadeDocuments {
		return nil, errTooManyDocuments
	}
	origins := newOrigins(app.Bundles, bundles)
	for _, one := range result.Documents {
		node, err := origins.read(one)
		if err != nil {
			return nil, document.Errorf(one.File, cmp.Or(one.Line, 1), "%v", err)
		}
		found.documents = append(found.documents, node)
	}
	return found, nil
}

var errTooManyDocuments = fmt.Errorf("the apps of apps render more than the limit of %d documents", limit.MadeDocuments)
