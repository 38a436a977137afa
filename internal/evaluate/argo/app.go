package argo

import (
	"encoding/json"
	"maps"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/evaluate/controlrepo"
	"github.com/hubward/hubward/internal/evaluate/template"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/render/appspec"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const lastAppliedAnnotation = "kubectl.kubernetes.io/last-applied-configuration"

// conversion turns one Application into an App.
type conversion struct {
	owner    *compiled
	places   *destinations
	projects *projects
	plugins  *plugins
	lineage  Lineage
	from     application
	// project is the name of the app's, once that is known to be usable.
	project string
	controlrepo.Finished
}

func (c *conversion) warnf(field, format string, args ...any) {
	c.Warnings = append(c.Warnings, document.FieldErrorf(field, format, args...))
}

// finish makes an App of a rendered template, or of a standalone Application.
func (c *conversion) finish(rendered, row values.Map) error {
	rendered, err := c.owner.applyPatch(rendered, row)
	if err != nil {
		return err
	}
	return c.convert(rendered)
}

// convert leaves in App, when it fails, as much of the app's identity as it has found.
func (c *conversion) convert(rendered values.Map) (err error) {
	name, _ := values.Lookup(rendered, "metadata.name")
	c.App = values.Map{"metadata": values.Map{"name": name}}
	if !template.Fits(rendered, limit.SpecBytes) {
		return appspec.ErrTooLarge
	}
	if rendered, err = c.decode(rendered); err != nil {
		return err
	}
	about, spec := c.from.Metadata, c.from.Spec
	app := v1alpha1.App{
		APIVersion: v1alpha1.APIVersion, Kind: v1alpha1.KindApp,
		Metadata: v1alpha1.Metadata{Name: about.Name, Labels: about.Labels, Annotations: maps.Clone(about.Annotations)},
		Spec:     v1alpha1.AppSpec{Project: spec.Project, Destination: v1alpha1.Destination{Namespace: spec.Destination.Namespace}},
	}
	// In an export from a cluster this repeats the whole document.
	delete(app.Metadata.Annotations, lastAppliedAnnotation)
	app.Spec.Destination.Name, err = c.places.find(spec.Destination)
	c.App["spec"] = values.Map{"destination": values.Map{"name": app.Spec.Destination.Name}}
	if err != nil {
		return err
	}
	// A cluster that is not in the map fails later, with a suggestion.
	if to := c.places.byCluster[app.Spec.Destination.Name]; to != nil {
		if err := c.confine(app.Spec.Destination.Name, to); err != nil {
			return err
		}
	}
	if err := c.sources(rendered, &app.Spec); err != nil {
		return err
	}
	if app.Spec.SyncPolicy, err = c.syncPolicy(); err != nil {
		return err
	}
	if err := c.ignoreDifferences(&app.Spec); err != nil {
		return err
	}

	encoded, err := json.Marshal(app)
	if err != nil {
		return err
	}
	return (*v1alpha1.Values)(&c.App).UnmarshalJSON(encoded)
}
