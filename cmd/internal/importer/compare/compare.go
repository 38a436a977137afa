// Package compare says, app by app, whether Hubward makes of a repo what a running Argo CD does. It only reads.
package compare

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/hubward/hubward/cmd/internal/preview"
	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/internal/evaluate/argo"
	"github.com/hubward/hubward/internal/evaluate/controlrepo"
	"github.com/hubward/hubward/internal/kube/mask"
	"github.com/hubward/hubward/internal/render"
	"github.com/hubward/hubward/internal/render/appspec"
	"github.com/hubward/hubward/internal/render/worker"
	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Request is a repo and the Argo CD to hold it against.
type Request struct {
	Control   filetree.Tree
	Inputs    source.Inputs
	Documents []argo.Live
	// TrackingLabel is set where Argo CD tracks objects by a label of its operator's choice.
	TrackingLabel string
	// Reach connects to a cluster by the server that Argo CD knows it by. It gives nil for one that the caller has no way into.
	Reach    Reach
	Workers  *worker.Pool
	Progress func(done, total int)
}

// comparison is the work on one Request.
type comparison struct {
	Request

	// repo is what Hubward makes of the repo, and live what it makes of Argo CD's Applications as they are.
	repo, live *fleet
	renderer   *render.Isolated
	clusters   *clusters
}

// Run compares every app that either side has.
func Run(ctx context.Context, request Request) (*Report, error) {
	c := &comparison{Request: request, renderer: render.Isolate(request.Workers), clusters: &clusters{reach: request.Reach}}
	if err := c.evaluate(ctx); err != nil {
		return nil, err
	}
	apps := slices.DeleteFunc(slices.Clone(request.Documents), func(one argo.Live) bool { return !one.IsApp() })
	report := &Report{Apps: make([]App, len(apps))}
	err := preview.Options{Progress: request.Progress}.ForEach(ctx, len(apps), func(i int) { report.Apps[i] = c.app(ctx, apps[i]) })
	if err != nil {
		return nil, err
	}
	compared := map[[2]string]bool{}
	for _, app := range report.Apps {
		compared[[2]string{app.Cluster, app.Name}] = true
	}
	for _, placed := range (preview.Selection{}).In(c.repo.Result) {
		if !compared[[2]string{placed.Cluster, placed.Name}] {
			report.Apps = append(report.Apps, App{Name: placed.Name, Cluster: placed.Cluster, Verdict: Extra, Reason: "Argo CD has no such app"})
		}
	}
	for _, problem := range c.repo.Problems {
		if problem.App == "" && problem.Severity == v1alpha1.SeverityError {
			report.Problems = append(report.Problems, problem)
		}
	}
	report.finish()
	return report, nil
}

// fleet is an evaluation, by the names of its apps.
type fleet struct {
	*evaluate.Result

	apps map[string][]preview.Placed
}

func newFleet(result *evaluate.Result) *fleet {
	f := &fleet{Result: result, apps: map[string][]preview.Placed{}}
	for _, placed := range (preview.Selection{}).In(result) {
		f.apps[placed.Name] = append(f.apps[placed.Name], placed)
	}
	return f
}

// find prefers the app on a cluster to another of its name.
func (f *fleet) find(name, cluster string) (preview.Placed, bool) {
	apps := f.apps[name]
	if len(apps) == 0 {
		return preview.Placed{}, false
	}
	return apps[max(0, slices.IndexFunc(apps, func(one preview.Placed) bool { return one.Cluster == cluster }))], true
}

func (f *fleet) errorOf(name string) (found v1alpha1.Problem, has bool) {
	problems := f.ProblemsWhere(func(problem v1alpha1.Problem) bool {
		return problem.App == name && problem.Severity == v1alpha1.SeverityError
	})
	if len(problems) == 0 {
		return found, false
	}
	return problems[0], true
}

