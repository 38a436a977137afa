package api

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/kube/apistatus"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/orders"
	"github.com/hubward/hubward/principal/internal/rollback"
)

// orderRequest is a request to suspend, roll back or resume. A route reads it, gives each of its places an effect, and concludes it.
type orderRequest struct {
	*rights
	v1alpha1.OrderCall
	act  action
	now  time.Time
	book *orders.Book
	// places are the chosen clusters on which the person may act, sorted.
	places []place
	// fleetWide says that they may do so on any, also one that is yet to come.
	fleetWide bool

	selector labels.Selector
	// named has the clusters that were given by name, and not by a glob.
	named map[string]bool
	sight sight
	// removals and lastProjects are nil until a rollback needs them.
	removals     func(cluster string) *rollback.Removal
	lastProjects func(cluster string) string
	// effects has one entry for each digest in grouped.
	effects []v1alpha1.Effect
	grouped map[digest.Digest]int
}

// readOrder checks a request's body, and finds its places. It has some if there is no error.
func (s *Server) readOrder(c *call, act action) (*orderRequest, error) {
	body, err := readBody[v1alpha1.OrderCall](c)
	if err != nil {
		return nil, err
	}
	r := &orderRequest{rights: s.rights(c), OrderCall: body, act: act, now: time.Now(), named: map[string]bool{}, grouped: map[digest.Digest]int{}}
	if err := cmp.Or(r.checkWhere(), r.checkWhat()); err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	r.Reason = limit.OneLine(r.Reason, limit.HistoryTextBytes)
	if r.fleetWide, err = r.has(act.on("clusters", "")); err != nil {
		return nil, err
	}
	r.fleetWide = r.fleetWide && c.person.Only == nil
	if err := r.findSight(); err != nil {
		return nil, err
	}
	if r.book, err = s.Roster.Orders.Latest(c.Context()); err != nil {
		return nil, apierrors.NewServiceUnavailable("the orders cannot be read: " + err.Error())
	}
	if r.Order != "" {
		if err := r.findOrder(); err != nil {
			return nil, err
		}
	}
	return r, r.choose()
}

