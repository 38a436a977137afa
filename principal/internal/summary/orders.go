package summary

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/orders"
	"github.com/hubward/hubward/principal/internal/wanted"
)

// App returns one app that a cluster should have, has or is holding, with no verdict; or nil.
func (f Fleet) App(cluster, name string) *App {
	report := f.Roster.Get(cluster)
	app := &App{Reported: report.App(name)}
	var appSet string
	if app.Reported != nil {
		appSet = app.Reported.AppSet
	}
	app.Target = f.State.TargetsOn(cluster, wanted.StandingOf(f.Roster, cluster, report)).Of(name, appSet)
	if app.Reported == nil && app.Wanted == nil && app.Released == nil && (app.Gate == nil || app.Gate.App != name) {
		return nil
	}
	return app
}

// ProjectOf returns the project that operates an app on a cluster, if that is known. Until the control repo has been
// evaluated it takes the agent's word, which gives nobody a say over anything but that agent's own cluster.
func (f Fleet) ProjectOf(cluster, name string) string {
	switch app := f.App(cluster, name); {
	case app == nil:
		return ""
	case !f.State.Evaluated():
		return cmp.Or(app.Reported.AppliedProject, app.Reported.Project)
	default:
		return f.OwnersOf(app).Running
	}
}

// KnowsMap reports whether the cluster map has been read.
func (f Fleet) KnowsMap() bool { return f.State.Evaluated() && !f.State.Result.MapUnknown }

// IsGone reports whether a cluster is known to be neither in the map nor on the hub.
func (f Fleet) IsGone(cluster string) bool {
	return f.KnowsMap() && !f.Has(cluster) && !f.Roster.Connected(cluster)
}

// Obeying returns the orders that a cluster's agent last reported, or nil.
func (f Fleet) Obeying(cluster string) *event.Orders {
	if report := f.Roster.Get(cluster); report != nil && report.Status != nil {
		return report.Status.Orders
	}
	return nil
}

// obeyedIDs names the orders that a cluster's agent last reported: those of the whole cluster, and of the apps that are shown.
func (f Fleet) obeyedIDs(cluster string, shown func(app string) bool) (ids []string) {
	if obeying := f.Obeying(cluster); obeying != nil {
		for _, order := range obeying.Orders {
			if order.App == "" || shown(order.App) {
				ids = append(ids, order.ID)
			}
		}
	}
	return ids
}

// IsTooOld reports whether a cluster's agent is known to be unable to obey orders.
func (f Fleet) IsTooOld(cluster string) bool {
	agent := f.Roster.Get(cluster).Agent()
	return agent != nil && agent.Protocol < event.OrderProtocol
}

// Selects reports whether a cluster matches a selector. While the map is not known, it goes by the keys that were last
// copied to the Cluster's labels.
func (f Fleet) Selects(selector labels.Selector, cluster string) bool {
	if selector.Empty() {
		return true
	} else if f.KnowsMap() {
		return selector.Matches(labels.Set(f.Keys(cluster)))
	}
	record, recorded := f.Roster.Records.Get(cluster)
	return recorded && selector.Matches(labels.Set(record.Labels))
}

// Fits reports whether a standing order is for a cluster.
func (f Fleet) Fits(cluster string, selector labels.Selector, app string) bool {
	return f.Has(cluster) && !f.IsTooOld(cluster) && (app == "" || f.App(cluster, app) != nil) && f.Selects(selector, cluster)
}

// OrdersFor returns what a cluster's agent is to obey, or nil if it may be sent nothing yet.
func (f Fleet) OrdersFor(cluster string, reported *event.Orders, now time.Time) (sent *event.Orders, forgot bool) {
	book := f.Roster.Orders.Book()
	if book.Lags(f, cluster, reported, now) {
		return nil, false
	}
	if sent = book.Event(cluster, now); f.State.Release != nil {
		sent.Sequence = max(sent.Sequence, f.State.Release.Sequence)
	}
	return sent, book.Forgot(reported)
}

// OrderStatus describes an order on some of its clusters, which are sorted.
func (f Fleet) OrderStatus(order *orders.Order, clusters []string) v1alpha1.OrderStatus {
	status := v1alpha1.OrderStatus{
		Order: order.Order, Selector: order.Selector, All: order.All, Clusters: clusters[:min(len(clusters), shownNames)], ClusterCount: len(clusters),
	}
	if order.Kind == v1alpha1.OrderPin {
		status.Awaits, status.AwaitCount = order.Awaits(clusters...)
		status.Message = order.Outlook(clusters...)
	}
	for i, cluster := range clusters {
		if commit := order.Clusters[cluster].Commit(); i == 0 {
			status.Commit = commit
		} else if commit != status.Commit {
			status.Commit = ""
		}
		if orders.Obeyed(f.Obeying(cluster), order.ID) != nil {
			continue
		}
		if status.UnconfirmedCount++; len(status.Unconfirmed) < shownNames {
			status.Unconfirmed = append(status.Unconfirmed, cluster)
		}
	}
	return status
}

