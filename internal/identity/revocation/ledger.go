package revocation

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/sirupsen/logrus"

	"github.com/hubward/hubward/internal/identity/auth"
	"github.com/hubward/hubward/internal/identity/grant"
	"github.com/hubward/hubward/internal/kube/hub"
	"github.com/hubward/hubward/internal/ops/wake"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const (
	fileName    = "revocations"
	saveTimeout = 5 * time.Second
)

// ErrUnsure means that a token is from before a restore, and nobody has yet said what was revoked since the backup.
var ErrUnsure = errors.New("the hub was restored from a backup, and takes no token from before that until an agent has come back " +
	"to say which were revoked; a token made now works at once")

// Config is what a Ledger needs.
type Config struct {
	Hub       *hub.Client
	Caches    *hub.Caches
	Authority *auth.Authority
	// Connected reports whether a cluster's agent has a session with any replica.
	Connected func(cluster string) bool
	// Dir, if set, takes one more copy, which outlasts a restore of etcd.
	Dir     string
	Log     logrus.FieldLogger
	Metrics prometheus.Registerer
}

// Ledger is all that a principal knows to be revoked. It only grows, whatever becomes of the hub's objects.
type Ledger struct {
	config  Config
	current atomic.Pointer[version]
	// changing orders the writers of current.
	changing sync.Mutex
	due      wake.Signal
	start    *start
}

type version struct {
	revoked  Set
	cutOffs  map[string]int64
	replaced chan struct{}
	sealed   atomic.Pointer[sealedCopy]
}

type sealedCopy struct {
	by   *auth.Keyring
	text string
}

// NewLedger reads the caches, which must be filled, and starts nothing.
func NewLedger(config Config) *Ledger {
	l := &Ledger{config: config, due: wake.NewSignal(), start: newStart(config.Caches)}
	l.current.Store(&version{replaced: make(chan struct{})})
	// Run reports a Secret that cannot be read.
	stored, _, _ := l.cached()
	l.Add(stored)
	if config.Dir != "" {
		// Like the rest of the cache, the file may be missing or damaged.
		sealed, _ := os.ReadFile(filepath.Join(config.Dir, fileName))
		l.Add(l.open(string(sealed)))
	}
	promauto.With(config.Metrics).NewGaugeFunc(prometheus.GaugeOpts{
		Name: "hubward_revocations", Help: "Tokens and agents that are remembered as revoked, spent or replaced.",
	}, func() float64 { return float64(len(l.current.Load().revoked)) })
	return l
}

// Add revokes at once, and reports whether anything was new. Run stores it.
func (l *Ledger) Add(revoked Set) bool {
	l.changing.Lock()
	defer l.changing.Unlock()
	before := l.current.Load()
	merged := before.revoked.merged(revoked, time.Now())
	if maps.Equal(merged, before.revoked) {
		return false
	}
	l.current.Store(&version{revoked: merged, cutOffs: merged.cutOffs(), replaced: make(chan struct{})})
	close(before.replaced)
	l.due.Raise()
	return !before.revoked.Covers(merged)
}

// CheckToken fails with grant.ErrNotFound if a token was revoked. For one that a backup may have brought back,
// it first waits for the agents, and fails with ErrUnsure if it was a restore and none comes.
func (l *Ledger) CheckToken(ctx context.Context, id string) error {
	if l.start.inherited[id] && !l.current.Load().revoked.has(id) {
		if err := l.await(ctx); err != nil {
			return err
		}
	}
	if l.current.Load().revoked.has(id) {
		return grant.ErrNotFound
	}
	return nil
}

// HasAgent reports whether the agent that a cluster pins was revoked or replaced.
func (l *Ledger) HasAgent(pinned v1alpha1.AgentIdentity) bool {
	return l.current.Load().revoked.hasAgent(pinned)
}

// Copy is a sealed set, and what is in it.
type Copy struct {
	Sealed  string
	Revoked Set
}

// Remind takes in an agent's copy, and returns what was in it: nothing, unless this hub sealed it.
func (l *Ledger) Remind(ctx context.Context, sealed string) Set {
	kept := l.open(sealed)
	if !l.current.Load().revoked.Covers(kept) && l.Add(kept) {
		l.config.Log.Info("An agent handed back revocations that this replica lacked")
		// Other replicas read the Secret once they see the agent connected. Run tries again after a failure.
		ctx, cancel := context.WithTimeout(ctx, saveTimeout)
		defer cancel()
		_, _ = save(ctx, l.config.Hub, kept, "")
	}
	return kept
}

// Watch returns the current set, which must not be changed, and a channel that is closed once there is another.
func (l *Ledger) Watch() (Set, <-chan struct{}) {
	current := l.current.Load()
	return current.revoked, current.replaced
}

// Seal returns the current set, sealed with the current keys.
func (l *Ledger) Seal() (Copy, error) {
	current, keyring := l.current.Load(), l.config.Authority.Keyring()
	if sealed := current.sealed.Load(); sealed != nil && sealed.by == keyring {
		return Copy{sealed.text, current.revoked}, nil
	}
	text, err := seal(keyring, current.revoked)
	if err == nil {
		current.sealed.Store(&sealedCopy{keyring, text})
	}
	return Copy{text, current.revoked}, err
}

func (l *Ledger) open(kept string) Set {
	current, keyring := l.current.Load(), l.config.Authority.Keyring()
	// Most agents have the very copy that this replica made.
	if sealed := current.sealed.Load(); sealed != nil && sealed.by == keyring && strings.HasPrefix(kept, sealed.text) {
		return current.revoked
	}
	return Open(keyring, kept)
}
