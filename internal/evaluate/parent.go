package evaluate

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/evaluate/controlrepo"
	"github.com/hubward/hubward/internal/render"
	"github.com/hubward/hubward/internal/render/appspec"
	"github.com/hubward/hubward/internal/render/bundle"
	"github.com/hubward/hubward/internal/render/worker"
	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// rootPrefix begins the name of a root among those of apps.
const rootPrefix = "/"

var errNoDocuments = errors.New("this root renders no Application, ApplicationSet or AppProject")

// parent is an app on Argo CD's own cluster, or a directory among the roots, with the documents that it renders.
type parent struct {
	v1alpha1.Parent
	offspring
	// from is nil for a root.
	from    *member
	app     *App
	cluster string
	blank   []source.File
	// The rest of its policy, as far as that concerns its children.
	manual, prunes, keeps, allowsEmpty bool

	// err says why its documents are unknown, and unread that they were not looked for.
	err    error
	unread bool
	// unlisted says that it has nothing to apply.
	unlisted bool
	// likely says that it looks like an app of apps, for when nothing more is known.
	likely bool
}

// name is the parent's in a brood.
func (p *parent) name() string {
	if p.Root != "" {
		return rootPrefix + p.Root
	}
	return p.App
}

func describeParent(name string) string {
	if root, isRoot := strings.CutPrefix(name, rootPrefix); isRoot {
		return v1alpha1.Parent{Root: root}.String()
	}
	return v1alpha1.Parent{App: name}.String()
}

// problem places a parent's error.
func (p *parent) problem() v1alpha1.Problem {
	if problem, placed := errors.AsType[v1alpha1.Problem](p.err); placed && problem.File != "" {
		return problem
	}
	return document.Errorf(p.File, p.Line, "%v", p.err)
}

// probeRoot renders a directory as `kubectl apply -k` or `helm template` would.
func (d *discovery) probeRoot(ctx context.Context, dir controlrepo.RootDirectory) *parent {
	p := &parent{Parent: v1alpha1.Parent{Root: dir.Path, File: controlrepo.ConfigFile, Line: dir.Line}, prunes: true, allowsEmpty: true, likely: true}
	app := &v1alpha1.App{Metadata: v1alpha1.Metadata{Name: "root"}}
	app.Spec.Source, app.Spec.Destination.Namespace = &v1alpha1.Source{Path: dir.Path}, defaultHome
	files, err := d.fetching.find(source.WithProject(ctx, defaultProject), app.Spec.AllSources(), bundle.Rules{Argo: true})
	if p.err = err; err == nil {
		p.app, p.err = encodeApp(app, &controlrepo.AppSet{}, &controlrepo.Finished{ReadsDocuments: true}, files)
	}
	if p.err == nil {
		p.blank = files.blank
		d.render(ctx, p, d.fetching.bundlesOf(p.app))
	}
	return p
}

// probe finds what an app renders of Argo CD's documents. Most apps' files show that they cannot give any.
func (d *discovery) probe(ctx context.Context, from *member, one placement) *parent {
	p := &parent{
		Parent: v1alpha1.Parent{App: one.app.Name, AppSet: one.app.AppSet, File: one.set.Node.File, Line: one.set.Node.Line},
		from:   from, app: one.app, cluster: one.cluster, blank: one.app.Blank, likely: d.looksLikeParent(from, one.app.Namespace),
	}
	p.hasMore = true
	finder := d.round.files
	if one.app.Incomplete {
		if finder = d.complete(ctx, p, one); finder == nil {
			p.unread = true
			return p
		}
	}
	bundles := finder.bundlesOf(p.app)
	found := d.prober.tracesOf(p.app, bundles)
	if !found.mayGiveDocuments() && d.remembered[p.name()] == nil {
		return p
	}
	spec, err := appspec.Decode(p.app.Spec)
	if p.err = err; err != nil {
		return p
	}
	policy := spec.App.Spec.SyncPolicy
	p.manual, p.prunes, p.allowsEmpty, p.keeps = *policy.Manual, *policy.Prune, *policy.AllowEmpty, spec.KeepOnRemoval || !*policy.Prune
	p.likely = p.likely || found&writesKind != 0
	if len(spec.ValuesFrom()) > 0 && (found&writesKind != 0 || d.remembered[p.name()] != nil) {
		// Without those values it may render no documents, which would remove its children.
		p.err = render.ErrParentReadsValues
		return p
	}
	d.render(ctx, p, bundles)
	// An ordinary app that has become empty must not pass for one that was removed.
	p.unlisted = p.err == nil && !p.hasMore && (len(p.documents) > 0 || found&writesKind != 0)
	return p
}

// looksLikeParent goes by a destination namespace, and by being the one app that the roots have.
func (d *discovery) looksLikeParent(from *member, namespace string) bool {
	isRoot := from.depth == 0 && from.kind == kindApplication
	return namespace == cmp.Or(d.home, defaultHome) || isRoot && (namespace == "" || d.rootApps == 1 && from.readsGit())
}

// complete resolves again an app that LocalOnly left without files, and returns who has them. It goes beyond the control
// repo only for one that looks like an app of apps.
func (d *discovery) complete(ctx context.Context, p *parent, one placement) *fileFinder {
	// A set often gives one namespace to directories that each name their own.
	p.likely = p.likely && (one.set.Standalone != nil || slices.ContainsFunc(one.files.written, func(written v1alpha1.Source) bool {
		url, _ := d.fetching.inputs.canonical(written.RepoURL, "")
		return url != ""
	}))
	wider := *d.round
	if wider.files = d.nearby; p.likely {
		wider.files = d.fetching
	}
	j := &job{set: one.set, template: one.template, row: one.row}
	if wider.resolve(ctx, j); j.resolved == nil || j.resolved.app.Incomplete {
		p.err = j.err
		return nil
	}
	p.app = j.resolved.app
	return wider.files
}

// render keeps a parent's random values, so that its other versions and the next evaluation get the same.
func (d *discovery) render(ctx context.Context, p *parent, bundles map[digest.Digest][]byte) {
	found, err := d.rendered.Get(p.app.Digest, func() (*offspring, error) {
		d.mu.Lock()
		drawn := slices.Concat(d.draws[p.name()], d.known.Draws[p.name()])
		d.mu.Unlock()
		return d.prober.render(ctx, d.opts.Workers, p.app, bundles, drawn)
	})
	d.mu.Lock()
	defer d.mu.Unlock()
	if p.err = err; err == nil {
		p.offspring = *found
		if fresh := unknownDraws(found.draws, d.draws[p.name()]); len(fresh) > 0 {
			d.draws[p.name()] = append(d.draws[p.name()], fresh...)
		}
	} else if errors.Is(err, worker.ErrUnavailable) {
		d.unavailable = err
	}
}

// bundlesOf returns the bundles of an app whose files the finder has found.
func (f *fileFinder) bundlesOf(app *App) map[digest.Digest][]byte {
	f.mu.Lock()
	defer f.mu.Unlock()
	bundles := make(map[digest.Digest][]byte, len(app.Bundles))
	for _, name := range app.Bundles {
		bundles[name] = f.bundles[name]
	}
	return bundles
}