// Orders returns those that concern what a filter asks for, the newest first, each on the clusters that the person sees it on.
func (f Fleet) Orders(filter *Filter, now time.Time) []v1alpha1.OrderStatus {
	statuses := []v1alpha1.OrderStatus{}
	ofWhole, ofPart := f.choose(filter, nil), f.choose(filter, filter.Team)
	for _, order := range slices.Backward(f.Roster.Orders.Book().All(now)) {
		clusters := slices.DeleteFunc(order.Names(), func(cluster string) bool {
			switch {
			case !Matches(filter.Clusters, cluster), filter.Selector != nil && !f.Selects(filter.Selector, cluster):
				return true
			case filter.seesWhole(cluster):
				return !f.isChosen(order, cluster, ofWhole)
			}
			return !filter.Team.reaches(cluster) || !f.isChosen(order, cluster, ofPart)
		})
		if len(clusters) == 0 {
			continue
		}
		status := f.OrderStatus(order, clusters)
		if filter.Visible != nil {
			// It would tell of other clusters' keys.
			status.Selector = ""
		}
		status.ReadOnly = filter.MayResume != nil && !slices.ContainsFunc(clusters, func(cluster string) bool { return filter.MayResume(order, cluster) })
		statuses = append(statuses, status)
	}
	return statuses
}

// isChosen reports whether an order concerns some chosen app of a cluster. The choice may be nil.
func (f Fleet) isChosen(order *orders.Order, cluster string, choice *Choice) bool {
	switch {
	case choice == nil:
		return true
	case order.App == "":
		return f.Cluster(cluster, choice).isChosen()
	}
	if app := f.App(cluster, order.App); app != nil && f.State.Evaluated() {
		return choice.keeps(cluster, app)
	}
	return Matches(choice.filter.Apps, order.App) && len(choice.filter.AppSets) == 0 && choice.picks(order.Clusters[cluster].Project)
}

// ordered returns what there is to say of the orders of a cluster and its chosen apps.
func (c *Cluster) ordered() string {
	if c.tooOld && len(c.orders) > 0 && (c.Suspension != nil || slices.ContainsFunc(c.All, func(app App) bool { return app.Verdict.Order != "" })) {
		return "upgrade the agent: it is too old to obey a suspension or a pin, and goes on applying"
	}
	if whole := c.orders.Suspension(""); whole != nil && c.obeysWhole {
		return whole.Account()
	} else if whole != nil {
		return whole.Request()
	}
	for i := range c.All {
		if app := &c.All[i]; app.Verdict.Order != "" {
			return app.Name + ": " + app.Verdict.Order
		}
	}
	return ""
}

// noteOrders finds a cluster's orders, before its apps are judged.
func (f Fleet) noteOrders(cluster *Cluster) {
	cluster.Obeys = f.obeyedIDs(cluster.Name, func(string) bool { return true })
	if cluster.orders = f.Roster.Orders.Book().On(cluster.Name, time.Now()); len(cluster.orders) == 0 {
		return
	}
	cluster.tooOld = f.IsTooOld(cluster.Name)
	if whole := cluster.orders.Suspension(""); whole != nil {
		cluster.Suspension, cluster.obeysWhole = whole.Public(), orders.Obeyed(f.Obeying(cluster.Name), whole.ID) != nil
	}
}

// ScreenEffect takes the names of other projects' apps out of what an agent says of one project's app.
func (f Fleet) ScreenEffect(cluster, project string, effect *v1alpha1.Effect) {
	if effect.Refusal == "" && effect.Unknown == "" && len(effect.Notes) == 0 {
		return
	}
	team := &Team{Projects: map[string]bool{project: true}}
	own := screen{
		hidesApp:     func(name string) bool { return f.App(cluster, name) != nil && f.ProjectOf(cluster, name) != project },
		hidesSet:     func(name string) bool { return f.hidesSet(team, name) },
		hidesProject: func(name string) bool { return f.hidesProject(team, name) },
	}
	effect.Refusal, effect.Unknown, effect.Notes = own.text(effect.Refusal), own.text(effect.Unknown), own.texts(effect.Notes)
}
