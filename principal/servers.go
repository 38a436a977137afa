package principal

import (
	"context"
	"errors"
	stdlog "log"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/sirupsen/logrus"
	"google.golang.org/grpc"
	"google.golang.org/grpc/keepalive"

	"github.com/hubward/hubward/internal/identity/access"
	"github.com/hubward/hubward/internal/identity/auth"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/resourceproxy"
	"github.com/hubward/hubward/internal/source/webhook"
	"github.com/hubward/hubward/internal/transport/tunnel"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/api"
	"github.com/hubward/hubward/principal/internal/page"
	"github.com/hubward/hubward/principal/internal/provenance"
)

const (
	headerTimeout = 10 * time.Second
	// idleTimeout closes a connection that carries nothing, such as what is left of a half-open session.
	idleTimeout = 2 * time.Minute
	// drainTimeout is how long requests have to finish at shutdown. Watches never do, and their clients reconnect.
	drainTimeout = 2 * time.Second
)

func (p *parts) serveAgents(ctx context.Context) error {
	server := grpc.NewServer(append(tunnel.ServerOptions(),
		grpc.Creds(p.door.AgentCredentials()),
		grpc.StreamInterceptor(p.enroller.StreamInterceptor()),
		grpc.MaxRecvMsgSize(limit.EventBytes),
		grpc.KeepaliveParams(keepalive.ServerParameters{MaxConnectionIdle: idleTimeout}),
	)...)
	p.enroller.Register(server)
	p.streams.Register(server)
	p.tunnels.Register(server)

	stopped := make(chan error, 1)
	go func() { stopped <- server.Serve(p.door.Agents()) }()
	select {
	case err := <-stopped:
		return err
	case <-ctx.Done():
		// Tunnels stay until the requests in them have had their time.
		<-p.drained
		server.Stop()
		return nil
	}
}

func (p *parts) servePeople(ctx context.Context) error {
	defer close(p.drained)
	requests, cancelRequests := context.WithCancel(context.WithoutCancel(ctx))
	defer cancelRequests()
	noise := p.config.Log.WithField("server", "https").WriterLevel(logrus.DebugLevel)
	defer noise.Close()
	server := &http.Server{
		Handler: p.gate.Guard(p.sessions.Guard(p.routes())), ReadHeaderTimeout: headerTimeout, IdleTimeout: idleTimeout,
		BaseContext: func(net.Listener) context.Context { return requests }, ErrorLog: stdlog.New(noise, "", 0),
	}

	stopped := make(chan error, 1)
	go func() { stopped <- server.Serve(p.door.People()) }()
	select {
	case err := <-stopped:
		return err
	case <-ctx.Done():
	}
	draining, cancel := context.WithTimeout(requests, drainTimeout)
	defer cancel()
	if err := server.Shutdown(draining); errors.Is(err, context.DeadlineExceeded) {
		return server.Close()
	}
	return nil
}

func (p *parts) newProxy() *resourceproxy.Front {
	return resourceproxy.NewFront(resourceproxy.FrontConfig{
		OnWrite:      p.writes.Note,
		Dial:         p.peers.DialCluster,
		Known:        func(cluster string) bool { return p.view().Has(cluster) },
		Authenticate: p.sessions.Authenticate,
		Authorize: func(ctx context.Context, person auth.Person, verb, cluster string) error {
			return p.gate.Authorize(ctx, person, access.Permission{Verb: verb, Resource: "clusters", Subresource: "proxy", Name: cluster})
		},
		Log: p.config.Log, Metrics: p.config.Metrics,
	})
}

// routes does without http.ServeMux, which would clean and redirect paths that belong to a cluster.
func (p *parts) routes() http.Handler {
	log := p.config.Log
	json := api.NewServer(api.Config{
		Hub: p.hub, Feed: p.feed, Roster: p.roster, Sessions: p.sessions, SignIns: p.signIns, Authorize: p.gate.Authorize,
		Proxy: p.proxy, History: p.history, Pins: p.pins, Tracer: provenance.NewTracer(p.inputs, p.evaluation()), Descends: p.inputs.Descends, Bindings: p.bindings, Log: log,
		Notifier: p.notifier, Planner: p.newPlanner(),
	})
	hooks := webhook.Handler(p.caches.Secrets, p.peers.RefreshAll, log)

	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch path := r.URL.Path; {
		case strings.HasPrefix(path, v1alpha1.APIPath+"/"):
			json.ServeHTTP(w, r)
		case path == "/webhook":
			hooks.ServeHTTP(w, r)
		case page.Claims(r):
			page.Serve(w, r)
		default:
			p.proxy.ServeHTTP(w, r)
		}
	})
}
