package evaluate

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/evaluate/controlrepo"
	"github.com/hubward/hubward/internal/evaluate/generator"
	"github.com/hubward/hubward/internal/evaluate/template"
	"github.com/hubward/hubward/internal/render/bundle"
	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// resolved is the app of one row, and what it was made from besides the row and the set.
type resolved struct {
	// app is nil for a row that failed, and is remembered only for its cost.
	app       *App
	cluster   string
	dependsOn []string
	address   string
	cost
	files *appFiles
	// converted is nil for an app of one of our own documents.
	converted *converted
	// admitted is the hash of what its projects allowed it.
	admitted values.Hash
}

// elsewhere stands, while scouting, for a row whose app is for another cluster than Argo CD's own. The set's hash covers which that is.
var elsewhere = new(resolved)

// job is one row on its way to becoming an app.
type job struct {
	set *controlrepo.AppSet
	// template and row are nil for a standalone App.
	template *template.Tree
	row      *generator.Row
	// generator is the index of the one that gave the row.
	generator int

	// A job ends with resolved, with err, or with neither if its cluster was not asked for.
	resolved *resolved
	err      error
	id       identity
	// namespace is the destination's, if the template was rendered.
	namespace *string
	// scope is what the app may want if it fails, where that is known better than for its set.
	scope *v1alpha1.Permit
	// cost is set once the job has been tried, or is known to cost what it did before.
	cost cost
}

// key is equal for the jobs of a set that give the same app.
func (j *job) key() values.Hash {
	if j.row == nil {
		return values.Hash{}
	}
	return j.row.Hash.And(values.Hash{uint64(j.generator)})
}

// node returns where the job's app is written.
func (j *job) node() *document.Node {
	switch {
	case j.set.Standalone != nil:
		return j.set.Standalone
	case j.template == nil || j.row.App() != nil:
		return j.set.Node.Get("spec", "generators")
	}
	return j.template.Node
}

// reusable reports whether the same row of the same set, with the same layers, would still give the same app.
func (r *round) reusable(ctx context.Context, set *controlrepo.AppSet, earlier *resolved) bool {
	ctx = source.WithProject(ctx, earlier.app.Project)
	finder := r.files.of(earlier.app.Project)
	return r.clusters[earlier.cluster] != nil && r.opts.wantsCluster(earlier.cluster) && r.isStillAdmitted(set, earlier) &&
		finder.unchanged(ctx, earlier.files) && earlier.converted.stands(ctx, finder)
}

func (r *round) resolve(ctx context.Context, j *job) {
	defer func() {
		if cause := recover(); cause != nil {
			j.resolved, j.err = nil, j.node().Errorf("internal error: %v", cause)
		}
	}()
	made, err := r.render(j)
	j.cost, j.scope = made.cost, made.Scope
	if err == nil {
		err = r.complete(ctx, j, &made)
	}
	if err != nil {
		r.identifyTamed(j, made.keys)
	}
	switch {
	case r.clusters[j.id.cluster] != nil && !r.opts.wantsCluster(j.id.cluster):
	case errors.Is(err, source.ErrPending), errors.Is(err, generator.ErrBrokenCluster), errors.Is(err, errParentUnknown):
		j.err = err
	case err != nil:
		j.err = maskRow(j.node().Blame(err), made.keys)
	}
	r.observer.sawJob(j, made)
}

// rendering is a row's app before it is checked.
type rendering struct {
	controlrepo.Finished
	// keys are the row's, with the layers in its values.
	keys values.Map
	// overrides are the files that went over the app's sources.
	overrides []controlrepo.Override
	cost
}

