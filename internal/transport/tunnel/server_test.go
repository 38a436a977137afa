package tunnel

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"runtime"
	"strconv"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/hubward/hubward/internal/testkit/loopback"
	"github.com/hubward/hubward/internal/testkit/wait"
	"github.com/hubward/hubward/pkg/api/agentv1"
)

const quickHeartbeat = 300 * time.Millisecond

func TestTunnelsBreakWithTheirSession(t *testing.T) {
	t.Parallel()
	r := newRig(t, ServerConfig{})
	east := r.startAgent("east", 0)
	near, far := r.pair("east", east)

	east.stop()
	for _, end := range []net.Conn{near, far} {
		if _, err := io.ReadAll(end); !errors.Is(err, ErrBroken) {
			t.Errorf("reading gave %v, want %v", err, ErrBroken)
		}
	}
	r.waitSession("east", "end", func(current *controlStream) bool { return current == nil })
	if _, err := r.Dial(t.Context(), "east"); !errors.Is(err, ErrOffline) {
		t.Errorf("Dial gave %v, want %v", err, ErrOffline)
	}
}

func TestTheEndOfAnOldSessionLeavesTheNewOne(t *testing.T) {
	t.Parallel()
	r := newRig(t, ServerConfig{})
	old := r.startAgent("east", 0)
	oldSession := r.controlOf("east")
	current := r.startAgent("east", 0)
	if err := <-old.ended; status.Code(err) != codes.Unavailable {
		t.Errorf("the old session ended with %v", err)
	}
	r.remove("east", oldSession)

	near, far := r.pair("east", current)
	must(t, far.Close())
	_, err := io.ReadAll(near)
	must(t, err)
}

// listenOnly starts a session that takes requests and opens no tunnel.
func (r *rig) listenOnly(cluster string) agentv1.TunnelService_ListenClient {
	r.t.Helper()
	stream, err := agentv1.NewTunnelServiceClient(r.connect(cluster)).Listen(r.t.Context())
	must(r.t, err)
	r.waitSession(cluster, "begin", func(current *controlStream) bool { return current != nil })
	return stream
}

func TestOpeningHasADeadline(t *testing.T) {
	t.Parallel()
	r := newRig(t, ServerConfig{OpenTimeout: 20 * time.Millisecond})
	r.listenOnly("east")
	if _, err := r.Dial(t.Context(), "east"); !errors.Is(err, ErrNoAnswer) {
		t.Errorf("got %v, want %v", err, ErrNoAnswer)
	}
	if left := len(r.controlOf("east").pending); left != 0 {
		t.Errorf("%d requests are still pending", left)
	}
}

func TestAnAgentCannotAnswerAnotherClustersRequest(t *testing.T) {
	t.Parallel()
	r := newRig(t, ServerConfig{OpenTimeout: wait.Patience})
	east := r.listenOnly("east")
	r.listenOnly("west")
	dialled := make(chan net.Conn)
	go func() {
		tunnel, _ := r.Dial(t.Context(), "east")
		dialled <- tunnel
	}()
	var id uint64
	for id == 0 {
		signal, err := east.Recv()
		must(t, err)
		id = signal.GetOpen()
	}
	answerAs := func(cluster string) agentv1.TunnelService_OpenClient {
		ctx := metadata.AppendToOutgoingContext(t.Context(), idKey, strconv.FormatUint(id, 10))
		stream, err := agentv1.NewTunnelServiceClient(r.connect(cluster)).Open(ctx)
		must(t, err)
		return stream
	}

	if _, err := answerAs("west").Recv(); status.Code(err) != codes.NotFound {
		t.Errorf("west's answer got %v, want NotFound", err)
	}
	must(t, answerAs("east").Send(&agentv1.TunnelFrame{Data: []byte("east"), End: true}))
	if got, err := io.ReadAll(<-dialled); string(got) != "east" {
		t.Errorf("the tunnel carried %q and %v", got, err)
	}
}

func TestBothSidesNoticeALinkThatStallsOneWay(t *testing.T) {
	t.Parallel()
	for name, direction := range map[string]loopback.Direction{"to the principal": loopback.ToBackend, "to the agent": loopback.ToClient} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, ServerConfig{Heartbeat: quickHeartbeat})
			relay, err := loopback.StartRelay(r.address)
			must(t, err)
			t.Cleanup(relay.Close)
			r.address = relay.Address()
			east := r.startAgent("east", quickHeartbeat)

			relay.Stall(direction)
			if err := <-east.ended; !errors.Is(err, ErrNoAnswer) && status.Code(err) != codes.Unavailable {
				t.Errorf("the agent's session ended with %v", err)
			}
			r.waitSession("east", "end", func(current *controlStream) bool { return current == nil })
		})
	}
}

func TestAnIdleSessionLastsWhenTheSidesHeartbeatsDiffer(t *testing.T) {
	t.Parallel()
	r := newRig(t, ServerConfig{Heartbeat: quickHeartbeat})
	east := r.startAgent("east", time.Hour)
	select {
	case err := <-east.ended:
		t.Fatal(err)
	case <-time.After(10 * quickHeartbeat):
	}
}

func TestCancelledDialsLeaveNothingBehind(t *testing.T) {
	r := newRig(t, ServerConfig{OpenTimeout: wait.Patience})
	conn := r.connect("east")
	go func() {
		_ = Serve(t.Context(), conn, 0, func(tunnel net.Conn) {
			_, _ = io.Copy(io.Discard, tunnel)
			_ = tunnel.Close()
		})
	}()
	r.waitSession("east", "begin", func(current *controlStream) bool { return current != nil })
	first, err := r.Dial(t.Context(), "east")
	must(t, errors.Join(err, first.Close()))
	baseline := goleak.IgnoreCurrent()

	random := rand.New(rand.NewPCG(1, 2))
	var dials sync.WaitGroup
	for range 50 {
		timeout := time.Duration(random.Int64N(int64(5 * time.Millisecond)))
		dials.Go(func() {
			for range 20 {
				ctx, cancel := context.WithTimeout(t.Context(), timeout)
				if tunnel, err := r.Dial(ctx, "east"); err == nil {
					_ = tunnel.Close()
				}
				cancel()
			}
		})
	}
	dials.Wait()

	east := r.controlOf("east")
	wait.For(t, "the tunnels to end", func() error {
		east.mu.Lock()
		defer east.mu.Unlock()
		if east.open+len(east.pending) > 0 {
			return fmt.Errorf("%d are open and %d pending", east.open, len(east.pending))
		}
		return nil
	})
	wait.For(t, "their goroutines to end", func() error { return goleak.Find(baseline) })
}

// BenchmarkIdleSession counts both ends of the connection, without TLS.
func BenchmarkIdleSession(b *testing.B) {
	const agents = 200
	inUse := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc + stats.StackInuse)
	}
	for b.Loop() {
		r := newRig(b, ServerConfig{})
		before := inUse()
		for i := range agents {
			conn := r.connect(fmt.Sprint("cluster-", i))
			go func() { _ = Serve(b.Context(), conn, 0, nil) }()
		}
		for i := range agents {
			r.waitSession(fmt.Sprint("cluster-", i), "begin", func(current *controlStream) bool { return current != nil })
		}
		b.ReportMetric((inUse()-before)/agents/1024, "KiB/session")
	}
}
