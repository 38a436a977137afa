package inputs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/sirupsen/logrus"

	"github.com/hubward/hubward/internal/hub"
	"github.com/hubward/hubward/internal/plugin"
	"github.com/hubward/hubward/internal/pluginserver"
	"github.com/hubward/hubward/internal/repoaccess"
	"github.com/hubward/hubward/internal/source"
)

// DefaultPollInterval is how often repos and chart ranges are looked at when nothing prompts it.
const DefaultPollInterval = time.Minute

// LiveConfig says what a principal follows.
type LiveConfig struct {
	RepoURL string
	// Revision is a branch, tag or commit. Empty means the default branch.
	Revision string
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
	world        *world
	sidecar      *pluginserver.Client
	metrics      *metrics
	releaseCache func()
	changed      wakeUp
	refresh      wakeUp
	edited       wakeUp

	mu sync.Mutex
	// running is nil outside Run, so that a principal that leads again never starts from old answers.
	running *following
	// editedNames are the Secrets and ConfigMaps that changed, and have not been acted on.
	editedNames map[objectName]bool
}

type objectName struct {
	secret bool
	name   string
}

// wakeUp holds at most one signal, so that bursts collapse.
type wakeUp chan struct{}

func newWakeUp() wakeUp { return make(wakeUp, 1) }

func (w wakeUp) send() {
	select {
	case w <- struct{}{}:
	default:
	}
}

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
		changed: newWakeUp(), refresh: newWakeUp(), edited: newWakeUp(), editedNames: map[objectName]bool{},
	}
	var cacheDir string
	cacheDir, l.releaseCache = chooseCacheDir(config.CacheDir)
	if config.PluginSocket != "" {
		l.sidecar = pluginserver.NewClient(config.PluginSocket)
	}
	keyring := func() repoaccess.Keyring { return repoaccess.NewKeyring(config.Caches.Secrets.List()) }
	objects := plugin.Objects{ConfigMap: config.Caches.ConfigMaps.Get, Secret: config.Caches.Secrets.Get, Where: "in the principal's namespace"}
	l.world = newWorld(control, cacheDir, keyring, objects, l.exec)
	config.Caches.Secrets.OnChange(func(name string) { l.noteEdit(objectName{true, name}) })
	config.Caches.ConfigMaps.OnChange(func(name string) { l.noteEdit(objectName{false, name}) })
	return l, nil
}

func (l *Live) exec(ctx context.Context, tree source.Tree, call source.ExecCall) ([]byte, error) {
	if l.sidecar == nil {
		return nil, errors.New("the principal has no plugin server, and runs no command itself; see --plugin-socket")
	}
	return l.sidecar.Run(ctx, tree, call)
}

// Close removes the cache if it is a temporary one.
func (l *Live) Close() { l.releaseCache() }

// Changed wakes one reader when some input, or Err, has changed.
func (l *Live) Changed() <-chan struct{} { return l.changed }

// Refresh asks repos and plugins again now. It does not block, and bursts collapse.
func (l *Live) Refresh() { l.refresh.send() }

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
	return nil, repoError(l.world.control, source.ErrPending)
}

// Run polls and requeues until ctx ends. It may be called again after it has returned.
func (l *Live) Run(ctx context.Context) error {
	keyring := l.world.keyring()
	l.warnOfUnusable(keyring)
	// Holding the lock keeps a reader of Changed from finding nothing running.
	l.mu.Lock()
	running := follow(ctx, l)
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
		case <-l.edited:
			l.reconfigure(running, l.takeEdits())
			if now := l.world.keyring(); !now.Equal(keyring) {
				keyring = now
				l.warnOfUnusable(keyring)
				running.refreshRepos()
				running.calls.askAgain(func(c *call) bool { return c.kind == kindChart }, true)
				// A repoURL that was refused may be allowed now, or the other way round.
				l.changed.send()
			}
		}
	}
}

// reconfigure asks again the plugins whose ConfigMap or Secret was edited.
func (l *Live) reconfigure(running *following, edits map[objectName]bool) {
	running.calls.askAgain(func(c *call) bool {
		return c.plugin != nil &&
			(edits[objectName{false, c.plugin.ConfigMap}] || edits[objectName{true, l.world.objects.TokenSecret(c.plugin.ConfigMap)}])
	}, true)
}

func (l *Live) warnOfUnusable(keyring repoaccess.Keyring) {
	for _, name := range keyring.Unusable {
		l.config.Log.WithField("secret", name).Warn("This repository Secret is not used, as its url is missing or not valid")
	}
}

func (l *Live) current() *following {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.running
}

func (l *Live) noteEdit(name objectName) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.running != nil {
		l.editedNames[name] = true
		l.edited.send()
	}
}

func (l *Live) takeEdits() map[objectName]bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	edits := l.editedNames
	l.editedNames = map[objectName]bool{}
	return edits
}
