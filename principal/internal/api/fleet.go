package api

import (
	"net/http"
	"path"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/identity/access"
	"github.com/hubward/hubward/internal/kube/apistatus"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/summary"
)

// concurrentReviews bounds the access reviews for a person who may get some clusters and not list them.
const concurrentReviews = 8

func (s *Server) getFleet(c *call) error {
	return answerOrWatch(s, c, func() (*v1alpha1.FleetStatus, error) {
		view := s.view()
		filter, err := s.filter(c, view)
		if err != nil {
			return nil, err
		}
		return view.Status(filter, time.Now()), nil
	})
}

func (s *Server) getCluster(c *call) error {
	return answerOrWatch(s, c, func() (*v1alpha1.ClusterSummary, error) {
		cluster, err := s.cluster(c, "get", "")
		if err != nil {
			return nil, err
		}
		cluster.Keys, cluster.Apps = s.view().Keys(cluster.Name), cluster.Summaries()
		return &cluster.ClusterSummary, nil
	})
}

// cluster returns the cluster in a call's path, if the person has the permission on it.
func (s *Server) cluster(c *call, verb, subresource string) (*summary.Cluster, error) {
	name, view := c.PathValue("cluster"), s.view()
	if err := s.allow(c, verb, "clusters", subresource, name); err != nil {
		return nil, err
	}
	if !view.Has(name) {
		return nil, apistatus.Errorf(http.StatusNotFound, "there is no cluster %q", name)
	}
	return view.Cluster(name, nil), nil
}

// filter reads the query, and narrows it to the clusters that the person may see.
func (s *Server) filter(c *call, view summary.Fleet) (*summary.Filter, error) {
	query := c.URL.Query()
	filter := &summary.Filter{
		Clusters: query["cluster"], Apps: query["app"], Projects: query["project"], AppSets: query["appSet"],
		WithApps: query.Get("apps") == "true",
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

	// A token for some clusters shows those, as far as its holder could see them with a token for all.
	names := slices.DeleteFunc(view.Names(), func(name string) bool { return !c.person.Reaches(name) })
	holder := c.person
	if holder.Only != nil {
		holder.Only, filter.Visible = nil, c.person.Reaches
	}
	if denied := s.Authorize(c.Context(), holder, access.Permission{Verb: "list", Resource: "clusters"}); apierrors.IsForbidden(denied) {
		visible, err := s.gettable(c, names)
		if err != nil {
			return nil, err
		} else if len(visible) == 0 {
			return nil, denied
		}
		filter.Visible = func(cluster string) bool { return visible[cluster] }
		names = slices.DeleteFunc(names, func(name string) bool { return !visible[name] })
	} else if denied != nil {
		return nil, denied
	}
	if view.State.Evaluated() {
		return filter, checkClusters(filter.Clusters, names)
	}
	return filter, nil
}

// checkClusters keeps a mistyped name from looking like a cluster with nothing wrong.
func checkClusters(patterns, names []string) error {
	for _, pattern := range patterns {
		if slices.ContainsFunc(names, func(name string) bool { return summary.Matches([]string{pattern}, name) }) {
			continue
		}
		return apistatus.Errorf(http.StatusNotFound, "there is no cluster %q%s", pattern, values.Suggest(pattern, slices.Values(names)))
	}
	return nil
}

func (s *Server) gettable(c *call, names []string) (map[string]bool, error) {
	var (
		mu      sync.Mutex
		visible = map[string]bool{}
		reviews errgroup.Group
	)
	reviews.SetLimit(concurrentReviews)
	for _, name := range names {
		reviews.Go(func() error {
			err := s.allow(c, "get", "clusters", "", name)
			if apierrors.IsForbidden(err) {
				return nil
			}
			mu.Lock()
			defer mu.Unlock()
			visible[name] = true
			return err
		})
	}
	return visible, reviews.Wait()
}
