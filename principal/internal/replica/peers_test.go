package replica

import (
	"errors"
	"fmt"
	"io"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/internal/testkit/authtest"
	"github.com/hubward/hubward/internal/testkit/loopback"
	"github.com/hubward/hubward/internal/testkit/wait"
	"github.com/hubward/hubward/internal/transport/tunnel"
	"github.com/hubward/hubward/principal/internal/fleet"
)

func TestReplicasFindEachOtherAndOneThatStopsTakesItsLeaseAway(t *testing.T) {
	t.Parallel()
	members := startMembers(t, 3)
	members[2].stop()
	if _, err := members[0].leaseClient().Get(t.Context(), members[2].leaseName(), metav1.GetOptions{}); !apierrors.IsNotFound(err) {
		t.Errorf("reading the stopped replica's Lease gave %v", err)
	}
	members[0].awaitPeers(members[1])
	members[1].awaitPeers(members[0])
}

func TestOnlyTheLeaseOfALongDeadReplicaIsDeleted(t *testing.T) {
	t.Parallel()
	m := startMember(t, authtest.NewHub(t))
	for name, age := range map[string]time.Duration{"dead": 2 * expireAfter, "late": expireAfter / 2} {
		_, err := m.leaseClient().Create(t.Context(), &coordinationv1.Lease{
			ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{labelReplica: "true"}},
			Spec:       coordinationv1.LeaseSpec{RenewTime: &metav1.MicroTime{Time: time.Now().Add(-age)}},
		}, metav1.CreateOptions{})
		must(t, err)
	}
	wait.For(t, "the dead replica's Lease to go", func() error {
		_, seen := m.leases.Get("late")
		m.deleteExpired(t.Context())
		if _, err := m.leaseClient().Get(t.Context(), "dead", metav1.GetOptions{}); !seen || !apierrors.IsNotFound(err) {
			return errors.Join(errors.New("it is still there"), err)
		}
		return nil
	})
	_, err := m.leaseClient().Get(t.Context(), "late", metav1.GetOptions{})
	must(t, err)
}

func TestReportsCrossBothWaysAndAreNotSentBack(t *testing.T) {
	t.Parallel()
	hub := authtest.NewHub(t)
	first := startMember(t, hub)
	first.report("east", true)
	second := startMember(t, hub)
	second.awaitReport("east", first, true)

	second.report("west", true)
	first.awaitReport("west", second, true)
	if echoed := first.Fleet.From(second.Address, "east"); echoed != nil {
		t.Errorf("a report came back: %+v", echoed)
	}
	first.report("east", false)
	second.awaitReport("east", first, false)

	second.report("east", true)
	first.awaitReport("east", second, true)
}

func TestALostReplicasAgentsAreDisconnectedUntilItIsBack(t *testing.T) {
	t.Parallel()
	for name, lose := range map[string]func(*loopback.Relay){
		"cut":    (*loopback.Relay).Cut,
		"silent": func(relay *loopback.Relay) { relay.Stall(loopback.BothWays) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			members := startMembers(t, 2)
			survivor, lost := members[0], members[1]
			survivor.report("east", true)
			lost.report("west", true)
			survivor.awaitReport("west", lost, true)

			lose(lost.relay)
			survivor.awaitReport("west", lost, false)
			survivor.awaitPeers()
			if own := survivor.Fleet.From(fleet.Local, "east"); !own.Connected {
				t.Errorf("the survivor's own agent is %+v", own)
			}

			lost.relay.Restore()
			survivor.awaitReport("west", lost, true)
		})
	}
}

func TestATunnelGoesThroughWhicheverReplicaHasTheAgent(t *testing.T) {
	t.Parallel()
	members := startMembers(t, 3)
	for i, cluster := range []string{"east", "west", "north"} {
		members[i].attachAgent(cluster)
		conn, err := members[0].DialCluster(t.Context(), cluster)
		must(t, err)
		must(t, conn.SetDeadline(time.Now().Add(wait.Patience)))
		_, err = io.WriteString(conn, "hello")
		must(t, errors.Join(err, conn.(interface{ CloseWrite() error }).CloseWrite()))
		answer, err := io.ReadAll(conn)
		if _ = conn.Close(); err != nil || string(answer) != cluster+" got hello" {
			t.Errorf("%s answered %q, %v", cluster, answer, err)
		}
	}
}

func TestAnotherReplicasFailureToOpenATunnelKeepsItsKind(t *testing.T) {
	t.Parallel()
	members := startMembers(t, 3)
	for cluster, want := range map[string]error{"gone": tunnel.ErrOffline, "busy": tunnel.ErrBusy, "silent": tunnel.ErrNoAnswer} {
		members[1].tunnels.Store(cluster, want)
		if _, err := members[0].DialCluster(t.Context(), cluster); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", cluster, err, want)
		}
	}
}

func TestAWebhookReachesEachReplicaOnce(t *testing.T) {
	t.Parallel()
	members := startMembers(t, 3)
	for sent, receiver := range members {
		receiver.RefreshAll()
		for _, m := range members {
			wait.For(t, "the webhook to reach "+m.Address, func() error {
				if got := m.refreshes.Load(); got != int64(sent+1) {
					return fmt.Errorf("it got %d of %d", got, sent+1)
				}
				return nil
			})
		}
	}
}
