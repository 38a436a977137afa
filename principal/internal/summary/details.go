package summary

import (
	"net/url"
	"slices"

	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/internal/evaluate/rollout"
	"github.com/hubward/hubward/internal/render/appspec"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// App returns the cluster's app of that name, or nil.
func (c *Cluster) App(name string) *App {
	if index := slices.IndexFunc(c.All, func(app App) bool { return app.Name == name }); index >= 0 {
		return &c.All[index]
	}
	return nil
}

// Origin returns what a cluster's app was evaluated from: the latest inputs, unless a rollout keeps the
// cluster on earlier content. The state must have been evaluated.
func (f Fleet) Origin(cluster string, app *App) rollout.Content {
	if active := f.State.Rollout(app.AppSet); active != nil && app.Target != nil {
		isWanted := func(latest *evaluate.App) bool { return latest.Digest == app.Target.Digest }
		if !slices.ContainsFunc(f.State.Cluster(cluster).Apps, isWanted) {
			return active.Progress.Completed
		}
	}
	return rollout.Content{Commit: f.State.Commit(), Pins: f.State.Release.Pins}
}

// Details describes one of a cluster's apps.
func (f Fleet) Details(cluster *Cluster, app *App) (*v1alpha1.AppDetails, error) {
	details := &v1alpha1.AppDetails{AppSummary: app.AppSummary, Cluster: cluster.Name, Connection: cluster.Connection}
	if app.Target == nil {
		return details, nil
	}
	spec, err := appspec.Decode(app.Target.Spec)
	if err != nil {
		return nil, err
	}
	details.Wanted, details.Commit = app.Target.Digest.String(), f.Origin(cluster.Name, app).Commit
	details.Namespace = spec.App.Spec.Destination.Namespace
	details.SyncPolicy, details.DependsOn = spec.App.Spec.SyncPolicy, spec.App.Spec.DependsOn
	for i, source := range spec.App.Spec.AllSources() {
		details.Sources = append(details.Sources, v1alpha1.SourceSummary{
			Kind: string(spec.Sources[i].Kind), RepoURL: withoutUser(source.RepoURL),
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
