package replica

import (
	"context"
	"fmt"
	"io"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hubward/hubward/internal/testkit/authtest"
	"github.com/hubward/hubward/internal/testkit/loopback"
	"github.com/hubward/hubward/internal/testkit/testcluster"
	"github.com/hubward/hubward/internal/testkit/wait"
	"github.com/hubward/hubward/internal/transport/tunnel"
	"github.com/hubward/hubward/principal/internal/fleet"
)

func TestMain(m *testing.M) { testcluster.Main(m) }

var must = authtest.Must

// background runs work until the test ends, or the returned function is called.
func background(t *testing.T, work func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error, 1)
	go func() { ended <- work(ctx) }()
	stop = sync.OnceFunc(func() {
		cancel()
		must(t, <-ended)
	})
	t.Cleanup(stop)
	return stop
}

// member is a running replica. The others reach it through a relay, and then its own front door.
type member struct {
	*Peers
	t         *testing.T
	relay     *loopback.Relay
	stop      func()
	refreshes atomic.Int64
	// tunnels has, for a cluster's name, the address of its agent or the error of dialling it.
	tunnels sync.Map
}

func startMember(t *testing.T, hub *authtest.Hub) *member {
	t.Helper()
	own := hub.Replica()
	door := own.OpenDoor("", "")
	relay, err := loopback.StartRelay(own.Address)
	must(t, err)
	t.Cleanup(relay.Close)
	m := &member{t: t, relay: relay}
	m.Peers = NewPeers(Config{
		Hub: own.Client, Address: relay.Address(), Listener: door.Peers(), Dial: door.DialPeer, Fleet: fleet.NewView(),
		Tunnel: m.dialAgent, Refresh: func() { m.refreshes.Add(1) }, Heartbeat: time.Second, Log: own.Log,
	})
	m.stop = background(t, m.Run)
	return m
}

// startMembers returns once each replica follows all the others.
func startMembers(t *testing.T, count int) (members []*member) {
	t.Helper()
	hub := authtest.NewHub(t)
	for range count {
		members = append(members, startMember(t, hub))
	}
	for i, m := range members {
		m.awaitPeers(slices.Concat(members[:i], members[i+1:])...)
	}
	return members
}

func (m *member) awaitPeers(others ...*member) {
	m.t.Helper()
	var want []string
	for _, other := range others {
		want = append(want, other.Address)
	}
	slices.Sort(want)
	wait.For(m.t, fmt.Sprint(m.Address, " to follow ", want), func() error {
		if got := slices.Sorted(slices.Values(m.reachableNow())); !slices.Equal(got, want) {
			return fmt.Errorf("it follows %v", got)
		}
		return nil
	})
}

func (m *member) report(cluster string, connected bool) {
	m.Fleet.Set(fleet.Local, &fleet.Report{Cluster: cluster, Connected: connected, Since: time.Now()})
}

// awaitReport waits until this replica's best word on a cluster is the one that came from another.
func (m *member) awaitReport(cluster string, from *member, connected bool) {
	m.t.Helper()
	wait.For(m.t, fmt.Sprintf("%s to be connected: %t", cluster, connected), func() error {
		if got := m.Fleet.Get(cluster); got == nil || got.Connected != connected || got != m.Fleet.From(from.Address, cluster) {
			return fmt.Errorf("its report is %+v", got)
		}
		return nil
	})
}

// attachAgent gives the replica an agent that reads a tunnel to its end, and then answers with what it read.
func (m *member) attachAgent(cluster string) {
	m.t.Helper()
	listener, err := net.Listen("tcp", net.JoinHostPort(loopback.Host, "0"))
	must(m.t, err)
	m.t.Cleanup(func() { _ = listener.Close() })
	m.tunnels.Store(cluster, listener.Addr().String())
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			request, _ := io.ReadAll(conn)
			fmt.Fprintf(conn, "%s got %s", cluster, request)
			_ = conn.Close()
		}
	}()
}

func (m *member) dialAgent(ctx context.Context, cluster string) (net.Conn, error) {
	stored, _ := m.tunnels.LoadOrStore(cluster, tunnel.ErrOffline)
	if err, failed := stored.(error); failed {
		return nil, err
	}
	return new(net.Dialer).DialContext(ctx, "tcp", stored.(string))
}
