package stream

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sirupsen/logrus/hooks/test"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/identity/auth"
	"github.com/hubward/hubward/internal/ops/wake"
	"github.com/hubward/hubward/internal/testkit/loopback"
	"github.com/hubward/hubward/internal/testkit/wait"
	"github.com/hubward/hubward/internal/transport/link"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/fleet"
	"github.com/hubward/hubward/principal/internal/release"
	"github.com/hubward/hubward/principal/internal/wanted"
)

// bench is the real server and real links, behind a relay. Only the certificates are left out.
type bench struct {
	*testing.T
	server   *Server
	feed     *wanted.Feed
	view     *fleet.View
	relay    *loopback.Relay
	sequence uint64
	// streams counts the sessions that were opened. refuse, if it has an error, ends the next with it.
	streams  atomic.Int64
	refuse   chan error
	requests atomic.Pointer[v1alpha1.ClusterSpec]
	// orders are every cluster's, and asked counts the looks at them.
	orders  atomic.Pointer[event.Orders]
	asked   atomic.Int64
	ordered wake.Topic
}

type namedStream struct {
	grpc.ServerStream
	ctx context.Context
}

func (s namedStream) Context() context.Context { return s.ctx }

func newBench(t *testing.T) *bench {
	t.Helper()
	t.Parallel()
	log, _ := test.NewNullLogger()
	b := &bench{T: t, feed: wanted.NewFeed(), view: fleet.NewView(), refuse: make(chan error, 1)}
	b.requests.Store(new(v1alpha1.ClusterSpec))
	b.server = NewServer(Config{Wanted: b.feed, Fleet: b.view, Log: log, Requests: func(string) v1alpha1.ClusterSpec { return *b.requests.Load() }})
	b.orders.Store(new(event.Orders))
	b.server.config.Ordered, b.server.config.Orders = &b.ordered, func(*wanted.State, string, *event.Orders) (*event.Orders, bool) {
		defer b.asked.Add(1)
		return b.orders.Load(), false
	}
	server := grpc.NewServer(grpc.StreamInterceptor(func(service any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, next grpc.StreamHandler) error {
		b.streams.Add(1)
		select {
		case err := <-b.refuse:
			return err
		default:
			name := metadata.ValueFromIncomingContext(stream.Context(), "cluster")[0]
			return next(service, namedStream{stream, auth.WithAgentName(stream.Context(), name)})
		}
	}))
	b.server.Register(server)

	listener, err := net.Listen("tcp", loopback.Host+":0")
	if err == nil {
		b.relay, err = loopback.StartRelay(listener.Addr().String())
	}
	if err != nil {
		t.Fatal(err)
	}
	go b.server.Run(t.Context())
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	t.Cleanup(b.relay.Close)
	return b
}

// publish serves apps written as "cluster/name=content". Each has a bundle, which is its content twice.
func (b *bench) publish(commit string, apps ...string) {
	result := &evaluate.Result{Commit: commit, Clusters: map[string]*evaluate.Cluster{}, Bundles: map[digest.Digest][]byte{}}
	for _, app := range slices.Sorted(slices.Values(apps)) {
		identity, content, _ := strings.Cut(app, "=")
		cluster, name, _ := strings.Cut(identity, "/")
		if result.Clusters[cluster] == nil {
			result.Clusters[cluster] = &evaluate.Cluster{Name: cluster}
		}
		result.Bundles[named(content+content)] = []byte(content + content)
		result.Clusters[cluster].Apps = append(result.Clusters[cluster].Apps, &evaluate.App{
			Name: name, Spec: []byte(content), Digest: named(content), Bundles: []digest.Digest{named(content + content)},
		})
	}
	b.sequence++
	b.feed.Publish(&wanted.State{Release: &release.Release{Hub: "hub", Sequence: b.sequence}, Result: result})
}

func named(content string) digest.Digest { return digest.Of([]byte(content)) }

// testAgent is a link with a consumer that only takes notes.
type testAgent struct {
	*link.Link
	stop    func()
	changed wake.Signal
	status  atomic.Pointer[event.Status]

	mu        sync.Mutex
	snapshots []*event.Snapshot
	// obeyed has the serial of each set of orders, and how many snapshots came before it.
	obeyed []string
}

func (b *bench) dial(cluster string, options ...grpc.DialOption) (*grpc.ClientConn, error) {
	return grpc.NewClient(b.relay.Address(), append(options, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithStreamInterceptor(
		func(ctx context.Context, desc *grpc.StreamDesc, conn *grpc.ClientConn, method string, next grpc.Streamer, options ...grpc.CallOption) (grpc.ClientStream, error) {
			return next(metadata.AppendToOutgoingContext(ctx, "cluster", cluster), desc, conn, method, options...)
		}))...)
}

func (b *bench) connect(cluster, uid string, heartbeat time.Duration) *testAgent {
	log, _ := test.NewNullLogger()
	agent := &testAgent{changed: wake.NewSignal()}
	agent.Link = link.New(link.Config{
		Dial: func(_ context.Context, options ...grpc.DialOption) (*grpc.ClientConn, error) {
			return b.dial(cluster, options...)
		},
		Describe:  func(context.Context) (event.Hello, error) { return event.Hello{ClusterUID: uid}, nil },
		Heartbeat: heartbeat, Obey: agent.obey, Log: log,
	})
	agent.status.Store(&event.Status{Seen: new(event.Position)})
	ctx, cancel := context.WithCancel(b.Context())
	var running sync.WaitGroup
	running.Go(func() { agent.Run(ctx, agent) })
	agent.stop = func() { cancel(); running.Wait() }
	b.Cleanup(agent.stop)
	return agent
}

func (a *testAgent) Status() *event.Status    { return a.status.Load() }
func (a *testAgent) Changed() <-chan struct{} { return a.changed }

func (a *testAgent) Deliver(snapshot *event.Snapshot) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.snapshots = append(a.snapshots, snapshot)
}

func (a *testAgent) received() []*event.Snapshot {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.snapshots)
}

func (a *testAgent) report(status *event.Status) {
	if status.Hub == "" && status.Seen == nil {
		status.Seen = new(event.Position)
	}
	a.status.Store(status)
	a.changed.Raise()
}

func (b *bench) waitCommit(agent *testAgent, commit string) (latest *event.Snapshot) {
	b.Helper()
	wait.For(b, "the snapshot of "+commit, func() error {
		snapshots := agent.received()
		if len(snapshots) == 0 {
			return errors.New("none has come")
		}
		if latest = snapshots[len(snapshots)-1]; latest.Commit != commit {
			return fmt.Errorf("the last is of %s", latest.Commit)
		}
		return nil
	})
	return latest
}

func (b *bench) waitReport(cluster, what string, holds func(*fleet.Report) bool) {
	b.Helper()
	wait.For(b, what, func() error {
		if report := b.view.Get(cluster); report == nil || !holds(report) {
			return fmt.Errorf("the report is %+v", report)
		}
		return nil
	})
}

func connected(report *fleet.Report) bool    { return report.Connected }
func disconnected(report *fleet.Report) bool { return !report.Connected }