func (r *orderRequest) checkWhere() (err error) {
	ways := 0
	for _, given := range []bool{len(r.Clusters) > 0, r.Selector != "", r.All} {
		if given {
			ways++
		}
	}
	if ways > 1 || ways == 0 && r.Order == "" {
		return errors.New("exactly one of clusters, selector and all must say where")
	}
	for _, pattern := range r.Clusters {
		if _, err := path.Match(pattern, ""); err != nil || pattern == "" {
			return fmt.Errorf("%q is neither a cluster's name nor a glob", pattern)
		}
		if !strings.ContainsAny(pattern, `*?[\`) {
			r.named[pattern] = true
		}
	}
	if len(r.Selector) > limit.OrderSelectorBytes {
		return fmt.Errorf("the selector is over the limit of %d bytes", limit.OrderSelectorBytes)
	}
	if r.selector, err = labels.Parse(r.Selector); err != nil {
		return fmt.Errorf("selector %q: %w", r.Selector, err)
	} else if r.Selector != "" && r.selector.Empty() {
		return errors.New("the selector is blank: ask for all to choose every cluster")
	}
	return nil
}

func (r *orderRequest) checkWhat() error {
	switch {
	case r.App == "" && r.act == actRollback:
		return errors.New("a rollback needs an app")
	case r.App != "" && len(validation.IsDNS1123Subdomain(r.App)) > 0:
		return fmt.Errorf("%.300q is not the name of one app", r.App)
	case r.For.Duration != 0 && r.act != actSuspend:
		return errors.New("only a suspension lasts for a time")
	case r.For.Duration < 0:
		return fmt.Errorf("a suspension cannot last for %s", r.For.Duration)
	case r.To != "" && r.act != actRollback:
		return errors.New("only a rollback goes to a content")
	case r.To != "" && !someDigits.MatchString(r.To):
		return fmt.Errorf("%.100q is not the start of a content ID or of a commit: give at least 4 of its hexadecimal digits", r.To)
	case r.Order != "" && r.act != actResume:
		return errors.New("only a resume names an order")
	}
	return nil
}

// findOrder takes the app from the order that a resume names. One that the person has nothing to do with is as one that does not exist.
func (r *orderRequest) findOrder() error {
	for _, order := range r.book.All(r.now) {
		if order.ID != r.Order || r.App != "" && r.App != order.App {
			continue
		}
		for cluster := range order.Clusters {
			if r.sees(cluster, r.projectUnder(order, cluster)) || r.mayResume(order, cluster) {
				r.App = order.App
				return nil
			}
		}
	}
	return noOrder(r.Order)
}

// effect notes what the request does on a cluster, in one entry with the others on which it does the same.
func (r *orderRequest) effect(cluster string, effect v1alpha1.Effect) {
	key := digestOf(effect)
	at, found := r.grouped[key]
	if !found {
		at, r.grouped[key] = len(r.effects), len(r.effects)
		r.effects = append(r.effects, effect)
	}
	r.effects[at].Clusters = append(r.effects[at].Clusters, cluster)
}

// digestOf is for values that can always be encoded.
func digestOf[T any](value T) digest.Digest {
	encoded, _ := json.Marshal(value)
	return digest.Of(encoded)
}

// refuseOld refuses the places whose agents cannot obey an order.
func (r *orderRequest) refuseOld() {
	r.places = slices.DeleteFunc(r.places, func(at place) bool {
		if !r.view.IsTooOld(at.cluster) {
			return false
		}
		r.effect(at.cluster, v1alpha1.Effect{App: r.App, Refusal: "upgrade the agent: it is too old to obey a suspension or a pin"})
		return true
	})
}

// allRefused is the answer to a request that does nothing anywhere.
func (r *orderRequest) allRefused() error {
	const shown = 5
	var causes []string
	for _, effect := range r.effects {
		if effect.Refusal != "" && len(causes) < shown {
			causes = append(causes, listed(effect.Clusters)+": "+strings.Join(append([]string{effect.Refusal}, effect.Notes...), "; "))
		}
	}
	return apistatus.Errorf(http.StatusConflict, "cannot %s on %s", r.act, strings.Join(causes, "; nor on "))
}

// askEach calls ask for each place, some at a time and within one limit of time. It must not touch the request.
func (r *orderRequest) askEach(ask func(ctx context.Context, index int, at place)) {
	ctx, cancel := context.WithTimeout(r.call.Context(), limit.QuestionTime)
	defer cancel()
	var asking errgroup.Group
	asking.SetLimit(limit.ConcurrentQuestions)
	for i, at := range r.places {
		asking.Go(func() error { ask(ctx, i, at); return nil })
	}
	_ = asking.Wait() // None fails.
}

// newOrder returns an order of the person's for the request's app, which covers no cluster yet.
func (r *orderRequest) newOrder(kind v1alpha1.OrderKind) *orders.Order {
	return orders.New(kind, r.App, limit.OneLine(r.call.person.Name, limit.HistoryTextBytes), r.Reason, r.now)
}

// decision is what a route has made of a request.
type decision struct {
	// basis is a digest of all that it rests on, besides the places and their orders.
	basis digest.Digest
	// orders are those that it makes or ends.
	orders []v1alpha1.OrderStatus
	// message is for the history, and names no cluster and no app.
	message string
	// change may be called more than once.
	change func(*orders.Record) error
}

// state names the places, the orders that bear on them, and a decision's basis.
func (r *orderRequest) state(book *orders.Book, basis digest.Digest) string {
	parts := []string{string(r.act), r.App, basis.String()}
	for _, at := range r.places {
		parts = append(parts, at.cluster)
		for _, order := range book.On(at.cluster, r.now) {
			if order.App == r.App || order.App == "" {
				parts = append(parts, "/"+order.ID)
			}
		}
	}
	return digestOf(parts).Short()
}

// conclude carries out a decision unless the request is a dry run, and answers.
func (r *orderRequest) conclude(d decision) error {
	if len(r.places) == 0 {
		return r.allRefused()
	}
	check := func(book *orders.Book) error {
		if r.State != "" && r.State != r.state(book, d.basis) {
			return apistatus.Errorf(http.StatusConflict, "what this would %s has changed since it was shown, so nothing was done: look again", r.act)
		}
		return nil
	}
	err := check(r.book)
	if err == nil && !r.DryRun {
		err = r.server.Roster.Orders.Edit(r.call.Context(), func(record *orders.Record) error {
			if err := check(orders.Open(record)); err != nil {
				return err
			}
			return d.change(record)
		})
	}
	if _, isFull := errors.AsType[*orders.LimitError](err); isFull {
		return apistatus.Errorf(http.StatusConflict, "%v", err)
	} else if _, failed := errors.AsType[*orders.WriteError](err); failed {
		return hubFailure(err)
	} else if err != nil {
		return err
	}
	if !r.DryRun {
		if err := r.record(d); err != nil {
			return err
		}
	}
	for i := range d.orders {
		if !r.sightsAll() {
			d.orders[i].Selector = ""
		}
	}
	return answer(r.call, v1alpha1.OrderAnswer{State: r.state(r.book, d.basis), DryRun: r.DryRun, Orders: d.orders, Effects: append([]v1alpha1.Effect{}, r.effects...)})
}
