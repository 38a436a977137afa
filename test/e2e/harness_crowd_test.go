package e2e

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"net"
	"sync/atomic"
	"time"

	"github.com/sirupsen/logrus"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/identity/auth"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/ops/wake"
	"github.com/hubward/hubward/internal/render/appspec"
	"github.com/hubward/hubward/internal/transport"
	"github.com/hubward/hubward/internal/transport/link"
	"github.com/hubward/hubward/internal/transport/tunnel"
	"github.com/hubward/hubward/pkg/api/agentv1"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// crowdFetching is how many agents fetch at once. With many more, this one process is late with their heartbeats.
const crowdFetching = 1000

// linkAgent is all that a principal sees of an agent: its certificate, its two connections, its fetches
// and its status. It renders and applies nothing, so that a thousand fit in one process.
type linkAgent struct {
	*link.Link
	latest             atomic.Pointer[event.Snapshot]
	status             atomic.Pointer[event.Status]
	delivered, changed wake.Signal
	// snapshots and blobs count what has come. completed is when all that the last snapshot names was here.
	snapshots, blobs atomic.Int64
	completed        atomic.Pointer[time.Time]
}

// crowd pins a key for each cluster, as joining would, and returns a function that starts their agents.
func (f *fleet) crowd(names []string) (agents []*linkAgent, start func()) {
	f.t.Helper()
	keyring, err := auth.LoadKeyring(f.ctx(), f.HubClient)
	must(f.t, err)
	log := logrus.New()
	log.SetLevel(logrus.ErrorLevel)

	agents = make([]*linkAgent, len(names))
	dials := make([]func(context.Context, ...grpc.DialOption) (*grpc.ClientConn, error), len(names))
	var pins errgroup.Group
	pins.SetLimit(floorWorkers)
	for i, name := range names {
		pins.Go(func() error {
			config, err := f.pinAgent(keyring, name)
			dials[i] = func(_ context.Context, options ...grpc.DialOption) (*grpc.ClientConn, error) {
				return grpc.NewClient("passthrough:///"+f.Address, append(options, grpc.WithTransportCredentials(credentials.NewTLS(config)), dialFrom(i))...)
			}
			agents[i] = &linkAgent{delivered: wake.NewSignal(), changed: wake.NewSignal(), Link: link.New(link.Config{
				Dial: dials[i], Log: log,
				Describe: func(context.Context) (event.Hello, error) { return event.Hello{ClusterUID: name}, nil },
			})}
			agents[i].status.Store(&event.Status{Seen: new(event.Position)})
			return err
		})
	}
	must(f.t, pins.Wait())

	return agents, func() {
		ctx := f.t.Context()
		fetching := make(chan struct{}, crowdFetching)
		for i, agent := range agents {
			go agent.Run(ctx, agent)
			go agent.fetchAll(ctx, fetching)
			go transport.Reconnect(ctx, log, func(ctx context.Context) error {
				conn, err := dials[i](ctx, tunnel.DialOptions()...)
				if err != nil {
					return err
				}
				defer conn.Close()
				go followAuthorities(ctx, conn)
				return tunnel.Serve(ctx, conn, event.HeartbeatInterval, func(opened net.Conn) { _ = opened.Close() })
			})
		}
	}
}

// dialFrom gives each agent a loopback address of its own. With one for all, the kernel's search for a free port would be the slowest part.
func dialFrom(agent int) grpc.DialOption {
	dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.IPv4(127, 1, byte(agent>>8), byte(agent))}}
	return grpc.WithContextDialer(func(ctx context.Context, address string) (net.Conn, error) {
		return dialer.DialContext(ctx, "tcp", address)
	})
}

