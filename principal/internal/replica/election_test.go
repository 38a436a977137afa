package replica

import (
	"context"
	"testing"

	"github.com/sirupsen/logrus/hooks/test"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"

	"github.com/hubward/hubward/internal/kube/hub"
	"github.com/hubward/hubward/internal/testkit/authtest"
	"github.com/hubward/hubward/internal/testkit/testcluster"
)

// election records the terms of its candidates, in the order in which they begin and end.
type election struct {
	t      *testing.T
	client *hub.Client
	events chan string
}

func newElection(t *testing.T) *election {
	client, err := hub.NewClient(testcluster.Config(t), testcluster.Namespace(t))
	must(t, err)
	return &election{t: t, client: client, events: make(chan string, 100)}
}

func (e *election) enter(identity string) (stop func()) {
	log, _ := test.NewNullLogger()
	return background(e.t, func(ctx context.Context) error {
		return Campaign(ctx, e.client, identity, log, func(ctx context.Context) {
			e.events <- identity + " leads"
			<-ctx.Done()
			e.events <- identity + " stops"
		})
	})
}

func (e *election) expect(want string) {
	e.t.Helper()
	if got := authtest.Receive(e.t, want, e.events); got != want {
		e.t.Fatalf("%s, but the next should be that %s", got, want)
	}
}

// giveLease writes the Lease as its holder would. With an hour to run, nobody gets it by waiting.
func (e *election) giveLease(holder string, seconds int32) {
	e.t.Helper()
	ctx, leases := e.t.Context(), e.client.Kube.CoordinationV1().Leases(e.client.Namespace)
	spec := coordinationv1.LeaseSpec{HolderIdentity: &holder, LeaseDurationSeconds: &seconds, RenewTime: new(metav1.NowMicro())}
	must(e.t, retry.RetryOnConflict(retry.DefaultRetry, func() error {
		lease, err := leases.Get(ctx, leaseName, metav1.GetOptions{})
		if err != nil {
			_, err = leases.Create(ctx, &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: leaseName}, Spec: spec}, metav1.CreateOptions{})
			return err
		}
		lease.Spec = spec
		_, err = leases.Update(ctx, lease, metav1.UpdateOptions{})
		return err
	}))
}

const hour = 3600

func TestALeaderThatStopsGivesUpTheLeaseToAnother(t *testing.T) {
	t.Parallel()
	e := newElection(t)
	stopFirst := e.enter("first")
	e.expect("first leads")
	stopSecond := e.enter("second")
	stopFirst()
	e.expect("first stops")
	e.expect("second leads")

	stopSecond()
	if len(e.events) != 1 {
		t.Error("the campaign returned before its term had ended")
	}
	lease, err := e.client.Kube.CoordinationV1().Leases(e.client.Namespace).Get(t.Context(), leaseName, metav1.GetOptions{})
	if must(t, err); *lease.Spec.HolderIdentity != "" {
		t.Errorf("%s still holds the Lease", *lease.Spec.HolderIdentity)
	}
}

func TestARestartedLeaderTakesItsLeaseBackAheadOfOthers(t *testing.T) {
	t.Parallel()
	e := newElection(t)
	e.giveLease("restarted", hour)
	e.enter("other")
	e.enter("restarted")
	e.expect("restarted leads")
}

func TestALeaderThatLosesItsLeaseStopsAndLeadsAgainWhenThatExpires(t *testing.T) {
	t.Parallel()
	e := newElection(t)
	e.enter("first")
	e.expect("first leads")
	e.giveLease("killed", hour)
	e.expect("first stops")
	e.giveLease("killed", 1)
	e.expect("first leads")
}
