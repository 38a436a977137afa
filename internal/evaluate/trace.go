package evaluate

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/evaluate/controlrepo"
	"github.com/hubward/hubward/internal/evaluate/generator"
	"github.com/hubward/hubward/internal/evaluate/layer"
	"github.com/hubward/hubward/internal/source"
)

// Trace is an evaluation of one cluster, with what went into one of its apps.
type Trace struct {
	Result *Result
	// Written is the app's template, or the App itself. It is nil if no row gave the app.
	Written *document.Node
	// Row is nil for a standalone App. Keys are the row's, with Layers merged into its values.
	Row    *generator.Row
	Keys   values.Map
	Layers []*layer.File
	// Overrides are the files that went over the app's sources, in rising precedence.
	Overrides []controlrepo.Override
	// Parents made the app's document. Children is set for an app of apps, and names the documents that it makes.
	Parents  controlrepo.Origin
	Children []string
	// Unlisted says that it has nothing else to apply.
	Unlisted bool
	// Steps are those steps of generation that may concern the app, in order of file and line.
	Steps []Step
}

// Step is something that an AppSet did, or did not do, on the way to its apps.
type Step struct {
	AppSet  string `json:"appSet,omitempty"`
	File    string `json:"file"`
	Line    int    `json:"line"`
	Message string `json:"message"`
}

// TraceApp evaluates a cluster, and keeps what it learns about one app. Its errors are those of Evaluate.
func TraceApp(ctx context.Context, control filetree.Tree, in source.Inputs, opts Options, cluster, app string) (*Trace, error) {
	opts.Clusters, opts.Apps = []string{cluster}, []string{app}
	o := &observer{wanted: identity{cluster, app}, sets: map[*controlrepo.AppSet]*setSteps{}}
	var err error
	r := &round{opts: opts, observer: o}
	if o.trace.Result, err = New().evaluate(ctx, control, in, r); err != nil {
		return nil, err
	}
	if p := r.parentage; p != nil && p.parents[app] != nil && p.parents[app].cluster == cluster {
		o.trace.Unlisted = p.parents[app].unlisted
		for _, m := range p.children[p.parents[app]] {
			o.trace.Children = append(o.trace.Children, m.kind+" "+m.name)
		}
	}
	o.trace.Steps = o.steps()
	return &o.trace, nil
}

// observer builds a trace. A nil observer keeps nothing.
type observer struct {
	wanted identity

	mu    sync.Mutex
	trace Trace
	sets  map[*controlrepo.AppSet]*setSteps
}

type setSteps struct {
	steps []Step
	// namesApp says that the set is known to give, or to have dropped, an app of the wanted name.
	namesApp bool
	// elsewhere are the other clusters that it gives that app to.
	elsewhere []string
}

func (o *observer) of(set *controlrepo.AppSet) *setSteps {
	if o.sets[set] == nil {
		o.sets[set] = &setSteps{}
	}
	return o.sets[set]
}

func (o *observer) notesOf(set *controlrepo.AppSet) func(generator.Note) {
	if o == nil {
		return nil
	}
	return func(note generator.Note) {
		keys, _ := note.Row.Keys()
		var id identity
		if len(set.Templates) > 0 && set.Templates[0] != nil {
			id = partialIdentity(set.Templates[0], keys, true)
		}
		if id.cluster != "" && id.cluster != o.wanted.cluster || id.app != "" && id.app != o.wanted.app {
			return
		}
		if label := note.Row.Label(); label != "" {
			note.Message += " (" + label + ")"
		}
		o.mu.Lock()
		defer o.mu.Unlock()
		found := o.of(set)
		found.steps = append(found.steps, Step{set.Name, note.File, note.Line, note.Message})
		found.namesApp = found.namesApp || id.app != ""
	}
}

func (o *observer) sawJob(j *job, made rendering) {
	if o == nil || j.id.app != o.wanted.app {
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	found := o.of(j.set)
	found.namesApp = true
	if j.id.cluster != o.wanted.cluster {
		found.elsewhere = append(found.elsewhere, j.id.cluster)
		return
	}
	o.trace.Parents = j.set.Origin
	o.trace.Written, o.trace.Row, o.trace.Keys, o.trace.Layers = cmp.Or(j.row.App(), j.node()), j.row, made.keys, made.layers
	o.trace.Overrides = made.overrides
	for _, file := range made.overrides {
		found.steps = append(found.steps, Step{j.set.Name, file.Node.File, file.Node.Line, "this file goes over the options of " + strings.Join(file.Field, ".")})
	}
}

// steps returns those of the sets that name the app, or of all sets if none does.
func (o *observer) steps() []Step {
	var naming, others []Step
	for set, found := range o.sets {
		if count := len(found.elsewhere); count > 0 && o.trace.Written == nil {
			message := "the app goes to cluster " + slices.Min(found.elsewhere)
			if count > 1 {
				message += fmt.Sprintf(" and %d more", count-1)
			}
			found.steps = append(found.steps, Step{set.Name, set.Node.File, set.Node.Line, message + ", but not to " + o.wanted.cluster})
		}
		if found.namesApp {
			naming = append(naming, found.steps...)
		} else if o.trace.Written == nil {
			others = append(others, found.steps...)
		}
	}
	if naming == nil {
		naming = others
	}
	slices.SortFunc(naming, func(a, b Step) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Message, b.Message))
	})
	return slices.Compact(naming)
}
