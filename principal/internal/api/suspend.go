package api

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/orders"
)

func (s *Server) suspend(c *call) error {
	r, err := s.readOrder(c, actSuspend)
	if err != nil {
		return err
	}
	r.refuseOld()
	order := r.newOrder(v1alpha1.OrderSuspension)
	message := "suspended until resumed"
	if r.For.Duration > 0 {
		// It is stored to the second, and must not end early.
		order.Until = new(metav1.NewTime(r.now.Add(r.For.Duration).Add(time.Second - 1).Truncate(time.Second)))
		message = "suspended until " + order.Until.UTC().Format(time.RFC3339)
	}
	if r.fleetWide {
		order.Selector, order.All = r.selector.String(), r.All
	}
	for _, at := range r.places {
		effect, err := r.suspensionOn(at, order)
		if err != nil {
			return err
		}
		if r.effect(at.cluster, effect); effect.Refusal == "" {
			order.Clusters[at.cluster] = orders.Cover{Project: at.project}
		}
	}
	r.places = slices.DeleteFunc(r.places, func(at place) bool { return !order.Covers(at.cluster) })
	return r.conclude(decision{
		message: message,
		orders:  []v1alpha1.OrderStatus{r.view.OrderStatus(order, order.Names())},
		change:  func(record *orders.Record) error { return record.Add(order) },
	})
}

func (r *orderRequest) suspensionOn(at place, order *orders.Order) (v1alpha1.Effect, error) {
	effect := v1alpha1.Effect{App: r.App}
	for _, other := range at.orders.Of(r.App) {
		if other.Kind != v1alpha1.OrderSuspension {
			continue
		}
		if other.Outlasts(order) && other.By != order.By {
			// To cut another's suspension short is to resume it.
			if allowed, err := r.permits(actResume, at.cluster, r.named[at.cluster], at.project); !allowed {
				return v1alpha1.Effect{App: r.App, Refusal: "you may not resume there, and this would end sooner than what is in force: " + other.Account()}, err
			}
		}
		effect.Notes = append(effect.Notes, "it replaces what is in force: "+other.Account())
	}
	if at.unsure {
		effect.Notes = append(effect.Notes, "it is not known now whether the cluster has this app")
	}
	if !r.view.Roster.Connected(at.cluster) {
		effect.Notes = append(effect.Notes, "its agent is not connected, and goes on repairing until it is back and has the order")
	}
	return effect, nil
}
