package stream

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/testkit/loopback"
	"github.com/hubward/hubward/internal/testkit/wait"
	"github.com/hubward/hubward/pkg/api/agentv1"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/fleet"
)

func TestNothingIsSentBeforeTheFirstEvaluation(t *testing.T) {
	b := newBench(t)
	agent := b.connect("east", "uid", 0)
	b.waitReport("east", "the agent to connect", connected)
	b.publish("first", "east/web=1")
	b.waitCommit(agent, "first")
	if got := agent.received(); len(got) != 1 || len(got[0].Apps) != 1 {
		t.Errorf("the agent got %+v", got)
	}
}

func TestAnAgentGetsOnlyWhatItsOwnSnapshotNames(t *testing.T) {
	b := newBench(t)
	b.publish("first", "east/web=east's", "west/web=west's")
	agent := b.connect("east", "uid", 0)
	for _, own := range []string{"east's", "east'seast's"} {
		if got, err := agent.Fetch(t.Context(), named(own)); err != nil || string(got) != own {
			t.Errorf("fetching %q gave %q, %v", own, got, err)
		}
	}
	b.publish("second", "east/web=newer", "west/web=west's")
	b.waitCommit(agent, "second")
	for _, other := range []string{"west's", "west'swest's", "east's", "nobody's"} {
		if got, err := agent.Fetch(t.Context(), named(other)); err == nil || !strings.Contains(err.Error(), "does not name it") {
			t.Errorf("fetching %q gave %q, %v", other, got, err)
		}
	}
}

func TestAClusterThatIsNotInTheMapIsToldSo(t *testing.T) {
	b := newBench(t)
	b.publish("first", "east/web=1")
	if snapshot := b.waitCommit(b.connect("typo", "uid", 0), "first"); !snapshot.Unlisted || len(snapshot.Apps) > 0 {
		t.Errorf("it got %+v", snapshot)
	}
}

func TestABlobLargerThanAnyMessageArrivesWhole(t *testing.T) {
	b := newBench(t)
	large := strings.Repeat("x", 5<<20+1)
	b.publish("first", "east/large="+large, "east/tiny=1")
	agent := b.connect("east", "uid", 0)
	for _, content := range []string{large, "1", large + large} {
		if got, err := agent.Fetch(t.Context(), named(content)); err != nil || string(got) != content {
			t.Errorf("got %d of %d bytes: %v", len(got), len(content), err)
		}
	}
}

func TestChangesMadeWhileTheLinkIsCutArriveUnaided(t *testing.T) {
	b := newBench(t)
	b.publish("first", "east/a=1", "east/b=1")
	agent := b.connect("east", "uid", 0)
	b.waitCommit(agent, "first")
	b.relay.Cut()
	b.waitReport("east", "the agent to be lost", disconnected)

	b.requests.Store(&v1alpha1.ClusterSpec{Syncs: []v1alpha1.SyncRequest{{App: "a", Token: 7}}})
	b.publish("second", "east/a=2", "east/c=3")
	agent.report(&event.Status{Message: "said while away"})
	fetched := make(chan error)
	go func() { _, err := agent.Fetch(t.Context(), named("3")); fetched <- err }()
	b.relay.Restore()

	snapshot := b.waitCommit(agent, "second")
	if got, want := fmt.Sprint(snapshot.Apps, snapshot.Syncs), fmt.Sprintf("[{a %s [] [] false} {c %s [] [] false}] [{a 7  false }]", named("2"), named("3")); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if err := <-fetched; err != nil {
		t.Errorf("the fetch that waited through the cut: %v", err)
	}
	b.waitReport("east", "the status", func(r *fleet.Report) bool { return r.Status != nil && r.Status.Message == "said while away" })
}

func TestAnAgentThatWasAheadOfThisReplicaGetsItsNextSnapshot(t *testing.T) {
	b := newBench(t)
	b.publish("first", "east/web=1")
	agent := b.connect("east", "uid", 0)
	agent.report(&event.Status{Hub: "hub", Sequence: 2})
	b.waitCommit(agent, "first")
	b.sequence = 2
	b.publish("first", "east/web=1")
	wait.For(t, "the same content under a later sequence", func() error {
		if got := agent.received(); got[len(got)-1].Sequence != 3 {
			return fmt.Errorf("the last has sequence %d", got[len(got)-1].Sequence)
		}
		return nil
	})
}

func TestANewSequenceAloneSendsNothing(t *testing.T) {
	b := newBench(t)
	b.publish("first", "east/web=1")
	agent := b.connect("east", "uid", 0)
	agent.report(&event.Status{Hub: "hub", Sequence: b.waitCommit(agent, "first").Sequence})
	b.waitReport("east", "the acknowledgement", (*fleet.Report).KnowsItsApps)
	b.publish("first", "east/web=1", "west/web=2")
	if _, err := agent.Fetch(t.Context(), named("1")); err != nil {
		t.Fatal(err)
	}
	b.publish("second", "east/web=1")
	b.waitCommit(agent, "second")
	if got := agent.received(); len(got) != 2 {
		t.Errorf("the agent got %d snapshots, want 2", len(got))
	}
}

