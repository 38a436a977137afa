package api

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/resourceproxy"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/orders"
	"github.com/hubward/hubward/principal/internal/wanted"
)

// outlook is what a resume would do on one cluster.
type outlook struct {
	effects []v1alpha1.Effect
	// basis names them, and the content that is to be applied.
	basis digest.Digest
}

func (s *Server) resume(c *call) error {
	r, err := s.readOrder(c, actResume)
	if err != nil {
		return err
	}
	chosen := r.places
	r.places = slices.DeleteFunc(slices.Clone(chosen), func(at place) bool { return len(r.ending(at)) == 0 })
	for _, at := range chosen {
		if len(r.ending(at)) == 0 && (len(r.places) == 0 || r.named[at.cluster] || len(r.remaining(at)) > 0) {
			r.effect(at.cluster, r.nothingToEnd(at))
		}
	}

	outlooks := make([]outlook, len(r.places))
	if r.DryRun || r.State != "" {
		r.askEach(func(ctx context.Context, i int, at place) { outlooks[i] = r.foresee(ctx, at) })
	}
	bases, ended := make([]digest.Digest, len(outlooks)), map[*orders.Order][]string{}
	for i, at := range r.places {
		bases[i] = outlooks[i].basis
		r.addEffects(at, outlooks[i].effects)
		for _, order := range r.ending(at) {
			ended[order] = append(ended[order], at.cluster)
		}
	}
	d := decision{basis: digestOf(bases), message: "resumed", change: func(record *orders.Record) error {
		r.end(record, ended, chosen)
		return nil
	}}
	for _, order := range slices.Backward(r.book.All(r.now)) {
		if clusters := ended[order]; clusters != nil {
			d.orders = append(d.orders, r.view.OrderStatus(order, clusters))
		}
	}
	if slices.ContainsFunc(d.orders, func(order v1alpha1.OrderStatus) bool { return order.Kind == v1alpha1.OrderPin }) {
		d.message = "resumed, which ended a rollback"
	}
	return r.conclude(d)
}

// ending returns the orders that the resume ends at a place. One of a whole cluster leaves its apps' own, each of which
// may guard somebody else's fix.
func (r *orderRequest) ending(at place) orders.Set {
	return at.orders.Of(r.App).Where(func(order *orders.Order) bool {
		return (r.Order == "" || order.ID == r.Order) && (r.repeatsSelector(order) || r.view.Selects(r.selector, at.cluster))
	})
}

// remaining says which of the orders that bear on a place stay in force.
func (r *orderRequest) remaining(at place) (notes []string) {
	const shown = 10
	ending, more := r.ending(at), 0
	for _, order := range at.orders {
		switch {
		case slices.Contains(ending, order), r.App != "" && order.App != r.App && order.App != "":
		case r.App != "" && order.App == "":
			notes = append(notes, order.Account()+"; that stays until the cluster itself is resumed")
		case order.App == r.App:
			notes = append(notes, "another order stays: "+order.Account())
		case len(notes) == shown || !r.sees(at.cluster, r.projectUnder(order, at.cluster)):
			more++
		default:
			notes = append(notes, fmt.Sprintf("app %s stays %s; resume it by name", order.App, order.Account()))
		}
	}
	if more > 0 {
		notes = append(notes, fmt.Sprintf("orders of other apps stay too: %d", more))
	}
	return notes
}

func (r *orderRequest) nothingToEnd(at place) v1alpha1.Effect {
	effect := v1alpha1.Effect{App: r.App, Refusal: "the cluster as a whole is not suspended", Notes: r.remaining(at)}
	if r.App != "" {
		effect.Refusal = "app " + r.App + " has no suspension or pin of its own"
	}
	return effect
}

// addEffects gives a place an effect for what was asked about, and one for each further app that the agent has named.
func (r *orderRequest) addEffects(at place, told []v1alpha1.Effect) {
	own := v1alpha1.Effect{App: r.App}
	if i := slices.IndexFunc(told, func(effect v1alpha1.Effect) bool { return effect.App == r.App }); i >= 0 {
		own = told[i]
		told = slices.Delete(told, i, i+1)
	}
	own.Notes = append(own.Notes, r.remaining(at)...)
	if r.DryRun {
		own.Notes = append(own.Notes, r.keptBack(at)...)
	}
	r.effect(at.cluster, own)
	for _, effect := range told {
		r.effect(at.cluster, effect)
	}
}

