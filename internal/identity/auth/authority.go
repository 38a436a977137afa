package auth

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/sirupsen/logrus"

	"github.com/hubward/hubward/internal/kube/hub"
	"github.com/hubward/hubward/internal/ops/wake"
)

const reloadRetry = 2 * time.Second

// AuthorityConfig is what OpenAuthority needs.
type AuthorityConfig struct {
	Hub    *hub.Client
	Caches *hub.Caches
	// Address is the HOST:PORT that goes into join tokens and kubeconfigs.
	Address  string
	Provider Provider
	Log      logrus.FieldLogger
}

// Authority is a principal's current view of the hub's Keyring.
type Authority struct {
	config  AuthorityConfig
	current atomic.Pointer[keyringVersion]
}

type keyringVersion struct {
	keyring  *Keyring
	replaced chan struct{}
}

// OpenAuthority loads the hub's keys, making them on the first start, and publishes the principal's address.
// It follows changes to them until ctx ends.
func OpenAuthority(ctx context.Context, config AuthorityConfig) (*Authority, error) {
	publish := func(keyring *Keyring) error {
		keyring.Address, keyring.Provider = config.Address, config.Provider
		return nil
	}
	keyring, err := EditKeyring(ctx, config.Hub, publish)
	if errors.Is(err, errNoAuthority) {
		if keyring, err = NewKeyring(config.Address); err != nil {
			return nil, err
		}
		if err := createKeyring(ctx, config.Hub, keyring); err != nil {
			return nil, err
		}
		keyring, err = EditKeyring(ctx, config.Hub, publish)
	}
	if err != nil {
		return nil, err
	}

	authority := &Authority{config: config}
	authority.current.Store(&keyringVersion{keyring, make(chan struct{})})
	changed := wake.NewSignal()
	config.Caches.Secrets.OnChange(func(name string) {
		if name == SecretName {
			changed.Raise()
		}
	})
	go wake.Retrying(ctx, changed, reloadRetry, authority.reload, func(err error) { config.Log.WithError(err).Warn("Keeping the last good keys") })
	return authority, nil
}

// Keyring returns the current keys.
func (a *Authority) Keyring() *Keyring { return a.current.Load().keyring }

// Watch returns the current keys, and a channel that is closed once they may have changed.
func (a *Authority) Watch() (*Keyring, <-chan struct{}) {
	current := a.current.Load()
	return current.keyring, current.replaced
}

// PublishServing records how kubeconfigs are to trust the user's own serving certificate; nil if there is none.
func (a *Authority) PublishServing(ctx context.Context, authorities []byte, publiclyTrusted bool) error {
	_, err := EditKeyring(ctx, a.config.Hub, func(keyring *Keyring) error {
		keyring.ServingAuthorities, keyring.PubliclyTrusted = authorities, publiclyTrusted
		return nil
	})
	return err
}

func (a *Authority) reload(ctx context.Context) error {
	keyring, err := LoadKeyring(ctx, a.config.Hub)
	if errors.Is(err, errNoAuthority) {
		// New keys would strand every agent at the next restart.
		a.config.Log.Warnf("Secret %s was deleted; putting it back", SecretName)
		return createKeyring(ctx, a.config.Hub, a.Keyring())
	} else if err != nil {
		return err
	}
	close(a.current.Swap(&keyringVersion{keyring, make(chan struct{})}).replaced)
	return nil
}
