// Package agentidentity is an agent's side of its identity: it joins with a token, keeps the key and
// certificate in a Secret, renews them, and makes the connections that use them.
package agentidentity

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sirupsen/logrus"
	"google.golang.org/grpc"
	"k8s.io/client-go/kubernetes"

	"github.com/hubward/hubward/internal/identity/revocation"
	"github.com/hubward/hubward/internal/ops/wake"
	"github.com/hubward/hubward/pkg/api/agentv1"
)

const (
	firstRetry   = 500 * time.Millisecond
	longestRetry = 6 * time.Second
	// longestSleep bounds the harm when a machine is suspended, during which timers stand still.
	longestSleep = time.Hour
	// rotationSpread keeps a whole fleet from renewing at the same instant.
	rotationSpread = 3 * time.Second
)

// Config is what an Identity needs.
type Config struct {
	Kube      kubernetes.Interface
	Namespace string
	// Token, or else the content of TokenFile, is used if the agent has not joined or is refused.
	Token, TokenFile string
	// Name is the cluster's name, which only a reusable token needs.
	Name string
	// Address overrides the principal's address in the token.
	Address string
	Log     logrus.FieldLogger
}

// Identity is an agent's credentials.
type Identity struct {
	config  Config
	current atomic.Pointer[state]
	joined  chan struct{}

	// clusterUID is nil until it has been read.
	clusterUID atomic.Pointer[string]
	// revocations is nil until they have been loaded, which is before the agent connects.
	revocations        atomic.Pointer[string]
	revocationsChanged wake.Signal
	// rejoined fires when the token that the agent joined with is another.
	rejoined wake.Signal

	// live is the connection on which the agent last opened a stream.
	live        atomic.Pointer[grpc.ClientConn]
	liveChanged wake.Signal
	// announced is the authorities that the principal last said it has, until they are acted on.
	announced atomic.Pointer[[]string]
	// needsCheck asks for the certificate to be checked with the principal.
	needsCheck atomic.Bool
	due        wake.Signal

	// spentTokens were refused; only Run uses it.
	spentTokens map[string]bool
}

// New starts nothing.
func New(config Config) *Identity {
	return &Identity{
		config:             config,
		joined:             make(chan struct{}),
		liveChanged:        wake.NewSignal(),
		due:                wake.NewSignal(),
		revocationsChanged: wake.NewSignal(),
		rejoined:           wake.NewSignal(),
		spentTokens:        map[string]bool{},
	}
}

// Name returns the cluster's name, or "" until the agent has joined.
func (i *Identity) Name() string {
	if current := i.current.Load(); current != nil {
		return current.name()
	}
	return ""
}

// Run loads the agent's identity or joins, waiting for the principal if need be, then keeps it good until
// ctx ends. It fails only if the agent has never joined and cannot: one that has joined must go on looking
// after its cluster, whatever the principal says.
func (i *Identity) Run(ctx context.Context) error {
	var running sync.WaitGroup
	defer running.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	running.Go(func() { i.follow(ctx) })
	running.Go(func() { i.storeRevocations(ctx) })
	running.Go(func() { i.discardToken(ctx) })

	backoff, lastFailure := wake.NewBackoff(firstRetry, longestRetry), ""
	for {
		next, err := i.maintain(ctx)
		due := i.due
		switch {
		case ctx.Err() != nil:
			return nil
		case err == nil && next <= 0:
			// One step went well, but the step after it may be the one that keeps failing.
		case err == nil:
			backoff.Reset()
			lastFailure = ""
		case i.current.Load() == nil && isFinal(err):
			return err
		default:
			if err.Error() != lastFailure {
				i.config.Log.WithError(err).Warn("The agent's identity is not in order; trying again")
			}
			next, due, lastFailure = backoff.Next(), nil, err.Error()
		}
		select {
		case <-ctx.Done():
			return nil
		case <-due:
		case <-time.After(min(next, longestSleep)):
		}
	}
}

func isFinal(err error) bool {
	return errors.As(err, new(tokenError)) || errors.Is(err, ErrNoToken) || errors.Is(err, errUnreadable) || errors.Is(err, fs.ErrNotExist)
}

func (i *Identity) use(stored *state) {
	previous := i.current.Swap(stored)
	if previous == nil {
		close(i.joined)
	}
	if previous == nil || previous.joinToken != stored.joinToken {
		i.rejoined.Raise()
	}
}

func (i *Identity) address(stored *state) string { return cmp.Or(i.config.Address, stored.address) }

func (i *Identity) endpoint(stored *state) endpoint {
	return endpoint{address: i.address(stored), authorities: stored.authorities, certificate: stored.certificate, clusterUID: i.clusterUID.Load()}
}

func (i *Identity) noteRefusal() {
	i.needsCheck.Store(true)
	i.due.Raise()
}

// follow listens for a change of authorities or revocations. It borrows a connection that the agent has open anyway.
func (i *Identity) follow(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-i.liveChanged:
		}
		request := &agentv1.FollowRequest{Revocations: &agentv1.Revocations{Sealed: *i.revocations.Load()}}
		stream, err := agentv1.NewEnrollServiceClient(i.live.Load()).Follow(ctx, request)
		for err == nil {
			var authorities *agentv1.Authorities
			authorities, err = stream.Recv()
			if sealed := authorities.GetRevocations().GetSealed(); sealed != "" {
				i.revocations.Store(new(revocation.Keep(*i.revocations.Load(), sealed)))
				i.revocationsChanged.Raise()
			}
			if err == nil && !slices.Equal(authorities.GetFingerprints(), i.current.Load().authorities) {
				i.announced.Store(&authorities.Fingerprints)
				time.AfterFunc(rand.N(rotationSpread), i.due.Raise)
			}
		}
	}
}
