package api

import (
	"context"
	"fmt"
	"net/http"
	"path"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/hubward/hubward/internal/kube/apistatus"
	"github.com/hubward/hubward/internal/resourceproxy"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/history"
	"github.com/hubward/hubward/principal/internal/summary"
)

func (s *Server) askHistory(ctx context.Context, cluster string, query resourceproxy.HistoryQuery) (*resourceproxy.HistoryReply, error) {
	return resourceproxy.AskHistory.Ask(ctx, s.Proxy, cluster, query)
}

func (r *rights) historyQuery(filter *summary.Filter) (query history.Query, err error) {
	query.Fleet, query.Filter = r.view, filter
	if since := r.call.URL.Query().Get("since"); since != "" {
		if query.Since, err = time.Parse(time.RFC3339, since); err != nil {
			return query, apierrors.NewBadRequest(fmt.Sprintf("since %q is no time such as 2026-01-02T15:04:05Z", since))
		}
	}
	return query, nil
}

func (s *Server) fleetHistoryQuery(c *call) (history.Query, error) {
	rights := s.rights(c)
	filter, err := rights.filter(false)
	if err != nil {
		return history.Query{}, err
	}
	return rights.historyQuery(filter)
}

func unreadableHistory(err error) error {
	return apierrors.NewServiceUnavailable("the history cannot be read: " + err.Error())
}

func (s *Server) getTimeline(c *call) error {
	query, err := s.fleetHistoryQuery(c)
	if err != nil {
		return err
	}
	timeline, err := s.History.Timeline(c.Context(), query, s.askHistory)
	if err != nil {
		return unreadableHistory(err)
	}
	return answer(c, timeline)
}

func (s *Server) getFleetAppHistory(c *call) error {
	query, err := s.fleetHistoryQuery(c)
	if err != nil {
		return err
	}
	app := c.PathValue("app")
	if _, err := path.Match(app, ""); err != nil {
		return apistatus.Errorf(http.StatusBadRequest, "%q: %v", app, err)
	}
	query.Filter.Apps = []string{app}
	found, err := s.History.AcrossClusters(c.Context(), query, s.askHistory)
	if err != nil {
		return unreadableHistory(err)
	}
	if isBlank(found) && found.Unknown == "" && query.Since.IsZero() {
		return apistatus.Errorf(http.StatusNotFound, "no app %q is known on the chosen clusters", app)
	}
	return answer(c, found)
}

// getAppHistory does not go by the cluster's present apps, since one that was removed still has a past.
func (s *Server) getAppHistory(c *call) error {
	rights, name, app := s.rights(c), c.PathValue("cluster"), c.PathValue("app")
	cluster, team, denied := rights.cluster()
	if cluster == nil && team == nil {
		return denied
	}
	unknown := apistatus.Errorf(http.StatusNotFound, "cluster %s has no app %q, and remembers none", name, app)
	filter := &summary.Filter{Clusters: []string{name}, Apps: []string{app}}
	if team != nil {
		filter.Visible, filter.Team = func(string) bool { return false }, team
		unknown = alsoLacking(denied, fmt.Sprintf("no project that they may get has had an app %q there", app))
	}
	if !rights.view.Has(name) || strings.ContainsAny(name+app, `*?[\`) {
		return unknown
	}
	query, err := rights.historyQuery(filter)
	if err != nil {
		return err
	}
	found, err := s.History.OnCluster(c.Context(), query, s.askHistory)
	if err != nil {
		return unreadableHistory(err)
	}
	if isBlank(found) && (cluster == nil || cluster.App(app) == nil) && (team != nil || query.Since.IsZero()) {
		return unknown
	}
	return answer(c, found)
}

func isBlank(found *v1alpha1.AppHistory) bool { return len(found.Revisions)+len(found.Entries) == 0 }