func TestAQuietFailureShowsThoughAnotherAppFlaps(t *testing.T) {
	b := newBench(t)
	agent := b.connect("east", "uid", 0)
	for flap := range 10_000 {
		apps := []v1alpha1.AppStatus{{Name: "flapping", Message: fmt.Sprint(flap)}, {Name: "quiet", Sync: v1alpha1.SyncApplied}}
		if flap >= 5_000 {
			apps[1].Sync = v1alpha1.SyncFailed
		}
		agent.report(&event.Status{Apps: apps})
	}
	b.waitReport("east", "the last status", func(r *fleet.Report) bool {
		return r.App("quiet") != nil && r.App("quiet").Sync == v1alpha1.SyncFailed && r.App("flapping").Message == "9999"
	})
}

func TestALinkThatStallsOneWayIsReplaced(t *testing.T) {
	for name, direction := range map[string]loopback.Direction{"up": loopback.ToBackend, "down": loopback.ToClient} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t)
			b.publish("first", "east/web=1")
			agent := b.connect("east", "uid", 200*time.Millisecond)
			b.waitCommit(agent, "first")
			b.relay.Stall(direction)
			b.waitReport("east", "the principal to give up", disconnected)
			wait.For(t, "the agent to give up", func() error {
				if agent.Connected() {
					return errors.New("it is connected")
				}
				return nil
			})
			b.publish("second", "east/web=2")
			b.relay.Restore()
			b.waitCommit(agent, "second")
		})
	}
}

// talk opens a stream by hand, to say what a link never would.
func (b *bench) talk(hello *event.Hello) (say func(event.Message), hear func() (event.Message, error)) {
	conn, err := b.dial("east")
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { _ = conn.Close() })
	stream, err := agentv1.NewStreamServiceClient(conn).Exchange(b.Context())
	if err != nil {
		b.Fatal(err)
	}
	say = func(message event.Message) {
		if wire, err := event.Encode(event.FromAgent, message); err != nil || stream.Send(wire) != nil {
			b.Fatalf("cannot send %T", message)
		}
	}
	say(hello)
	if hello.Protocol <= event.Protocol {
		say(&event.Status{Seen: new(event.Position)})
	}
	return say, func() (event.Message, error) {
		wire, err := stream.Recv()
		if err != nil {
			return nil, err
		}
		return event.Decode(wire)
	}
}

func TestAnIdleStreamLivesOnHeartbeats(t *testing.T) {
	b := newBench(t)
	say, hear := b.talk(&event.Hello{Protocol: event.Protocol, HeartbeatMillis: 400})
	for beat := range 10 {
		if message, err := hear(); err != nil {
			t.Fatalf("heartbeat %d: %v, %v", beat, message, err)
		}
		say(new(event.Heartbeat))
	}
}

func TestASnapshotThatHeartbeatsDoNotNameIsSentAgain(t *testing.T) {
	b := newBench(t)
	b.publish("first", "east/web=1")
	say, hear := b.talk(&event.Hello{Protocol: event.Protocol})
	for snapshots := 0; snapshots < 2; {
		message, err := hear()
		if err != nil {
			t.Fatalf("after %d snapshots: %v", snapshots, err)
		}
		if _, ok := message.(*event.Snapshot); ok {
			snapshots++
			say(new(event.Heartbeat))
			say(new(event.Heartbeat))
		}
	}
}

func TestAnAgentOfAnotherProtocolIsRefusedWithAdvice(t *testing.T) {
	_, hear := newBench(t).talk(&event.Hello{Protocol: event.Protocol + 1})
	if _, err := hear(); status.Code(err) != codes.FailedPrecondition || !strings.Contains(err.Error(), "upgrade the principal") {
		t.Errorf("got %v", err)
	}
}

func TestTheEndOfAnOldSessionLeavesTheNewOneAlone(t *testing.T) {
	b := newBench(t)
	_, hearOld := b.talk(&event.Hello{Protocol: event.Protocol, ClusterUID: "uid"})
	b.waitReport("east", "the first session", connected)
	agent := b.connect("east", "uid", 0)
	var err error
	for err == nil {
		_, err = hearOld()
	}
	if status.Code(err) != codes.Aborted {
		t.Errorf("the old session ended with %v", err)
	}
	b.publish("first", "east/web=1")
	if b.waitCommit(agent, "first"); !b.view.Get("east").Connected || b.streams.Load() != 2 {
		t.Errorf("after %d sessions the report is %+v", b.streams.Load(), b.view.Get("east"))
	}
}

func TestHoweverAStreamEndsTheAgentComesBack(t *testing.T) {
	for code := range codes.Unauthenticated + 1 {
		t.Run(code.String(), func(t *testing.T) {
			b := newBench(t)
			b.publish("first", "east/web=1")
			b.refuse <- status.Error(code, "ended")
			if b.waitCommit(b.connect("east", "uid", 0), "first"); b.streams.Load() != 2 {
				t.Errorf("it took %d sessions", b.streams.Load())
			}
		})
	}
}

func TestTwoClustersWithOneNameAreAVisibleError(t *testing.T) {
	b := newBench(t)
	b.publish("first", "east/web=1")
	b.waitCommit(b.connect("east", "original", 0), "first")
	twin := b.connect("east", "copy", 0)
	b.waitReport("east", "the conflict", func(r *fleet.Report) bool { return strings.Contains(r.Conflict, "copy is refused") })
	if report := b.view.Get("east"); !report.Connected || report.Hello.ClusterUID != "original" || len(twin.received()) > 0 {
		t.Errorf("the report is %+v, and the copy got %d snapshots", report, len(twin.received()))
	}
}
