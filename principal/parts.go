package principal

import (
	"cmp"
	"context"
	"net"
	"os"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/internal/identity/access"
	"github.com/hubward/hubward/internal/identity/auth"
	"github.com/hubward/hubward/internal/identity/enroll"
	"github.com/hubward/hubward/internal/identity/issue"
	"github.com/hubward/hubward/internal/identity/revocation"
	"github.com/hubward/hubward/internal/identity/signin"
	"github.com/hubward/hubward/internal/kube/hub"
	"github.com/hubward/hubward/internal/kube/secretstore"
	"github.com/hubward/hubward/internal/ops/wake"
	"github.com/hubward/hubward/internal/resourceproxy"
	"github.com/hubward/hubward/internal/source/inputs"
	"github.com/hubward/hubward/internal/transport/frontdoor"
	"github.com/hubward/hubward/internal/transport/tunnel"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/checks"
	"github.com/hubward/hubward/principal/internal/fleet"
	"github.com/hubward/hubward/principal/internal/history"
	"github.com/hubward/hubward/principal/internal/hubstatus"
	"github.com/hubward/hubward/principal/internal/notify"
	"github.com/hubward/hubward/principal/internal/publish"
	"github.com/hubward/hubward/principal/internal/replica"
	"github.com/hubward/hubward/principal/internal/rollback"
	"github.com/hubward/hubward/principal/internal/session"
	"github.com/hubward/hubward/principal/internal/stream"
	"github.com/hubward/hubward/principal/internal/summary"
)

// storeName prefixes the Secrets that hold the principal's state.
const storeName = "hubward-principal"

// parts are the pieces of a running principal.
type parts struct {
	*Principal
	caches *hub.Caches
	roster *fleet.Roster
	// records names the Cluster objects that change, and fires for AppSetStates too.
	records wake.Topic
	// drained is closed once people have no request left under way.
	drained chan struct{}

	inputs    *inputs.Live
	door      *frontdoor.Door
	gate      *access.Gate
	sessions  *session.Keeper
	signIns   *signin.Service
	revoked   *revocation.Ledger
	bindings  *access.Bindings
	issuer    *issue.Issuer
	enroller  *enroll.Service
	streams   *stream.Server
	tunnels   *tunnel.Server
	peers     *replica.Peers
	proxy     *resourceproxy.Front
	publisher *publish.Publisher
	history   *history.Store
	writes    *history.Writes
	notifier  *notify.Notifier
	pins      *rollback.Pins
}

func (p *Principal) serve(ctx context.Context, listener net.Listener) error {
	group, ctx := errgroup.WithContext(ctx)
	parts := &parts{Principal: p, caches: p.hub.NewCaches(), drained: make(chan struct{})}
	if err := parts.caches.Start(ctx); err != nil {
		return err
	}
	if err := parts.assemble(ctx, listener); err != nil {
		return err
	}
	defer parts.inputs.Close()
	hostname, err := os.Hostname()
	if err != nil {
		return err
	}
	// No two running processes share a host and a port, and one that restarts there is the same replica.
	identity := hostname + "_" + listener.Addr().String()

	group.Go(func() error { return parts.door.Run(ctx) })
	group.Go(func() error { return parts.serveAgents(ctx) })
	group.Go(func() error { return parts.servePeople(ctx) })
	group.Go(func() error { return parts.peers.Run(ctx) })
	group.Go(func() error { return parts.enroller.Run(ctx) })
	group.Go(func() error { parts.revoked.Run(ctx); return nil })
	group.Go(func() error { parts.recordWrites(ctx); return nil })
	group.Go(func() error { parts.issuer.Run(ctx); return nil })
	group.Go(func() error { parts.bindings.Start(ctx); return nil })
	group.Go(func() error { parts.roster.Orders.Run(ctx); return nil })
	group.Go(func() error { parts.streams.Run(ctx); return nil })
	group.Go(func() error { parts.publisher.Follow(ctx); return nil })
	group.Go(func() error { parts.feed.KeepTime(ctx); return nil })
	group.Go(func() error { return replica.Campaign(ctx, p.hub, identity, p.config.Log, parts.lead) })

	if p.provider != nil {
		group.Go(func() error { p.provider.Run(ctx); return nil })
	}

	p.serving.Store(true)
	context.AfterFunc(ctx, func() { p.serving.Store(false) })
	p.config.Log.WithField("listen", listener.Addr().String()).Info("Serving")
	return group.Wait()
}

