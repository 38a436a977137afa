package api

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/kube/apistatus"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/orders"
	"github.com/hubward/hubward/principal/internal/summary"
)

// place is a cluster that a request has chosen.
type place struct {
	cluster string
	// app has no verdict. It is nil for a whole cluster, and for an app of which the hub knows nothing now.
	app     *summary.App
	project string
	// orders are all those of the cluster.
	orders orders.Set
	// unsure says that the hub cannot tell whether the cluster has the app.
	unsure bool
}

// sight is what a person sees of the fleet.
type sight struct {
	whole func(cluster string) bool
	team  *summary.Team
}

func (r *orderRequest) findSight() error {
	filter := &summary.Filter{Clusters: r.Clusters}
	switch err := r.narrow(filter); {
	case apierrors.IsForbidden(err):
		// Acting on a cluster does not take the permission to see it.
		r.sight = sight{whole: func(string) bool { return false }}
	case err != nil:
		return err
	case filter.Visible == nil:
		r.sight = sight{whole: func(string) bool { return true }}
	default:
		r.sight = sight{filter.Visible, filter.Team}
	}
	return nil
}

func (r *orderRequest) sees(cluster, project string) bool {
	return r.sight.whole(cluster) || r.sight.team != nil && r.sight.team.Projects[project] && r.call.person.Reaches(cluster)
}

func (r *orderRequest) placeOn(cluster string) (at place, hasApp bool) {
	at = place{cluster: cluster, orders: r.book.On(cluster, r.now)}
	if r.App == "" {
		return at, true
	}
	own := at.orders.Of(r.App)
	at.app, at.project = r.view.App(cluster, r.App), r.view.ProjectOf(cluster, r.App)
	if len(own) > 0 {
		at.project = cmp.Or(at.project, own[0].Clusters[cluster].Project)
	}
	hasApp = at.app != nil || len(own) > 0
	if removal := r.removalOn(cluster); removal != nil && !hasApp {
		at.project, hasApp = removal.Project, true
	}
	at.unsure = !hasApp && !r.view.Roster.Get(cluster).KnowsItsApps() && r.view.State.Targets(cluster, nil).Of(r.App, "").Held()
	if at.unsure {
		at.project = r.lastProjectOn(cluster)
	}
	return at, hasApp
}

// candidates returns the clusters that a request's words stand for, whoever asks.
func (r *orderRequest) candidates() []string {
	names := r.view.Names()
	if r.Order != "" {
		names = nil
		for _, order := range r.book.All(r.now) {
			if order.ID == r.Order {
				names = slices.AppendSeq(names, maps.Keys(order.Clusters))
			}
		}
		slices.Sort(names)
	}
	globs := slices.DeleteFunc(slices.Clone(r.Clusters), func(pattern string) bool { return r.named[pattern] })
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool {
		if len(r.Clusters) > 0 {
			return !r.named[name] && (len(globs) == 0 || !summary.Matches(globs, name))
		}
		return !r.view.Selects(r.selector, name) && (r.act != actResume || !slices.ContainsFunc(r.book.On(name, r.now).Of(r.App), r.repeatsSelector))
	})
}

// repeatsSelector reports whether an order was made with the request's selector. A resume then ends it also on the
// clusters that have ceased to match.
func (r *orderRequest) repeatsSelector(order *orders.Order) bool {
	return order.Selector != "" && order.Selector == r.selector.String()
}

// choose finds the places. A cluster that was named must be one. Of the others, those that the person only sees are
// refused one by one, and those that they do not see are as if they did not exist.
func (r *orderRequest) choose() error {
	if err := r.checkNamed(); err != nil {
		return err
	}
	var known, lacking []string
	refused := false
	for _, cluster := range r.candidates() {
		at, hasApp := r.placeOn(cluster)
		allowed, err := r.permits(r.act, cluster, r.named[cluster], at.project)
		switch {
		case err != nil:
			return err
		case !allowed && !r.sees(cluster, at.project):
			continue
		case !hasApp && !at.unsure:
			lacking = append(lacking, cluster)
		case !allowed:
			refused = true
			r.effect(cluster, v1alpha1.Effect{App: r.App, Refusal: fmt.Sprintf("you may not %s there", r.act)})
		default:
			r.places = append(r.places, at)
		}
		known = append(known, cluster)
	}
	return r.checkChosen(known, lacking, refused)
}

func (r *orderRequest) checkNamed() error {
	for _, cluster := range slices.Sorted(maps.Keys(r.named)) {
		at, hasApp := r.placeOn(cluster)
		switch allowed, err := r.permits(r.act, cluster, true, at.project); {
		case err != nil:
			return err
		case !allowed:
			return r.refusal(r.act, cluster, r.App != "")
		case !r.view.Has(cluster) && len(at.orders) == 0:
			return r.noCluster(cluster)
		case !hasApp && !at.unsure:
			return apistatus.Errorf(http.StatusNotFound, "cluster %s has no app %q%s", cluster, r.App, r.suggestApp([]string{cluster}))
		}
	}
	return nil
}

// checkChosen keeps a slip from passing for an order that has nothing to do. Known are the candidates that the person may know of.
func (r *orderRequest) checkChosen(known, lacking []string, refused bool) error {
	isSure := func(at place) bool { return !at.unsure }
	switch {
	case len(r.places) == 0 && refused, len(known) == 0 && !r.sightsAll():
		return r.refusal(r.act, "", r.App != "")
	case len(known) == 0 && r.Order != "":
		return noOrder(r.Order)
	case len(known) == 0 && r.Selector != "":
		return apistatus.Errorf(http.StatusNotFound, "no cluster matches the selector %q", r.Selector)
	case len(known) == 0 && r.All:
		return apistatus.Errorf(http.StatusNotFound, "there is no cluster yet")
	}
	for _, pattern := range r.Clusters {
		if !r.named[pattern] && !slices.ContainsFunc(known, func(name string) bool { return summary.Matches([]string{pattern}, name) }) {
			return r.noCluster(pattern)
		}
	}
	if len(lacking) > 0 && !slices.ContainsFunc(r.places, isSure) {
		return apistatus.Errorf(http.StatusNotFound, "none of the chosen clusters has an app %q%s", r.App, r.suggestApp(lacking))
	}
	return nil
}

// sightsAll reports whether the person can know that no cluster is hidden from them.
func (r *orderRequest) sightsAll() bool {
	return r.fleetWide || r.call.person.Only == nil && r.may(listClusters)
}

func noOrder(id string) error {
	return apistatus.Errorf(http.StatusNotFound, "there is no order %q on the chosen clusters: it may have ended", id)
}

func (r *orderRequest) noCluster(pattern string) error {
	seen := slices.DeleteFunc(r.view.Names(), func(name string) bool { return !r.sight.whole(name) })
	return apistatus.Errorf(http.StatusNotFound, "there is no cluster %q%s", pattern, values.Suggest(pattern, slices.Values(seen)))
}

func (r *orderRequest) suggestApp(clusters []string) string {
	const sampled = 20
	names := map[string]bool{}
	for _, cluster := range clusters[:min(len(clusters), sampled)] {
		if r.sight.whole(cluster) {
			for _, app := range r.view.Cluster(cluster, nil).All {
				names[app.Name] = true
			}
		}
	}
	return values.Suggest(r.App, slices.Values(slices.Sorted(maps.Keys(names))))
}

// listed names the first few of some clusters.
func listed(clusters []string) string {
	const shown = 5
	if len(clusters) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(clusters[:shown], ", "), len(clusters)-shown)
	}
	return strings.Join(clusters, ", ")
}
