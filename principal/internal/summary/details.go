package summary

import (
	"cmp"
	"net/url"
	"slices"

	"github.com/hubward/hubward/internal/kube/mask"
	"github.com/hubward/hubward/internal/render/appspec"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// App returns the cluster's app of that name, or nil.
func (c *Cluster) App(name string) *App {
	if index, found := slices.BinarySearchFunc(c.All, name, func(app App, name string) int { return cmp.Compare(app.Name, name) }); found {
		return &c.All[index]
	}
	return nil
}

// Details describes one of a cluster's apps.
func (f Fleet) Details(cluster *Cluster, app *App) (*v1alpha1.AppDetails, error) {
	details := &v1alpha1.AppDetails{AppSummary: app.Summary(), Cluster: cluster.Name, Connection: cluster.Connection}
	if app.Released == nil || app.Withheld {
		return details, nil
	}
	spec, err := appspec.Decode(app.Released.Spec)
	if err != nil {
		return nil, err
	}
	details.Content, details.Commit = spec.ContentID().String(), f.State.Origin(cluster.Name, app.Target).Commit
	details.Namespace = spec.App.Spec.Destination.Namespace
	details.SyncPolicy, details.DependsOn = spec.App.Spec.SyncPolicy, spec.App.Spec.DependsOn
	for i, source := range spec.App.Spec.AllSources() {
		details.Sources = append(details.Sources, v1alpha1.SourceSummary{
			Kind: string(spec.Sources[i].Kind), RepoURL: mask.Text(withoutUser(source.RepoURL)),
			TargetRevision: source.TargetRevision, Path: source.Path, Chart: source.Chart,
		})
	}
	return details, nil
}

// withoutUser drops the user too, since some hosts take a token there.
func withoutUser(address string) string {
	parsed, err := url.Parse(address)
	if err != nil || parsed.User == nil {
		return address
	}
	parsed.User = nil
	return parsed.String()
}