// evaluate puts the live Applications through the same reading as the repo's, so that defaults and spellings do not differ.
func (c *comparison) evaluate(ctx context.Context) error {
	evaluator, options := evaluate.New(), evaluate.Options{Workers: c.Workers}
	result, err := evaluator.Evaluate(ctx, c.Control, c.Inputs, options)
	if err != nil {
		return err
	} else if result.MapUnknown && len(result.Problems) > 0 {
		return result.Problems[0]
	}
	c.repo = newFleet(result)
	withLive, err := withDocuments(c.Control, c.Documents)
	if err != nil {
		return err
	}
	if result, err = evaluator.Evaluate(ctx, withLive, c.Inputs, options); err != nil {
		return err
	}
	c.live = newFleet(result)
	return nil
}

// withDocuments returns the repo with the live Applications and AppProjects as its only documents.
func withDocuments(control filetree.Tree, documents []argo.Live) (filetree.Tree, error) {
	const dir = "(Argo CD)"
	config, err := (&controlrepo.Loader{Documents: new(document.Cache)}).Config(control)
	if err != nil {
		return nil, err
	}
	content := map[string]any{controlrepo.ConfigFile: v1alpha1.ControlRepo{
		APIVersion: v1alpha1.APIVersion, Kind: v1alpha1.KindControlRepo,
		Spec: v1alpha1.ControlRepoSpec{
			ClusterMap: config.ClusterMap, RepoURLs: config.RepoURLs, GlobalProjects: config.GlobalProjects, AppSets: []string{dir + "/**"},
		},
	}}
	for _, one := range documents {
		if one.IsApp() || one.IsProject() {
			content[strings.Join([]string{dir, one.GetKind(), one.GetNamespace(), one.GetName() + ".json"}, "/")] = one.Written()
		}
	}
	files := make(map[string]string, len(content))
	for name, value := range content {
		encoded, err := json.Marshal(value)
		if err != nil {
			return nil, err
		}
		files[name] = string(encoded)
	}
	return filetree.Overlay(control, filetree.Files(files)), nil
}

func (c *comparison) app(ctx context.Context, live argo.Live) App {
	theirs, readable := c.live.find(live.GetName(), "")
	ours, made := c.repo.find(live.GetName(), theirs.Cluster)
	app := App{Name: live.GetName(), Cluster: cmp.Or(ours.Cluster, theirs.Cluster)}
	if !made {
		return c.unmade(app, live)
	}
	if !readable {
		problem, _ := c.live.errorOf(app.Name)
		return app.is(Differs, "Argo CD's Application is not the one in git, and Hubward would refuse it: %s", problem.Message)
	}
	spec, err := appspec.Decode(ours.Spec)
	if err == nil {
		app.Fields, err = compareApps(theirs, live, spec)
	}
	if err != nil {
		return app.is(Unchecked, "%v", err)
	}
	return c.objects(ctx, app, live, spec)
}

// unmade judges an Application for which Hubward has no app. That is right for one which only makes documents.
func (c *comparison) unmade(app App, live argo.Live) App {
	if problem, held := c.repo.errorOf(app.Name); held {
		app.Cluster = cmp.Or(app.Cluster, problem.Cluster)
		return app.is(Held, "%v", problem)
	}
	documents, isParent := c.repo.Parents[app.Name]
	status := live.Status()
	switch _, app.Objects = compareNames(status.Resources, documents, nil, true); {
	case !isParent:
		app.Objects = nil
		return app.is(Missing, "nothing that the roots lead to makes it")
	case !status.Rendered():
		app.Objects = nil
		return app.is(Unchecked, notRendered)
	case len(app.Objects) > 0:
		return app.is(Differs, "an app of apps")
	}
	return app.is(Same, "an app of apps; its apps are listed by themselves")
}

func compareApps(theirs preview.Placed, live argo.Live, ours *appspec.Spec) ([]preview.FieldChange, error) {
	spec, err := appspec.Decode(theirs.Spec)
	if err != nil {
		return nil, err
	}
	// Hubward may make an app manual that Argo CD syncs, and would do so on both sides.
	spec.App.Spec.SyncPolicy.Manual = new(!live.Automated())
	return preview.CompareFields(spec.App.Spec, ours.App.Spec, func() *mask.Secrets {
		var secrets mask.Secrets
		secrets.AddDocument(live.Object["spec"])
		return &secrets
	})
}
