package inputs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/sirupsen/logrus"

	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/kube/hub"
	"github.com/hubward/hubward/internal/ops/wake"
	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/internal/source/plugin"
	"github.com/hubward/hubward/internal/source/pluginserver"
	"github.com/hubward/hubward/internal/source/repoaccess"
	"github.com/hubward/hubward/internal/source/signers"
)

// DefaultPollInterval is how often repos and chart ranges are looked at when nothing prompts it.
const DefaultPollInterval = 30 * time.Second

// LiveConfig says what a principal follows.
type LiveConfig struct {
	RepoURL string
	// Revision is a branch, tag, range of tags or commit. Empty means the default branch.
	Revision string
	// Signers, if set, must have signed every commit of the control repo that is used.
	Signers *signers.File
	// CacheDir keeps fetched commits and charts. Empty means a temporary directory, until Close.
	CacheDir string
	// PluginSocket is where the plugin server listens. Without it exec plugins fail.
	PluginSocket string
	PollInterval time.Duration
	Caches       *hub.Caches
	Log          logrus.FieldLogger
	Metrics      prometheus.Registerer
}

// Live keeps the answers to evaluation's questions current. It learns the questions from the rounds.
type Live struct {
	config       LiveConfig
	clients      *clients
	sidecar      *pluginserver.Client
	metrics      *metrics
	releaseCache func()
	changed      wake.Signal
	refresh      wake.Signal
	edited       *wake.Keys
	sums         chartMemory
	populated    populatedRepos
	accepted     atomic.Pointer[signedHead]

	mu sync.Mutex
	// running is nil outside Run, so that a principal that leads again never starts from old answers.
	running *poller
}

// Edits are told apart by these prefixes to an object's name.
const (
	secretPrefix    = "Secret/"
	configMapPrefix = "ConfigMap/"
)

// NewLive makes no request.
func NewLive(config LiveConfig) (*Live, error) {
	if config.RepoURL == "" {
		return nil, errors.New("the control repo's URL or path is missing")
	}
	control, err := repoaccess.ParseGit(config.RepoURL, ".")
	if err != nil {
		return nil, fmt.Errorf("the control repo: %w", err)
	}
	if config.PollInterval < 0 {
		return nil, fmt.Errorf("the poll interval is %s, and must be positive", config.PollInterval)
	}
	config.PollInterval = cmp.Or(config.PollInterval, DefaultPollInterval)
	l := &Live{
		config: config, metrics: newMetrics(config.Metrics),
		changed: wake.NewSignal(), refresh: wake.NewSignal(), edited: wake.NewKeys(),
	}
	var cacheDir string
	cacheDir, l.releaseCache = chooseCacheDir(config.CacheDir)
	if config.PluginSocket != "" {
		l.sidecar = pluginserver.NewClient(config.PluginSocket)
	}
	keyring := func() repoaccess.Keyring {
		return repoaccess.NewKeyring(config.Caches.Secrets.List()).Trusting(config.Caches.ConfigMaps.Get)
	}
	objects := plugin.Objects{ConfigMap: config.Caches.ConfigMaps.Get, Secret: config.Caches.Secrets.Get, Where: "in the principal's namespace"}
	l.clients = newClients(control, cacheDir, keyring, objects, l.exec)
	l.clients.lister.OnRequest = l.metrics.countForgeRequest
	l.clients.signatures = newSignatures(config.Signers)
	config.Caches.Secrets.OnChange(func(name string) { l.noteEdit(secretPrefix + name) })
	config.Caches.ConfigMaps.OnChange(func(name string) { l.noteEdit(configMapPrefix + name) })
	return l, nil
}

func (l *Live) exec(ctx context.Context, tree filetree.Tree, call source.ExecCall) ([]byte, error) {
	if l.sidecar == nil {
		return nil, errors.New("the principal has no plugin server, and runs no command itself; see --plugin-socket")
	}
	return l.sidecar.Run(ctx, tree, call)
}

// Close removes the cache if it is a temporary one.
func (l *Live) Close() { l.releaseCache() }

// Changed wakes one reader when some input, Err or Refusal has changed.
func (l *Live) Changed() <-chan struct{} { return l.changed }

// Refresh asks repos, forges and plugins again now. It does not block, and bursts collapse.
func (l *Live) Refresh() { l.refresh.Raise() }

// Err returns why the control repo could not be read at the last try, or nil.
func (l *Live) Err() error {
	if running := l.current(); running != nil {
		return running.control.latest().err
	}
	return nil
}

// Begin returns the latest known answers. It never waits for the network: a new question gets
// source.ErrPending, and Changed tells when its answer is there. It fails until the control repo has been
// read once, with source.ErrPending during the first try.
func (l *Live) Begin(context.Context) (*Round, error) {
	if running := l.current(); running != nil {
		return running.begin()
	}
	return nil, repoError(l.clients.control, source.ErrPending)
}

// Run polls and requeues until ctx ends. It may be called again after it has returned.
func (l *Live) Run(ctx context.Context) error {
	// Holding the lock keeps a reader of Changed from finding nothing running.
	l.mu.Lock()
	keyring := l.clients.keyring()
	l.warnOfUnusable(keyring)
	running := startPoller(ctx, l)
	l.running = running
	l.mu.Unlock()
	defer func() {
		l.mu.Lock()
		l.running = nil
		l.mu.Unlock()
		running.wait()
	}()

	if l.sidecar != nil {
		running.workers.start(func() {
			l.sidecar.Watch(ctx, func() { running.calls.askAgain(func(c *call) bool { return c.exec != nil }, true) })
		})
	}

	if l.clients.signatures != nil {
		running.workers.start(func() { l.watchSigners(ctx, running) })
	}

	// However many webhooks arrive, servers are asked no more often than this.
	const refreshGap = 100 * time.Millisecond
	refresh, rested := l.refresh, (<-chan time.Time)(nil)
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-rested:
			refresh = l.refresh
		case <-refresh:
			running.refreshRepos()
			running.calls.askAgain(func(*call) bool { return true }, false)
			refresh, rested = nil, time.After(refreshGap)
		case <-l.edited.Signal:
			l.reconfigure(running, l.edited.Drain())
			if now := l.clients.keyring(); !now.Equal(keyring) {
				keyring = now
				l.warnOfUnusable(keyring)
				running.refreshRepos()
				running.calls.askAgain(func(c *call) bool { return c.isFetch() }, true)
				// A repoURL that was refused may be allowed now, or the other way round.
				l.changed.Raise()
			}
		}
	}
}

// reconfigure asks again the plugins and forges whose ConfigMap or Secret was edited.
func (l *Live) reconfigure(running *poller, edits []string) {
	running.calls.askAgain(func(c *call) bool {
		return c.readsAny(edits) || c.plugin != nil &&
			(slices.Contains(edits, configMapPrefix+c.plugin.ConfigMap) ||
				slices.Contains(edits, secretPrefix+l.clients.objects.TokenSecret(c.plugin.ConfigMap)))
	}, true)
}

func (l *Live) warnOfUnusable(keyring repoaccess.Keyring) {
	for _, name := range keyring.Unusable {
		l.config.Log.WithField("secret", name).Warn("This repository Secret is not used, as its url is missing or not valid")
	}
}

func (l *Live) current() *poller {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.running
}

func (l *Live) noteEdit(name string) {
	if l.current() != nil {
		l.edited.Add(name)
	}
}