// keptBack tells of the content that a resume would not go to, although git has it. That may be the fix.
func (r *orderRequest) keptBack(at place) (notes []string) {
	const shown = 10
	for _, target := range r.targetsOn(at).Named() {
		isAborted := target.KeptBy != nil && target.KeptBy.Progress.Phase == v1alpha1.RolloutAborted
		if r.App != "" && target.Name != r.App || target.Wanted == nil || target.Awaits() == "" || isAborted || !r.sees(at.cluster, target.Wanted.Project) {
			continue
		}
		if len(notes) == shown {
			return append(notes, "the content of more apps waits too")
		}
		gate := "its wave"
		if target.Closure != nil {
			gate = "a window"
		}
		notes = append(notes, fmt.Sprintf(
			"what git has for %[1]s waits for %[2]s, so the resume does not go to it; if that is the fix, first run 'hubward sync %[1]s --force' for this cluster", target.Name, gate))
	}
	return notes
}

func (r *orderRequest) targetsOn(at place) *wanted.Targets {
	return r.view.State.TargetsOn(at.cluster, wanted.StandingOf(r.view.Roster, at.cluster, r.view.Roster.Get(at.cluster)))
}

// foresee asks a place's agent what the resume would do.
func (r *orderRequest) foresee(ctx context.Context, at place) outlook {
	var query resourceproxy.ResumeQuery
	for _, order := range r.ending(at) {
		query.Orders = append(query.Orders, order.ID)
	}
	var effects []v1alpha1.Effect
	unknown := func(why string) { effects = []v1alpha1.Effect{{App: r.App, Unknown: why}} }
	switch {
	case !r.view.Roster.Connected(at.cluster):
		unknown("its agent is not connected, and resumes when it is back")
	case r.view.IsTooOld(at.cluster):
		unknown("its agent is too old to have obeyed")
	default:
		if reply, err := resourceproxy.AskResume.Ask(ctx, r.server.Proxy, at.cluster, query); err == nil {
			effects = slices.DeleteFunc(reply.Effects, func(effect v1alpha1.Effect) bool { return r.App != "" && effect.App != r.App })
		} else if ctx.Err() != nil {
			unknown("its agent did not answer in time")
		} else {
			unknown("its agent cannot say: " + strings.ReplaceAll(err.Error(), fmt.Sprintf("cluster %q", at.cluster), "the cluster"))
		}
	}

	viewer := r.viewerOf(at.cluster)
	for i := range effects {
		viewer.mask(&effects[i])
	}
	basis := digestOf([]digest.Digest{digestOf(effects), r.released(at)})
	if !r.DryRun {
		// They were shown by the dry run, and are not worth the checks again.
		return outlook{basis: basis}
	}
	for i := range effects {
		r.screen(at, &effects[i])
		viewer.withhold(ctx, &effects[i])
	}
	return outlook{effects, basis}
}

// screen keeps other projects out of what a team is told.
func (r *orderRequest) screen(at place, effect *v1alpha1.Effect) {
	if !r.sight.whole(at.cluster) && r.App != "" {
		r.view.ScreenEffect(at.cluster, at.project, effect)
	}
}

// released names the content that a place's agent is sent for what is resumed.
func (r *orderRequest) released(at place) digest.Digest {
	var contents []digest.Digest
	for _, app := range r.targetsOn(at).Apps {
		if r.App == "" || app.Name == r.App {
			contents = append(contents, app.Digest)
		}
	}
	return digestOf(contents)
}

// end also ends each order on the chosen clusters that are not known to have it. After a loss of the record, their
// agents may yet come back with it.
func (r *orderRequest) end(record *orders.Record, ended map[*orders.Order][]string, chosen []place) {
	everywhere := r.fleetWide && len(r.Clusters) == 0 && r.Selector == ""
	for order, clusters := range ended {
		if everywhere {
			clusters = nil
		} else {
			for _, at := range chosen {
				if !order.Covers(at.cluster) && !r.view.Roster.Connected(at.cluster) {
					clusters = append(slices.Clip(clusters), at.cluster)
				}
			}
		}
		record.End(order.ID, clusters)
	}
	if release := r.view.State.Release; release != nil {
		record.Sequence = max(record.Sequence, release.Sequence)
	}
}