// render fills in the template. When that fails, it leaves in the job as much of the app's identity as is certain.
func (r *round) render(j *job) (made rendering, err error) {
	keys, err := j.row.Keys()
	whole := j.set.Standalone
	if whole == nil {
		whole = j.row.App()
	}
	complete := err == nil
	switch {
	case err != nil:
	case whole != nil:
		made.App = whole.Map()
	case j.template == nil:
		err = errors.New("the row is not a whole App, and the AppSet has no template")
	default:
		if made.keys, made.layers, err = r.layers.Apply(j.set.Layers, keys, &made.work); err != nil {
			keys, complete = values.With(keys, generator.ValuesKey, unknownValues{}), false
			break
		}
		var rendered any
		keys = made.keys
		rendered, err = j.template.Expand(keys, template.Expansion{Work: &made.work})
		made.App, _ = rendered.(values.Map)
	}
	made.keys = keys
	if err != nil {
		j.id = j.partialIdentity(keys, complete)
		return made, err
	}
	if j.set.Team != nil {
		if made.App, err = j.set.Team.Adopt(made.App, j.set.Home); err != nil {
			if j.set.Finish == nil {
				j.id, _ = identify(made.App, keys)
			}
			return made, err
		}
	}
	if j.set.Finish != nil {
		namespace, _ := values.Lookup(made.App, "spec.destination.namespace")
		text, _ := namespace.(string)
		j.namespace = &text
		if made.Finished, err = j.set.Finish(made.App, keys); err != nil {
			j.id, _ = identify(made.App, nil)
		}
	}
	return made, err
}

// partialIdentity finds what it can of a failed row's identity.
func (j *job) partialIdentity(keys values.Map, complete bool) identity {
	mayPrintApps := slices.ContainsFunc(j.set.Generators, (*generator.Generator).PrintsApps)
	if j.set.Finish != nil || j.template == nil || mayPrintApps && !complete {
		return identity{}
	}
	return partialIdentity(j.template, keys, complete)
}

// complete checks a rendered app, finds its files and encodes it.
func (r *round) complete(ctx context.Context, j *job, made *rendering) error {
	var unidentified error
	j.id, unidentified = identify(made.App, made.keys)
	app, err := decodeApp(made.App, j.id.cluster)
	switch {
	case app == nil:
		return err // An unknown field is the likeliest cause of any other mistake.
	case unidentified != nil:
		return unidentified
	case r.clusters[j.id.cluster] == nil:
		return document.FieldErrorf(destinationField, "cluster %q is not in the cluster map", j.id.cluster)
	case err != nil || !r.opts.wantsCluster(j.id.cluster):
		return err
	}
	if j.set.Finish == nil {
		if made.Admission, err = r.admit(app); err != nil {
			return err
		}
	}
	ctx = source.WithProject(ctx, cmp.Or(app.Spec.Project, defaultProject))
	finder := r.files.of(source.ProjectOf(ctx))
	var conversion *converted
	var files *appFiles
	rules := bundle.Rules{Confined: j.set.Permit != nil || j.set.Ephemeral || made.Permit != nil, Argo: j.set.Finish != nil, Repos: made.Repos}
	if j.set.Finish != nil {
		conversion, files, err = finder.findConverted(ctx, app, made, rules)
	} else {
		foldTagPrefixes(&app.Spec, false)
		files, err = finder.find(ctx, app.Spec.AllSources(), rules)
	}
	if err != nil {
		r.reads.addFailed(j.id.cluster, j.id.app, finder.inputs.readsOf(app.Spec.AllSources(), nil), err)
		return blameSource(j.node(), &app.Spec, err)
	}
	encoded, err := encodeApp(app, j.set, &made.Finished, files)
	if err == nil {
		j.resolved = &resolved{app: encoded, cluster: j.id.cluster, dependsOn: app.Spec.DependsOn, cost: made.cost, files: files, converted: conversion, admitted: made.Hash}
		j.resolved.address = app.Metadata.Annotations[v1alpha1.AnnotationAddress]
	}
	return err
}

func blameSource(node *document.Node, spec *v1alpha1.AppSpec, err error) error {
	if _, placed := errors.AsType[v1alpha1.Problem](err); placed || errors.Is(err, source.ErrPending) {
		return err
	}
	if _, inField := errors.AsType[*document.FieldError](err); inField {
		return err
	}
	line := node.LineOf("spec", "sources")
	if spec.Source != nil {
		line = node.LineOf("spec", "source", "path")
	}
	return document.Errorf(node.File, line, "%v", err)
}
