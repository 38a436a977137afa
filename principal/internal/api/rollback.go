package api

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/resourceproxy"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/orders"
	"github.com/hubward/hubward/principal/internal/rollback"
)

// someDigits has as few as git takes.
var someDigits = regexp.MustCompile(`^[0-9a-fA-F]{4,64}$`)

// agents asks through the tunnels.
type agents struct{ proxy *resourceproxy.Front }

func (a agents) Rollback(ctx context.Context, cluster string, query resourceproxy.RollbackQuery) (*resourceproxy.RollbackReply, error) {
	return resourceproxy.AskRollback.Ask(ctx, a.proxy, cluster, query)
}

func (a agents) History(ctx context.Context, cluster, app string) ([]v1alpha1.Revision, error) {
	reply, err := resourceproxy.AskHistory.Ask(ctx, a.proxy, cluster, resourceproxy.HistoryQuery{App: app})
	if err != nil {
		return nil, err
	}
	return reply.Revisions, nil
}

func (s *Server) rollback(c *call) error {
	r, err := s.readOrder(c, actRollback)
	if err != nil {
		return err
	}
	r.refuseOld()
	request := &rollback.Request{
		Past: s.Pins.Past, Agents: agents{s.Proxy}, State: r.view.State, App: r.App, To: strings.ToLower(r.To),
		May: func(cluster, project string) bool {
			allowed, _ := r.permits(actRollback, cluster, r.named[cluster], project) // What cannot be known is not allowed.
			return allowed
		},
	}
	for _, at := range r.places {
		request.Sites = append(request.Sites, r.siteAt(at))
	}
	request.Plan(c.Context())

	effects := make([]v1alpha1.Effect, len(r.places))
	r.askEach(func(ctx context.Context, i int, at place) {
		effects[i] = request.Sites[i].Shown()
		viewer := r.viewerOf(at.cluster)
		viewer.mask(&effects[i])
		r.screen(at, &effects[i])
		viewer.withhold(ctx, &effects[i])
	})
	order := r.newOrder(v1alpha1.OrderPin)
	var pins []*event.Pin
	for i, at := range r.places {
		if r.effect(at.cluster, effects[i]); request.Sites[i].Refusal == "" {
			request.Sites[i].Cover(order, at.project)
			pins = append(pins, order.Clusters[at.cluster].Pin)
		}
	}
	r.places = slices.DeleteFunc(r.places, func(at place) bool { return !order.Covers(at.cluster) })
	d := decision{
		basis: digestOf(pins), orders: []v1alpha1.OrderStatus{r.view.OrderStatus(order, order.Names())}, message: "rolled back",
		change: func(record *orders.Record) error { return record.Add(order) },
	}
	if commit := d.orders[0].Commit; commit != "" {
		d.message = fmt.Sprintf("rolled back to the content of commit %s", digest.ShortCommit(commit))
	}
	return r.conclude(d)
}

func (r *orderRequest) siteAt(at place) *rollback.Site {
	site := &rollback.Site{Cluster: at.cluster, Named: r.named[at.cluster], Connected: r.view.Roster.Connected(at.cluster), Removal: r.removalOn(at.cluster)}
	if site.Target = r.view.State.Targets(at.cluster, nil).Of(r.App, ""); at.app != nil {
		site.Target, site.Reported = at.app.Target, at.app.Reported
	}
	if pin := at.orders.Pin(r.App); pin != nil {
		site.Pinned = pin.Clusters[at.cluster].Pin
	}
	return site
}

// removalOn returns, for a rollback, the last time that git took the app from a cluster; or nil.
func (r *orderRequest) removalOn(cluster string) *rollback.Removal {
	if r.act != actRollback {
		return nil
	}
	if r.removals == nil {
		r.removals = r.server.Pins.Removals(r.call.Context(), r.view.State, r.App)
	}
	return r.removals(cluster)
}

// lastProjectOn returns, for a rollback, the project that the hub last released the app to a cluster in, if that is known.
func (r *orderRequest) lastProjectOn(cluster string) string {
	if r.act != actRollback {
		return ""
	}
	if r.lastProjects == nil {
		r.lastProjects = r.server.Pins.Projects(r.call.Context(), r.view.State, r.App)
	}
	return r.lastProjects(cluster)
}
