// Package link is the agent's end of the stream: it hands snapshots on, fetches what they name, and sends
// status back, through any number of reconnects.
package link

import (
	"cmp"
	"context"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/sirupsen/logrus"
	"google.golang.org/grpc"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/transport"
)

// Consumer is what acts on snapshots.
type Consumer interface {
	// Deliver must not block.
	Deliver(*event.Snapshot)
	// Status is nil while there is nothing to say.
	Status() *event.Status
	// Changed fires when Status may differ.
	Changed() <-chan struct{}
}

// Config configures a Link.
type Config struct {
	// Dial makes a new connection to a principal, for one session.
	Dial func(context.Context, ...grpc.DialOption) (*grpc.ClientConn, error)
	// Describe returns the cluster's part of a Hello.
	Describe func(context.Context) (event.Hello, error)
	// Obey, if set, takes orders and must not block. Early says that their session has had no snapshot yet.
	Obey func(orders *event.Orders, early bool)
	// Heartbeat defaults to event.HeartbeatInterval.
	Heartbeat time.Duration
	Log       logrus.FieldLogger
	Metrics   prometheus.Registerer
}

// Link is an agent's connection to the principal.
type Link struct {
	config    Config
	downloads *downloads
	connected atomic.Bool
	sessions  prometheus.Counter
}

// New starts nothing.
func New(config Config) *Link {
	config.Heartbeat = cmp.Or(config.Heartbeat, event.HeartbeatInterval)
	link := &Link{config: config, downloads: newDownloads()}
	metrics := promauto.With(config.Metrics)
	link.sessions = metrics.NewCounter(prometheus.CounterOpts{
		Name: "hubward_agent_sessions_total", Help: "Sessions that this agent has had with a principal.",
	})
	metrics.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "hubward_agent_connected", Help: "1 while this agent has a session with a principal, else 0.",
	}, func() float64 {
		if link.Connected() {
			return 1
		}
		return 0
	})
	return link
}

// Run keeps a session going until ctx ends.
func (l *Link) Run(ctx context.Context, consumer Consumer) {
	transport.Reconnect(ctx, l.config.Log, func(ctx context.Context) error { return l.runStream(ctx, consumer) })
}

// Connected reports whether a principal has answered in the current session.
func (l *Link) Connected() bool { return l.connected.Load() }

// Fetch returns a spec or bundle, checked against its digest, waiting through reconnects. The principal
// refuses what the cluster's latest snapshot does not name. The caller must not change the bytes.
func (l *Link) Fetch(ctx context.Context, name digest.Digest) ([]byte, error) {
	return l.downloads.fetch(ctx, name)
}
