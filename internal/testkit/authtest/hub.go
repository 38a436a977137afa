// Package authtest gives a test a hub with keys and a front door, on the API server of package testcluster.
package authtest

import (
	"context"
	"fmt"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sirupsen/logrus"
	logtest "github.com/sirupsen/logrus/hooks/test"

	"github.com/hubward/hubward/internal/identity/auth"
	"github.com/hubward/hubward/internal/identity/grant"
	"github.com/hubward/hubward/internal/identity/revocation"
	"github.com/hubward/hubward/internal/kube/hub"
	"github.com/hubward/hubward/internal/testkit/testcluster"
	"github.com/hubward/hubward/internal/testkit/wait"
	"github.com/hubward/hubward/internal/transport/frontdoor"
)

// Hub is a principal's identity in a namespace of its own. Its methods fail the test.
type Hub struct {
	Client      *hub.Client
	Caches      *hub.Caches
	Authority   *auth.Authority
	Grants      *grant.Store
	Revocations *revocation.Ledger
	// Address is where the door listens, once OpenDoor is called.
	Address string
	Log     *logrus.Logger
	Logged  *logtest.Hook

	t        testing.TB
	listener net.Listener
}

// NewHub makes the namespace and the keys.
func NewHub(t testing.TB) *Hub {
	t.Helper()
	client, err := hub.NewClient(testcluster.Config(t), testcluster.Namespace(t))
	Must(t, err)
	return newReplica(t, client)
}

// Replica returns another principal of the same hub.
func (h *Hub) Replica() *Hub {
	h.t.Helper()
	return newReplica(h.t, h.Client)
}

func newReplica(t testing.TB, client *hub.Client) *Hub {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	Must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	h := &Hub{Client: client, Caches: client.NewCaches(), Grants: grant.NewStore(client), Address: listener.Addr().String(), t: t, listener: listener}
	h.Log, h.Logged = logtest.NewNullLogger()
	Must(t, h.Caches.Start(t.Context()))
	h.Authority, err = auth.OpenAuthority(t.Context(), auth.AuthorityConfig{Hub: client, Caches: h.Caches, Address: h.Address, Log: h.Log})
	Must(t, err)
	h.Revocations = revocation.NewLedger(revocation.Config{Hub: client, Caches: h.Caches, Authority: h.Authority, Connected: NoneConnected, Log: h.Log})
	var running sync.WaitGroup
	running.Go(func() { h.Revocations.Run(t.Context()) })
	t.Cleanup(running.Wait)
	return h
}

// NoneConnected is the view of a fleet in which no agent has a session.
func NoneConnected(string) bool { return false }

// OpenDoor runs a front door until the test ends. The files are the user's own certificate, or empty.
func (h *Hub) OpenDoor(certFile, keyFile string) *frontdoor.Door {
	h.t.Helper()
	door, err := frontdoor.New(frontdoor.Config{
		Listener: h.listener, Authority: h.Authority, Address: h.Address, CertFile: certFile, KeyFile: keyFile, Log: h.Log,
	})
	Must(h.t, err)
	stopped := make(chan error, 1)
	go func() { stopped <- door.Run(h.t.Context()) }()
	h.t.Cleanup(func() { Must(h.t, <-stopped) })
	return door
}

// Issue records and signs a token that lasts an hour, after any edits to its grant.
func (h *Hub) Issue(kind auth.TokenKind, subject string, edits ...func(*grant.Grant)) (token, id string) {
	h.t.Helper()
	keyring := h.Authority.Keyring()
	record := grant.New(keyring, kind, subject, time.Hour)
	for _, edit := range edits {
		edit(record)
	}
	claims := record.Claims()
	claims.Address = h.Address
	token, err := keyring.Sign(kind, claims)
	Must(h.t, err)
	Must(h.t, h.Grants.Save(h.t.Context(), record))
	return token, record.ID
}

// EditKeyring changes the stored keys, and waits until this replica has taken them up.
func (h *Hub) EditKeyring(edit func(*auth.Keyring) error) {
	h.t.Helper()
	ctx, cancel := context.WithTimeout(h.t.Context(), wait.Patience)
	defer cancel()
	wanted, err := auth.EditKeyring(ctx, h.Client, edit)
	Must(h.t, err)
	for {
		current, changed := h.Authority.Watch()
		if current.Issuer() == wanted.Issuer() && current.Rotating() == wanted.Rotating() {
			return
		}
		select {
		case <-changed:
		case <-ctx.Done():
			h.t.Fatal("the principal did not take up the new keys")
		}
	}
}

// Must fails the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// MustFail fails the test unless there is an error with the phrase in it.
func MustFail(t testing.TB, err error, phrase string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), phrase) {
		t.Fatalf("got %v, want an error with %q", err, phrase)
	}
}

// Receive returns a channel's next value.
func Receive[T any](t testing.TB, what string, channel <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-channel:
	case <-time.After(wait.Patience):
		t.Fatalf("gave up waiting for %s", what)
	}
	return value
}

// AwaitLog waits until a message, or the error logged with it, has the phrase.
func AwaitLog(t testing.TB, logged *logtest.Hook, phrase string) {
	t.Helper()
	wait.For(t, "the log to say "+phrase, func() error {
		var lines []string
		for _, entry := range logged.AllEntries() {
			lines = append(lines, fmt.Sprint(entry.Message, entry.Data))
		}
		if text := strings.Join(lines, "\n"); !strings.Contains(text, phrase) {
			return fmt.Errorf("it says:\n%s", text)
		}
		return nil
	})
}
