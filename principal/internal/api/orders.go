package api

import (
	"net/http"
	"time"

	"github.com/sirupsen/logrus"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/hubward/hubward/internal/kube/apistatus"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/history"
	"github.com/hubward/hubward/principal/internal/summary"
)

var errOrdersUnread = apierrors.NewServiceUnavailable("the orders cannot be read; the fleet's status has the cause")

func (s *Server) getOrders(c *call) error {
	return answerOrWatch(s, c, func() (*v1alpha1.OrderList, error) {
		rights := s.rights(c)
		filter, err := rights.filter(false)
		if err != nil {
			return nil, err
		}
		if s.Roster.Orders.Book().Trouble != "" {
			return nil, errOrdersUnread
		}
		return &v1alpha1.OrderList{Orders: rights.view.Orders(filter, time.Now())}, nil
	})
}

// checkOrders refuses a sync of an app that is suspended or pinned.
func checkOrders(cluster *summary.Cluster, apps []string) error {
	for _, name := range apps {
		if app := cluster.App(name); app != nil && (app.Suspension != nil || app.Pin != nil) {
			return apistatus.Errorf(http.StatusConflict, "cannot sync app %s on cluster %s: %s; resume it first", name, cluster.Name, app.Verdict.Order)
		}
	}
	return nil
}

// record notes a request that has been carried out.
func (r *orderRequest) record(d decision) error {
	ids, clusters := make([]string, len(d.orders)), make([]string, len(r.places))
	for i, order := range d.orders {
		ids[i] = order.ID
	}
	entry := history.Entry{Action: string(r.act), Reason: r.Reason, Message: d.message, Clusters: clusters}
	for i, at := range r.places {
		if clusters[i] = at.cluster; at.project != "" {
			entry.Projects = append(entry.Projects, at.project)
		}
	}
	if r.App != "" {
		entry.Apps = []string{r.App}
	}
	r.server.audit(r.call, string(r.act), logrus.Fields{"app": r.App, "clusters": listed(clusters), "orders": ids, "reason": r.Reason})
	return r.server.record(r.call, entry)
}