func (f *fleet) pinAgent(keyring *auth.Keyring, name string) (*tls.Config, error) {
	key, err := auth.NewKey()
	if err != nil {
		return nil, err
	}
	certificate, err := keyring.IssueAgent(name, key.Public(), 24*time.Hour)
	if err != nil {
		return nil, err
	}
	pin := auth.Fingerprint(certificate.RawSubjectPublicKeyInfo)
	pinned := v1alpha1.ClusterSpec{Agent: v1alpha1.AgentIdentity{Key: pin, JoinKey: pin, Issuer: keyring.Issuer()}}
	_, err = f.HubClient.Clusters.Create(f.t.Context(), &v1alpha1.Cluster{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: pinned}, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		// The principal makes a record for each cluster in the map, and may be first.
		err = f.HubClient.EditCluster(f.t.Context(), name, func(spec *v1alpha1.ClusterSpec) error {
			spec.Agent = pinned.Agent
			return nil
		})
	}

	config := auth.PinnedTLS(auth.AgentProtocol, func(chain []*x509.Certificate) error {
		return auth.VerifyPrincipal(chain, auth.Fingerprints(keyring.Authorities()))
	})
	config.Certificates = []tls.Certificate{{Certificate: [][]byte{certificate.Raw}, PrivateKey: key}}
	return config, err
}

// followAuthorities keeps open the stream on which an agent hears of a new CA, until its connection ends.
func followAuthorities(ctx context.Context, conn *grpc.ClientConn) {
	stream, err := agentv1.NewEnrollServiceClient(conn).Follow(ctx, new(agentv1.FollowRequest))
	for err == nil {
		_, err = stream.Recv()
	}
}

func (a *linkAgent) Status() *event.Status    { return a.status.Load() }
func (a *linkAgent) Changed() <-chan struct{} { return a.changed }

func (a *linkAgent) Deliver(snapshot *event.Snapshot) {
	a.snapshots.Add(1)
	a.latest.Store(snapshot)
	a.delivered.Raise()
}

// fetchAll fetches what each snapshot brings that is new, then reports every app as applied and healthy.
func (a *linkAgent) fetchAll(ctx context.Context, fetching chan struct{}) {
	var have map[digest.Digest]*v1alpha1.AppStatus
	for {
		select {
		case <-ctx.Done():
			return
		case <-a.delivered:
		}
		fetching <- struct{}{}
		snapshot := a.latest.Load()
		apps := make([]v1alpha1.AppStatus, len(snapshot.Apps))
		next := make(map[digest.Digest]*v1alpha1.AppStatus, len(apps))
		var fetches errgroup.Group
		fetches.SetLimit(limit.ConcurrentBuilds)
		for i, app := range snapshot.Apps {
			if next[app.Digest] = &apps[i]; have[app.Digest] != nil {
				apps[i] = *have[app.Digest]
				continue
			}
			fetches.Go(func() (err error) {
				apps[i], err = a.fetchApp(ctx, app)
				return err
			})
		}
		err := fetches.Wait()
		// A refusal means that a newer snapshot is on its way.
		if <-fetching; err == nil {
			have = next
			a.completed.Store(new(time.Now()))
			a.status.Store(&event.Status{Hub: snapshot.Hub, Sequence: snapshot.Sequence, Commit: snapshot.Commit, Apps: apps})
			a.changed.Raise()
		}
	}
}

func (a *linkAgent) fetchApp(ctx context.Context, app event.AppRef) (v1alpha1.AppStatus, error) {
	encoded, err := a.Fetch(ctx, app.Digest)
	if err != nil {
		return v1alpha1.AppStatus{}, err
	}
	a.blobs.Add(1)
	spec, err := appspec.Decode(encoded)
	if err != nil {
		return v1alpha1.AppStatus{}, err
	}
	for _, bundle := range spec.Bundles() {
		if _, err := a.Fetch(ctx, bundle); err != nil {
			return v1alpha1.AppStatus{}, err
		}
		a.blobs.Add(1)
	}
	content := app.Digest.String()
	return v1alpha1.AppStatus{
		Name: app.Name, AppSet: spec.AppSet, Project: spec.App.Spec.Project, Objects: 4,
		Sync: v1alpha1.SyncApplied, Received: content, Applied: content, Health: v1alpha1.HealthHealthy,
	}, nil
}