func (p *parts) assemble(ctx context.Context, listener net.Listener) error {
	config, log, metrics := p.config, p.config.Log, p.config.Metrics
	address := cmp.Or(config.Address, ownAddress(listener))
	authority, err := auth.OpenAuthority(ctx, auth.AuthorityConfig{
		Hub: p.hub, Caches: p.caches, Address: address, Provider: auth.Provider{Issuer: config.OIDC.Issuer, UserPrefix: config.OIDC.UsernamePrefix}, Log: log,
	})
	if err != nil {
		return err
	}
	p.door, err = frontdoor.New(frontdoor.Config{
		Listener: listener, Authority: authority, Address: address, CertFile: config.CertFile, KeyFile: config.KeyFile,
		Log: log, Metrics: metrics,
	})
	if err != nil {
		return err
	}
	view := fleet.NewView()
	p.revoked = revocation.NewLedger(revocation.Config{
		Hub: p.hub, Caches: p.caches, Authority: authority, Connected: view.Connected, Dir: config.CacheDir, Log: log, Metrics: metrics,
	})
	if p.signIns, err = p.newSignIns(authority, address); err != nil {
		return err
	}
	if p.gate, err = access.New(access.Config{Hub: p.hub, Caches: p.caches, Authority: authority, Revocations: p.revoked, SignIns: p.signIns, Log: log}); err != nil {
		return err
	}
	p.bindings = access.NewBindings(p.hub)
	p.issuer = issue.NewIssuer(issue.Config{Hub: p.hub, Bindings: p.bindings, Record: p.recordKubeconfig, Log: log, Metrics: metrics})
	p.sessions = p.newSessions(authority)
	p.inputs, err = inputs.NewLive(inputs.LiveConfig{
		RepoURL: config.RepoURL, Revision: config.Revision, PollInterval: config.PollInterval, Signers: config.Signers,
		CacheDir: config.CacheDir, PluginSocket: config.PluginSocket, Caches: p.caches, Log: log, Metrics: metrics,
	})
	if err != nil {
		return err
	}

	p.roster = &fleet.Roster{View: view, Records: p.caches.Clusters, Started: time.Now(), Grace: 2 * config.Heartbeat}
	p.roster.Orders = p.newOrders(ctx)
	p.enroller = enroll.New(enroll.Config{
		Hub: p.hub, Caches: p.caches, Authority: authority, Revocations: p.revoked, Connected: view.Connected,
		CertificateLifetime: config.AgentCertificateLifetime, Log: log, Metrics: metrics,
	})
	p.history = history.New(history.Config{
		Hub: p.hub, Caches: p.caches, State: secretstore.New(p.hub.Kube.CoreV1().Secrets(p.hub.Namespace), storeName), Feed: p.feed, Log: log,
	})
	p.writes = history.NewWrites(p.history, p.view)
	p.pins = p.newPins()
	p.streams = stream.NewServer(stream.Config{
		Wanted: p.feed, Fleet: p.roster.View, Requests: p.requests, Orders: p.ordersOf, Ordered: &p.roster.Orders.Changes,
		Origins: p.history.Origins, Pins: p.pins, Vouch: p.enroller.VouchForHello, Log: log, Metrics: metrics,
	})
	p.tunnels = tunnel.NewServer(tunnel.ServerConfig{Heartbeat: config.Heartbeat, Admit: p.enroller.VouchForTunnels, Log: log, Metrics: metrics})
	p.peers = replica.NewPeers(replica.Config{
		Hub: p.hub, Address: config.PeerAddress, Listener: p.door.Peers(), Dial: p.door.DialPeer,
		Fleet: p.roster.View, Tunnel: p.tunnels.Dial, Refresh: p.inputs.Refresh, Heartbeat: config.Heartbeat, Log: log,
	})
	p.proxy = p.newProxy()
	p.publisher = publish.New(publish.Config{
		Options: p.evaluation(), AskChecks: checks.ThroughAgents(p.proxy, view),
		Inputs: p.inputs, Store: secretstore.New(p.hub.Kube.CoreV1().Secrets(p.hub.Namespace), storeName),
		Caches: p.caches, Roster: p.roster, Feed: p.feed, Filed: p.history.Filed, Log: log, Metrics: metrics,
	})
	p.notifier = p.newNotifier(address)
	if metrics != nil {
		metrics.MustRegister(summary.Collector(p.view), checks.Collector{Feed: p.feed})
	}
	p.caches.Clusters.OnChange(p.clusterChanged)
	p.caches.AppSetStates.OnChange(func(string) { p.records.Publish() })
	return nil
}

// ownAddress is the best guess at how others reach a principal that was not told.
func ownAddress(listener net.Listener) string {
	host, port, _ := net.SplitHostPort(listener.Addr().String())
	if net.ParseIP(host).IsUnspecified() {
		host = "localhost"
	}
	return net.JoinHostPort(host, port)
}

func (p *parts) evaluation() evaluate.Options {
	return evaluate.Options{ControlURLs: []string{p.config.RepoURL}, Workers: p.config.Workers}
}

func (p *parts) view() summary.Fleet { return summary.Fleet{State: p.feed.Current(), Roster: p.roster} }

func (p *parts) requests(cluster string) v1alpha1.ClusterSpec {
	if record, found := p.caches.Clusters.Get(cluster); found {
		return record.Spec
	}
	return v1alpha1.ClusterSpec{}
}

func (p *parts) clusterChanged(name string) {
	if _, found := p.caches.Clusters.Get(name); !found {
		p.roster.Forget(name)
	}
	p.streams.NoteTwin(name)
	p.streams.Wake(name)
	p.records.Publish(name)
}

// lead does what only one replica may do.
func (p *parts) lead(ctx context.Context) {
	var leading sync.WaitGroup
	defer leading.Wait()
	leading.Go(func() {
		hubstatus.Run(ctx, hubstatus.Config{Hub: p.hub, Caches: p.caches, Feed: p.feed, Roster: p.roster, Records: &p.records, Log: p.config.Log})
	})
	leading.Go(func() { p.tidyOrders(ctx) })
	leading.Go(func() { p.history.Lead(ctx) })
	leading.Go(func() { p.notifier.Lead(ctx) })
	leading.Go(func() { p.judgePins(ctx) })
	p.publisher.Lead(ctx)
}
