package api

import (
	"time"

	"github.com/sirupsen/logrus"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/history"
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
