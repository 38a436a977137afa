package replica

import (
	"context"
	"errors"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/sirupsen/logrus"
	coordinationv1 "k8s.io/api/coordination/v1"

	"github.com/hubward/hubward/internal/kube/hub"
	"github.com/hubward/hubward/internal/ops/wake"
	"github.com/hubward/hubward/internal/transport"
	"github.com/hubward/hubward/principal/internal/fleet"
)

// The routes between replicas. Their connections are already mutually authenticated.
const (
	routeReports = "/v1/reports"
	routeTunnel  = "/v1/tunnel/"
	routeRefresh = "/v1/refresh"

	requestTimeout = 5 * time.Second
)

// Config configures Peers.
type Config struct {
	Hub *hub.Client
	// Address is where the other replicas reach this one. If it is empty they are not told.
	Address  string
	Listener net.Listener
	Dial     func(ctx context.Context, address string) (net.Conn, error)
	Fleet    *fleet.View
	// Tunnel opens a tunnel to an agent that is connected to this replica.
	Tunnel func(ctx context.Context, cluster string) (net.Conn, error)
	// Refresh is called when any replica gets a webhook.
	Refresh   func()
	Heartbeat time.Duration
	Log       logrus.FieldLogger
}

// Peers is this replica's dealings with the others.
type Peers struct {
	Config
	leases    *hub.Cache[*coordinationv1.Lease]
	client    *http.Client
	refreshed wake.Signal

	mu sync.Mutex
	// reachable has the replicas whose reports are coming in.
	reachable map[string]bool
}

// NewPeers starts nothing.
func NewPeers(config Config) *Peers {
	dial := func(ctx context.Context, _, address string) (net.Conn, error) { return config.Dial(ctx, address) }
	leases := config.Hub.Kube.CoordinationV1().Leases(config.Hub.Namespace)
	return &Peers{
		Config:    config,
		leases:    hub.NewCache(leases, new(coordinationv1.Lease), config.Hub.Namespace, labelReplica),
		client:    &http.Client{Transport: &http.Transport{DialContext: dial, DisableKeepAlives: true}},
		refreshed: wake.NewSignal(),
		reachable: map[string]bool{},
	}
}

// Run serves the other replicas and follows their reports until ctx ends.
func (p *Peers) Run(ctx context.Context) error {
	var running sync.WaitGroup
	defer running.Wait()
	ctx, end := context.WithCancel(ctx)
	defer end()

	routes := http.NewServeMux()
	routes.HandleFunc("GET "+routeReports, p.serveReports)
	routes.HandleFunc("POST "+routeTunnel+"{cluster}", p.serveTunnel)
	routes.HandleFunc("POST "+routeRefresh, func(http.ResponseWriter, *http.Request) { p.Refresh() })
	server := &http.Server{Handler: routes, ReadHeaderTimeout: requestTimeout, BaseContext: func(net.Listener) context.Context { return ctx }}
	context.AfterFunc(ctx, func() { _ = server.Close() })

	if p.Address != "" {
		running.Go(func() { p.announce(ctx) })
	}
	running.Go(func() { p.followAll(ctx) })
	running.Go(func() { p.spreadRefreshes(ctx) })
	if err := server.Serve(p.Listener); !errors.Is(err, http.ErrServerClosed) && ctx.Err() == nil {
		return err
	}
	return nil
}

// followAll keeps one stream of reports from each replica that has a Lease.
func (p *Peers) followAll(ctx context.Context) {
	var following sync.WaitGroup
	defer following.Wait()
	changed := wake.NewSignal()
	p.leases.OnChange(func(string) { changed.Raise() })
	if p.leases.Start(ctx) != nil {
		return
	}
	stops := map[string]context.CancelFunc{}
	for {
		addresses := p.addresses()
		for address, stop := range stops {
			if !addresses[address] {
				stop()
				delete(stops, address)
			}
		}
		for address := range addresses {
			if stops[address] == nil {
				var peerCtx context.Context
				peerCtx, stops[address] = context.WithCancel(ctx)
				following.Go(func() {
					transport.Reconnect(peerCtx, p.Log.WithField("replica", address), func(ctx context.Context) error { return p.follow(ctx, address) })
				})
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-changed:
		}
	}
}

// RefreshAll passes a webhook on to every replica, since only the leader can act on it.
func (p *Peers) RefreshAll() {
	p.Refresh()
	p.refreshed.Raise()
}

func (p *Peers) spreadRefreshes(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-p.refreshed:
		}
		var sending sync.WaitGroup
		for _, address := range p.reachableNow() {
			sending.Go(func() {
				ctx, cancel := context.WithTimeout(ctx, requestTimeout)
				defer cancel()
				if response, err := p.call(ctx, http.MethodPost, address, routeRefresh); err != nil {
					p.Log.WithError(err).WithField("replica", address).Warn("Cannot pass a webhook on")
				} else {
					_ = response.Body.Close()
				}
			})
		}
		sending.Wait()
	}
}

func (p *Peers) call(ctx context.Context, method, address, route string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, "http://"+address+route, nil)
	if err != nil {
		return nil, err
	}
	response, err := p.client.Do(request)
	if err == nil && response.StatusCode != http.StatusOK {
		_ = response.Body.Close()
		return nil, errors.New("the replica answered " + response.Status)
	}
	return response, err
}
