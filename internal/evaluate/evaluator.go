package evaluate

import (
	"cmp"
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/evaluate/argo"
	"github.com/hubward/hubward/internal/evaluate/controlrepo"
	"github.com/hubward/hubward/internal/evaluate/generator"
	"github.com/hubward/hubward/internal/evaluate/layer"
	"github.com/hubward/hubward/internal/evaluate/script"
	"github.com/hubward/hubward/internal/evaluate/tenancy"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/render/bundle"
	"github.com/hubward/hubward/internal/render/worker"
	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Options narrow or extend an evaluation.
type Options struct {
	// LocalOnly fetches none of an app's files from outside the control tree. An app that needs some is Incomplete.
	LocalOnly bool
	// Clusters, if set, are the only ones whose apps are resolved.
	Clusters []string
	// Apps, if set, are the only ones whose problems are listed.
	Apps []string
	// AppSets, if set, are the only ones that are evaluated, and dependsOn is not checked.
	AppSets []string
	// Projects, if set, are the only ones whose problems are sure to be listed. Other apps are resolved as with LocalOnly.
	// Such a project gets a name that another team wants too, unless Family says who had it.
	Projects []string
	// ExtraClusters are added to the map where it lacks their names.
	ExtraClusters map[string]v1alpha1.Values
	// ControlURLs are further URLs that mean the control repo.
	ControlURLs []string
	// Family is that of the evaluation before, if there was one. It says which children a parent had that now fails,
	// and which names each team had.
	Family []byte
	// Workers pack the apps' files, and run scripts. Without any that is done in this process, with no bound on time or memory.
	Workers *worker.Pool
	// Scripts hears of the scripts that are run.
	Scripts script.Listener
}

// Evaluator evaluates one control repo at a time. It remembers the last evaluation, and only that one, so as to
// redo no more than what changed: give each series of related evaluations an Evaluator of its own.
type Evaluator struct {
	documents document.Cache
	loader    controlrepo.Loader
	argo      argo.Converter
	packer    *bundle.Packer
	// resolved has, for each set's hash, the app of each row.
	resolved map[values.Hash]rowApps
	// scouted is resolved for the search for apps of apps.
	scouted map[values.Hash]rowApps
	prober  prober
	scripts script.Cache
}

type rowApps map[values.Hash]*resolved

// New returns an Evaluator that remembers nothing yet.
func New() *Evaluator {
	e := &Evaluator{packer: bundle.NewPacker()}
	e.loader.Documents, e.loader.Converter = &e.documents, e.argo.Convert
	return e
}

// round is one evaluation.
type round struct {
	opts     Options
	clusters map[string]*generator.Cluster
	env      *generator.Env
	layers   *layer.Reader
	files    *fileFinder
	reads    *Reads
	// projects returns those that are known so far. teams are by name, and nil while scouting.
	projects func() *tenancy.Set
	teams    map[string]*team
	// observer is nil unless an app is being explained.
	observer *observer
	// parentage is nil in a repo with no roots, and in the round that is scouting for it.
	parentage *pass
	scouting  bool
}

// Evaluate resolves the apps of every cluster. What goes wrong is in the result, as problems and holds:
// the only errors are the context's, and that no worker can be started.
func (e *Evaluator) Evaluate(ctx context.Context, control filetree.Tree, in source.Inputs, opts Options) (*Result, error) {
	return e.evaluate(ctx, control, in, &round{opts: opts})
}

func (e *Evaluator) evaluate(ctx context.Context, control filetree.Tree, in source.Inputs, r *round) (*Result, error) {
	fleet := newFleet(control.Commit(), r.opts)
	r.reads = fleet.result.Reads
	loaded, err := e.load(ctx, control, recordedInputs{in, r.reads}, r, fleet)
	if err != nil {
		fleet.result.MapUnknown = true
		fleet.holdEverything(err)
		return fleet.finish(), ctx.Err()
	}
	sets, err := e.gather(ctx, r, fleet, loaded)
	if err != nil {
		return nil, err
	}

	outcomes := make([]*setOutcome, len(sets))
	var running errgroup.Group
	running.SetLimit(limit.ConcurrentAppSets)
	for i, set := range sets {
		running.Go(func() error {
			outcomes[i] = r.evaluateSet(ctx, set, e.resolved[set.Hash])
			return ctx.Err()
		})
	}
	if err := cmp.Or(running.Wait(), ctx.Err(), r.files.packer.Err(), r.env.Scripts.Err()); err != nil {
		return nil, err
	}

	fleet.refuseCostly(outcomes)
	e.resolved = make(map[values.Hash]rowApps, len(sets))
	for _, outcome := range outcomes {
		e.resolved[outcome.set.Hash] = outcome.resolved
		fleet.add(outcome)
	}
	if r.parentage != nil {
		fleet.conclude(r.parentage, outcomes)
		r.reads.addParents(r.parentage)
	}
	e.prober.sweep()
	e.scripts.Sweep()
	e.documents.Sweep()
	e.loader.Sweep()
	fleet.result.Bundles = r.files.bundles
	fleet.holdTeams()
	fleet.addWindows(r, loaded.config, sets)
	result := fleet.finish()
	fleet.remember()
	return result, nil
}

// loadedRepo is what the control repo's own files say.
type loadedRepo struct {
	config    *controlrepo.Config
	clusters  *controlrepo.ClusterMap
	documents *controlrepo.Documents
}

// load reads the control repo's own documents. An error leaves the cluster map unknown.
func (e *Evaluator) load(ctx context.Context, control filetree.Tree, in source.Inputs, r *round, fleet *fleet) (*loadedRepo, error) {
	config, err := e.loader.Config(control)
	if err != nil {
		fleet.result.HealthUnknown = true
		return nil, err
	}
	fleet.result.Guard, fleet.result.Health, fleet.result.HealthLines = config.DeletionGuard, config.Health, config.HealthLines()
	fleet.result.Notifications = map[string]Notifications{"": {All: config.Notifications}}
	fleet.result.Reads.ControlURLs = slices.Concat(config.RepoURLs, r.opts.ControlURLs)
	inputs := newControlInputs(in, control, fleet.result.Reads.ControlURLs)
	config.ControlURLs, config.IsControl = r.opts.ControlURLs, func(url string) bool { return inputs.RepoName(url) == "" }
	clusterMap, err := e.loader.ClusterMap(readingFor(ctx, Reader{}), config, inputs)
	if err != nil {
		return nil, err
	}
	for name, keys := range r.opts.ExtraClusters {
		if clusterMap.Clusters[name] == nil {
			clusterMap.Clusters[name] = &generator.Cluster{Keys: values.With(keys, generator.ClusterKey, name)}
		}
	}
	fleet.addClusters(clusterMap)
	for _, file := range clusterMap.Blank {
		fleet.result.doubts.addBlank(inputs.canonicalFile(file)).readBy("", "")
	}

	r.clusters, r.projects = clusterMap.Clusters, e.argo.Projects
	r.env = &generator.Env{Inputs: inputs, Documents: &e.documents, Clusters: r.clusters, Scripts: e.scripts.Begin(r.opts.Workers, r.opts.Scripts)}
	r.layers = &layer.Reader{Tree: control, Documents: &e.documents}
	e.argo.ReadPlugins(control)
	r.files = newFileFinder(e.packer, inputs, r.opts)

	return &loadedRepo{config, clusterMap, e.loader.AppSets(control, config, clusterMap)}, nil
}

// gather returns the sets to evaluate, with those that apps of apps make. Its errors are those of Evaluate.
func (e *Evaluator) gather(ctx context.Context, r *round, fleet *fleet, repo *loadedRepo) (sets []*controlrepo.AppSet, err error) {
	documents := repo.documents
	fleet.addTeams(documents)
	r.teams = fleet.teamsByName
	if len(repo.config.Roots) == 0 {
		e.scouted = nil
		fleet.problems.add(e.argo.ReadProjects(documents, repo.config)...)
	} else if r.parentage, err = e.discover(ctx, r, repo.config, repo.clusters, documents); err != nil {
		return nil, err
	} else {
		fleet.problems.add(r.parentage.addTo(documents)...)
	}
	fleet.platformUnknown = len(documents.Unreadable) > 0
	fleet.describeProjects(r.projects())
	if len(documents.Teams) > 0 {
		r.files.layout = documents.Layout(repo.config, projectOf)
		documents.Sets = append(documents.Sets, e.readTeams(ctx, r, fleet, documents)...)
	}
	r.files.teamValues = r.valueFilesOf(ctx, documents.Sets)
	r.files.packer.WithValueFiles(r.files.teamValues[""])
	fleet.problems.add(documents.Warnings...)
	for _, problem := range documents.Unreadable {
		fleet.holdEverything(problem)
	}
	return slices.DeleteFunc(documents.Sets, func(set *controlrepo.AppSet) bool {
		// A broken set with no name might be any of those asked for.
		return len(r.opts.AppSets) > 0 && !slices.Contains(r.opts.AppSets, set.Name) && (set.Name != "" || set.Err == nil)
	}), nil
}

func (o Options) wantsCluster(name string) bool {
	return len(o.Clusters) == 0 || slices.Contains(o.Clusters, name)
}

// listsProblemsOf reports whether the problems of an app are wanted. An empty name may be any app's.
func (o Options) listsProblemsOf(app string) bool {
	return app == "" || len(o.Apps) == 0 || slices.Contains(o.Apps, app)
}
