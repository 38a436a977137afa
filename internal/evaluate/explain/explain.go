// Package explain says where each value of an app came from, or why a cluster does not have the app.
package explain

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/internal/evaluate/window"
	"github.com/hubward/hubward/internal/render"
	"github.com/hubward/hubward/internal/render/appspec"
	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// State says whether a cluster has an app.
type State string

// A held app is one that an error leaves unknown.
const (
	Present State = "present"
	Held    State = "held"
	Absent  State = "absent"
)

// Explanation is what `hubward explain` prints.
type Explanation struct {
	Cluster string `json:"cluster"`
	App     string `json:"app"`
	State   State  `json:"state"`
	AppSet  string `json:"appSet,omitempty"`
	// Row names the row that gave the app.
	Row string `json:"row,omitempty"`
	// Parents are the apps of apps that made its document, from the root down. Children are the documents that it makes itself.
	Parents  []v1alpha1.Parent `json:"parents,omitempty"`
	Children []string          `json:"children,omitempty"`
	// Windows are those that its changes wait for.
	Windows []window.Description `json:"windows,omitempty"`
	// Fields are the App's own, Values are what Helm is given, and Keys are the row's that are not among the Values.
	Fields []Value `json:"fields"`
	Values []Value `json:"values"`
	Keys   []Value `json:"keys"`
	// Steps say what the generators matched and dropped.
	Steps    []evaluate.Step    `json:"steps"`
	Problems []v1alpha1.Problem `json:"problems"`
}

// Value is one final value. Its File is empty for a default, and for a key that a generator made.
type Value struct {
	Key string `json:"key"`
	Write
	// Template is what was written there, if that is a template.
	Template string `json:"template,omitempty"`
	// Overrode is what lost, the nearest loser first.
	Overrode []Write `json:"overrode,omitempty"`
}

// Write is a value as one place gives it.
type Write struct {
	Value any    `json:"value"`
	File  string `json:"file"`
	Line  int    `json:"line"`
}

// App explains one app on one cluster. It also returns the evaluation of that cluster.
func App(ctx context.Context, control filetree.Tree, in source.Inputs, opts evaluate.Options, cluster, name string) (*Explanation, *evaluate.Result, error) {
	// The app's own sources are fetched only once it is known to exist, and what can be said without them is said anyway.
	local := opts
	local.LocalOnly = true
	trace, err := evaluate.TraceApp(ctx, control, in, local, cluster, name)
	if err != nil {
		return nil, nil, err
	}
	if trace.Written == nil && trace.Result.Family != nil {
		// Its parent may be among what was not fetched.
		if trace, err = evaluate.TraceApp(ctx, control, in, opts, cluster, name); err != nil {
			return nil, nil, err
		}
	}
	app, state := find(trace.Result, cluster, name)
	if trace.Unlisted {
		state = Absent
	}
	e := &Explanation{
		Cluster: cluster, App: name, State: state, Parents: trace.Parents, Children: trace.Children,
		Row: trace.Row.Label(), Fields: []Value{}, Values: []Value{}, Keys: []Value{},
		Steps: append([]evaluate.Step{}, trace.Steps...), Problems: problemsOf(trace.Result, app, name),
	}
	if app != nil && len(app.Bundles) == 0 {
		if app.AppSet != "" {
			opts.AppSets = []string{app.AppSet}
		}
		fetched, err := evaluate.TraceApp(ctx, control, in, opts, cluster, name)
		if err != nil {
			return nil, nil, err
		}
		if withFiles, _ := find(fetched.Result, cluster, name); withFiles != nil {
			app, trace.Result.Bundles = withFiles, fetched.Result.Bundles
			trace.Overrides, e.Steps = fetched.Overrides, append([]evaluate.Step{}, fetched.Steps...)
		} else {
			e.Problems = append(e.Problems, unfetched(problemsOf(fetched.Result, app, name))...)
		}
	}
	if app != nil {
		for _, w := range trace.Result.Windows.For(app.Subject(cluster)) {
			e.Windows = append(e.Windows, w.Description)
		}
	}
	return e, trace.Result, e.addValues(trace, app)
}

func find(result *evaluate.Result, cluster, name string) (*evaluate.App, State) {
	holds := result.Holds
	if found := result.Clusters[cluster]; found != nil {
		if at := slices.IndexFunc(found.Apps, func(app *evaluate.App) bool { return app.Name == name }); at >= 0 {
			return found.Apps[at], Present
		}
		holds = slices.Concat(holds, found.Holds)
	}
	for _, hold := range holds {
		if hold.App == "" || hold.App == name {
			return nil, Held
		}
	}
	return nil, Absent
}

// problemsOf returns the problems that may concern an app, which is nil if it was not resolved.
func problemsOf(result *evaluate.Result, app *evaluate.App, name string) []v1alpha1.Problem {
	problems := []v1alpha1.Problem{}
	for _, problem := range result.Problems {
		if problem.App == name || problem.App == "" && (app == nil || problem.Severity == v1alpha1.SeverityWarning && problem.AppSet == app.AppSet) {
			problems = append(problems, problem)
		}
	}
	return problems
}

func unfetched(problems []v1alpha1.Problem) []v1alpha1.Problem {
	var warnings []v1alpha1.Problem
	for _, problem := range problems {
		if problem.Severity == v1alpha1.SeverityError {
			warnings = append(warnings, document.Warningf(problem.File, problem.Line, "the values in the source's own files are left out: %s", problem.Message))
		}
	}
	return warnings
}

func (e *Explanation) addValues(trace *evaluate.Trace, app *evaluate.App) error {
	row := rowStack(trace)
	shown := map[string]bool{}
	if app != nil {
		spec, err := appspec.Decode(app.Spec)
		if err != nil {
			return err
		}
		e.AppSet = app.AppSet
		if e.Fields, err = fields(spec.App, trace); err != nil {
			return err
		}
		for _, reference := range spec.ValuesFrom() {
			e.Problems = append(e.Problems, document.Warningf(trace.Written.File, trace.Written.Line, "%s", render.UnknownValues(spec.KeyOf(reference))))
		}
		for i := range spec.Sources {
			chart := helmSource{spec: spec, index: i, trace: trace, row: row, shown: shown}
			found, err := chart.values()
			if err != nil {
				return err
			}
			e.Values = append(e.Values, found...)
		}
	}
	for path, value := range leaves(trace.Keys) {
		if !shown[dotted(path)] {
			e.Keys = append(e.Keys, explainValue(path, value, row.writes(path)))
		}
	}
	return nil
}

func fields(app v1alpha1.App, trace *evaluate.Trace) ([]Value, error) {
	encoded, err := json.Marshal(v1alpha1.AppTemplate{Metadata: app.Metadata, Spec: app.Spec})
	if err != nil {
		return nil, err
	}
	var all v1alpha1.Values
	if err := json.Unmarshal(encoded, &all); err != nil {
		return nil, err
	}
	var found []Value
	for path, value := range leaves(values.Map(all)) {
		if !slices.Contains(path, "valuesObject") {
			found = append(found, explainValue(path, value, append(stack{{node: trace.Written}}.writes(path), overridesAt(trace, path)...)))
		}
	}
	return found, nil
}
