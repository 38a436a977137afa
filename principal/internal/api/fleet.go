package api

import (
	"net/http"
	"path"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/kube/apistatus"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/summary"
)

func (s *Server) getFleet(c *call) error {
	return answerOrWatch(s, c, func() (*v1alpha1.FleetStatus, error) {
		rights := s.rights(c)
		filter, err := rights.filter(true)
		if err != nil {
			return nil, err
		}
		if query := c.URL.Query(); query.Has("source") || query.Has("commit") {
			return s.sourceStatus(c, rights.view, filter)
		}
		return rights.view.Status(filter, time.Now()), nil
	})
}

func (s *Server) getCluster(c *call) error {
	return answerOrWatch(s, c, func() (*v1alpha1.ClusterSummary, error) {
		rights := s.rights(c)
		cluster, team, err := rights.cluster()
		switch {
		case cluster == nil && team != nil:
			return nil, alsoLacking(err, "no project that they may get has an app there")
		case cluster == nil:
			return nil, err
		case team == nil:
			cluster.Keys = rights.view.Keys(cluster.Name)
		}
		if rights.hasProjects(team) {
			rights.markCluster(cluster, true)
			cluster.Denied = rights.deniedOnCluster(cluster.Name)
		}
		cluster.Apps = cluster.Summaries()
		return &cluster.ClusterSummary, nil
	})
}

// filter reads the query, and narrows it to what the person may see. Listable says that the answer can list apps.
func (r *rights) filter(listable bool) (*summary.Filter, error) {
	query := r.call.URL.Query()
	filter := &summary.Filter{
		Clusters: query["cluster"], Apps: query["app"], Projects: query["project"], AppSets: query["appSet"],
		WithApps: listable && query.Get("apps") == "true",
	}
	for _, pattern := range slices.Concat(filter.Clusters, filter.Apps, filter.Projects, filter.AppSets) {
		if _, err := path.Match(pattern, ""); err != nil {
			return nil, apistatus.Errorf(http.StatusBadRequest, "%q: %v", pattern, err)
		}
	}
	if text := query.Get("selector"); text != "" {
		var err error
		if filter.Selector, err = labels.Parse(text); err != nil {
			return nil, apistatus.Errorf(http.StatusBadRequest, "selector %q: %v", text, err)
		}
	}
	if err := r.narrow(filter); err != nil {
		return nil, err
	}
	if filter.MayResume = r.mayResume; r.hasProjects(filter.Team) {
		filter.MarkCluster = func(cluster *summary.Cluster) { r.markCluster(cluster, filter.WithApps) }
		filter.MarkRollouts = r.markRollouts
	}
	// A team may be waiting for its first app on a cluster, or for its last to go.
	if r.view.State.Evaluated() && (filter.Team == nil || query.Get("watch") != "true") {
		return filter, checkClusters(r.view, filter)
	}
	return filter, nil
}

// checkClusters keeps a mistyped name from looking like a cluster with nothing wrong. A cluster that the person
// does not see is as one that does not exist.
func checkClusters(view summary.Fleet, filter *summary.Filter) error {
	if len(filter.Clusters) == 0 {
		return nil
	}
	names := view.Names()
	isHidden := func(name string) bool {
		return filter.Visible != nil && !filter.Visible(name) && view.ClusterFor(name, filter.Team) == nil
	}
	for _, pattern := range filter.Clusters {
		if slices.ContainsFunc(names, func(name string) bool { return summary.Matches([]string{pattern}, name) && !isHidden(name) }) {
			continue
		}
		suggestion := values.Suggest(pattern, slices.Values(slices.DeleteFunc(names, isHidden)))
		if filter.Team != nil {
			return apistatus.Errorf(http.StatusNotFound, "there is no cluster %q with an app that you may see%s", pattern, suggestion)
		}
		return apistatus.Errorf(http.StatusNotFound, "there is no cluster %q%s", pattern, suggestion)
	}
	return nil
}
