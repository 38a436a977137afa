package link

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/status"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/ops"
	"github.com/hubward/hubward/pkg/api/agentv1"
)

const (
	// statusSpacing is the least time between two statuses, however fast apps change.
	statusSpacing = 100 * time.Millisecond
	// writeBytes keeps TLS records small. A principal keeps a buffer of twice the largest for each agent.
	writeBytes = 4 << 10
)

type clientStream struct {
	*Link
	consumer Consumer
	stream   agentv1.StreamService_ExchangeClient
	// snapshot is the digest of this session's latest snapshot.
	snapshot atomic.Pointer[digest.Digest]
}

func (l *Link) runStream(ctx context.Context, consumer Consumer) error {
	hello, err := l.config.Describe(ctx)
	if err != nil {
		return err
	}
	hello.Protocol, hello.AgentVersion = event.Protocol, ops.Version()
	hello.HeartbeatMillis = l.config.Heartbeat.Milliseconds()

	conn, err := l.config.Dial(ctx, grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(limit.EventBytes)), grpc.WithWriteBufferSize(writeBytes))
	if err != nil {
		return err
	}
	defer conn.Close()
	defer l.connected.Store(false)

	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	idleTimeout := event.MissedHeartbeats * l.config.Heartbeat
	silence := time.AfterFunc(idleTimeout, func() { end(fmt.Errorf("the principal was silent for %s", idleTimeout)) })
	defer silence.Stop()

	stream, err := agentv1.NewStreamServiceClient(conn).Exchange(ctx)
	if err != nil {
		end(plain(err))
		return context.Cause(ctx)
	}
	l.downloads.restart()
	s := &clientStream{Link: l, consumer: consumer, stream: stream}

	var sender sync.WaitGroup
	sender.Go(func() {
		// Send gives io.EOF when the stream has ended, and Recv the reason.
		if err := s.sendAll(ctx, &hello); !errors.Is(err, io.EOF) {
			end(err)
		}
	})
	end(plain(s.receiveAll(func() { silence.Reset(idleTimeout) })))
	sender.Wait()
	return context.Cause(ctx)
}

// plain strips gRPC's wrapping from an error, which people will read.
func plain(err error) error {
	if errors.Is(err, io.EOF) {
		return errors.New("the principal ended the session")
	}
	return errors.New(status.Convert(err).Message())
}

func (s *clientStream) receiveAll(onReceive func()) error {
	for {
		wire, err := s.stream.Recv()
		if err != nil {
			return err
		}
		onReceive()
		if !s.connected.Swap(true) {
			s.sessions.Inc()
			s.config.Log.Info("Connected to the principal")
		}
		message, err := event.Decode(wire)
		if err != nil {
			return err
		}
		switch message := message.(type) {
		case *event.Snapshot:
			s.snapshot.Store(new(event.DataDigest(wire)))
			s.consumer.Deliver(message)
			s.downloads.wanted.Raise()
		case *event.Orders:
			if s.config.Obey != nil {
				s.config.Obey(message, s.snapshot.Load() == nil)
			}
		case *event.Chunk:
			s.downloads.receive(message)
		}
	}
}

func (s *clientStream) sendAll(ctx context.Context, hello *event.Hello) error {
	heartbeats := time.NewTicker(s.config.Heartbeat)
	defer heartbeats.Stop()
	if err := s.send(hello); err != nil {
		return err
	}

	// Exactly one of these is armed: changes are not looked at until the spacing is over.
	var (
		changed <-chan struct{}
		spaced  = time.After(statusSpacing)
	)
	err := s.sendStatus()
	for err == nil {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-heartbeats.C:
			err = s.sendHeartbeat()
		case <-s.downloads.wanted:
			err = s.sendWant()
		case <-spaced:
			changed = s.consumer.Changed()
		case <-changed:
			changed, spaced = nil, time.After(statusSpacing)
			err = s.sendStatus()
		}
	}
	return err
}

func (s *clientStream) sendStatus() error {
	if current := s.consumer.Status(); current != nil {
		return s.send(current)
	}
	return nil
}

func (s *clientStream) sendHeartbeat() error {
	heartbeat := new(event.Heartbeat)
	if snapshot := s.snapshot.Load(); snapshot != nil {
		heartbeat.Snapshot = *snapshot
	}
	return s.send(heartbeat)
}

func (s *clientStream) sendWant() error {
	// Before its first snapshot the principal would refuse everything.
	if s.snapshot.Load() == nil {
		return nil
	}
	if names := s.downloads.request(); len(names) > 0 {
		return s.send(&event.Want{Digests: names})
	}
	return nil
}

func (s *clientStream) send(message event.Message) error {
	wire, err := event.Encode(event.FromAgent, message)
	if err != nil {
		return err
	}
	return s.stream.Send(wire)
}
