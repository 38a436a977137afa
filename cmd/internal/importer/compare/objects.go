package compare

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hubward/hubward/cmd/internal/preview"
	"github.com/hubward/hubward/internal/evaluate/argo"
	"github.com/hubward/hubward/internal/kube/apply"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/internal/kube/mask"
	"github.com/hubward/hubward/internal/render"
	"github.com/hubward/hubward/internal/render/appspec"
)

const notRendered = "Argo CD has not rendered it; see its conditions"

// objects gives the verdict on an app that both sides have. Hooks are left out, since Argo CD lists only those that happen to exist.
func (c *comparison) objects(ctx context.Context, app App, live argo.Live, spec *appspec.Spec) App {
	to := c.clusters.open(argo.ServerOf(app.Cluster, c.repo.Clusters[app.Cluster].Keys))
	rendered, err := c.renderer.App(ctx, render.Request{Spec: spec, Bundles: c.repo.Bundles, Cluster: to.Cluster, Placeholders: true})
	if err != nil {
		return app.is(Held, "%v", err)
	}
	status := live.Status()
	if status.Rendered() {
		var shared []*unstructured.Unstructured
		shared, app.Objects = compareNames(status.Resources, c.repo.Parents[app.Name], rendered.Objects, to.unreached == nil)
		if err := c.content(ctx, &app, to, shared, spec); err != nil {
			return app.is(Unchecked, "%v", err)
		}
	}
	switch {
	case len(rendered.Sealed) > 0 && len(app.Fields) == 0 && len(app.Objects) > 0:
		app.Objects = nil
		return app.is(Unchecked, "the names of its objects may depend on encrypted values")
	case len(app.Fields)+len(app.Objects) > 0:
		return app.is(Differs, "%s", likelyCause(app, status, rendered))
	case !status.Rendered():
		return app.is(Unchecked, notRendered)
	case status.Sync.Status == "OutOfSync":
		return app.is(Same, "but Argo CD shows it out of sync, so a move may change the cluster")
	}
	return app.is(Same, "")
}

func likelyCause(app App, status argo.Status, rendered *render.Result) string {
	switch {
	case len(app.Fields) > 0:
		return "the Application is not what git gives"
	case status.Sync.Status == "OutOfSync":
		return "Argo CD is out of sync too; sync it and compare again"
	case len(rendered.Draws) > 0:
		return "the chart makes values at random"
	case status.Sync.Revision != "":
		return fmt.Sprintf("Argo CD is at %.12s", status.Sync.Revision)
	}
	return ""
}

// compareNames returns the objects that both sides make, and a change for each of the others. Without the cluster,
// a render cannot know that a custom kind has no namespace.
func compareNames(theirs []argo.Resource, documents []manifest.Key, ours []*unstructured.Unstructured, scopesKnown bool) (shared []*unstructured.Unstructured, changes []preview.ObjectChange) {
	judged := slices.ContainsFunc(theirs, func(one argo.Resource) bool { return one.Status != "" })
	left := map[manifest.Key]argo.Resource{}
	for _, one := range theirs {
		if !one.Hook && !one.RequiresPruning {
			left[one.Key] = one
		}
	}
	for _, key := range documents {
		if _, found := left[key]; !found {
			changes = append(changes, preview.ObjectChange{Key: key, Action: preview.Added})
		}
		delete(left, key)
	}
	for _, object := range ours {
		key := manifest.KeyOf(object)
		if _, found := left[key]; !found && !scopesKnown {
			key.Namespace = ""
		}
		if _, found := left[key]; found {
			shared = append(shared, object)
			delete(left, key)
		} else if !manifest.IsMetadataOnly(object) {
			changes = append(changes, preview.ObjectChange{Key: manifest.KeyOf(object), Action: preview.Added})
		}
	}
	for key, one := range left {
		if one.Status != "" || !judged {
			changes = append(changes, preview.ObjectChange{Key: key, Action: preview.Removed})
		}
	}
	slices.SortFunc(changes, func(a, b preview.ObjectChange) int { return a.Compare(b.Key) })
	return shared, changes
}

func (c *comparison) content(ctx context.Context, a *App, to *cluster, wanted []*unstructured.Unstructured, spec *appspec.Spec) error {
	if to.unreached != nil && len(wanted) > 0 {
		a.NamesOnly = to.unreached.Error()
		return nil
	} else if spec.Sensitive() {
		a.NamesOnly = "its objects may hold secrets"
		return nil
	}
	var before, after []*unstructured.Unstructured
	var secrets mask.Secrets
	for _, object := range wanted {
		secrets.AddObject(object.Object)
		key := manifest.KeyOf(object)
		live, err := to.get(ctx, object.GroupVersionKind(), key.Namespace, key.Name)
		if err != nil {
			a.NamesOnly = cmp.Or(a.NamesOnly, err.Error())
			continue
		} else if live == nil {
			a.NamesOnly = cmp.Or(a.NamesOnly, key.String()+" does not exist yet")
			continue
		}
		if live.GetLabels()[apply.LabelAgent] != "" {
			a.NamesOnly = cmp.Or(a.NamesOnly, key.String()+" is Hubward's already")
			continue
		}
		theirs, ours, err := c.differences(live, object, spec)
		if err != nil {
			return fmt.Errorf("%s: %w", key, err)
		} else if theirs != nil {
			before, after = append(before, theirs), append(after, ours)
		}
	}
	changes, err := preview.CompareObjects(before, after, &secrets)
	a.Objects = append(a.Objects, changes...)
	return err
}
