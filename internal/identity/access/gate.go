// Package access decides who a person is and what the management cluster's RBAC lets them do.
package access

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/sirupsen/logrus"
	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/lru"

	"github.com/hubward/hubward/internal/identity/auth"
	"github.com/hubward/hubward/internal/identity/grant"
	"github.com/hubward/hubward/internal/identity/reviews"
	"github.com/hubward/hubward/internal/identity/revocation"
	"github.com/hubward/hubward/internal/identity/signin"
	"github.com/hubward/hubward/internal/kube/apistatus"
	"github.com/hubward/hubward/internal/kube/hub"
	"github.com/hubward/hubward/internal/limit"
)

// Config is what a Gate needs.
type Config struct {
	Hub         *hub.Client
	Caches      *hub.Caches
	Authority   *auth.Authority
	Revocations *revocation.Ledger
	// SignIns is nil if there is no identity provider.
	SignIns *signin.Service
	Log     logrus.FieldLogger
}

// Gate authenticates and authorises people.
type Gate struct {
	config  Config
	grants  *grant.Store
	secrets *hub.Waiters
	// verified spares a signature check on every request. Its keys are verifiedToken and its values *auth.Claims.
	verified *lru.Cache
	// scopes has the clusters of scoped grants, which never change, by ID.
	scopes      *lru.Cache
	identities  *reviews.Cache[authenticationv1.TokenReviewStatus]
	permissions *reviews.Cache[bool]
}

type verifiedToken struct {
	token string
	by    *auth.Keyring
}

// New starts nothing.
func New(config Config) (*Gate, error) {
	if config.Hub == nil || config.Caches == nil || config.Authority == nil || config.Revocations == nil {
		return nil, errors.New("a gate needs the hub's client, caches, authority and revocations")
	}
	return &Gate{
		config:      config,
		grants:      grant.NewStore(config.Hub),
		secrets:     hub.NewWaiters(config.Caches.Secrets),
		verified:    lru.New(limit.RememberedReviews),
		scopes:      lru.New(limit.RememberedReviews),
		identities:  reviews.New(func(status authenticationv1.TokenReviewStatus) bool { return status.Authenticated }),
		permissions: reviews.New(func(allowed bool) bool { return allowed }),
	}, nil
}

// Authenticate returns the person behind a request's bearer token, which is Hubward's, the identity provider's or the management
// cluster's. Its errors are the API server's kinds: 401, 403, or 503 if the management cluster cannot say.
// Under Guard, the request is cancelled once the token stops being good.
func (g *Gate) Authenticate(request *http.Request) (auth.Person, error) {
	scheme, token, _ := strings.Cut(strings.TrimSpace(request.Header.Get("Authorization")), " ")
	if token = strings.TrimSpace(token); token == "" || !strings.EqualFold(scheme, "Bearer") {
		return auth.Person{}, apierrors.NewUnauthorized("the request has no bearer token: `hubward kubeconfig` makes one")
	}
	person, err := g.identify(request.Context(), token)
	if err == nil {
		g.watch(request.Context(), token, person)
	}
	return person, err
}

func (g *Gate) identify(ctx context.Context, token string) (auth.Person, error) {
	if len(token) > limit.TokenBytes {
		return auth.Person{}, apierrors.NewUnauthorized(fmt.Sprintf("the token is over the limit of %d bytes", limit.TokenBytes))
	}
	claims, err := g.verify(token)
	if errors.Is(err, auth.ErrNotOurs) {
		return g.identifyForeign(ctx, token)
	}
	if err != nil {
		if said, _ := auth.ReadToken(auth.PersonToken, token); said != nil && said.SignInKey != "" {
			return auth.Person{}, signin.Ended(err.Error())
		}
		// What such a token says of its holder may be anybody's words.
		return auth.Person{}, apierrors.NewUnauthorized(err.Error() + ": `hubward kubeconfig` makes a new one")
	}
	if claims.SignInKey != "" {
		return g.identifySignedIn(ctx, claims)
	}
	if err := claims.CheckExpiry(); err != nil {
		return auth.Person{}, apierrors.NewUnauthorized(err.Error() + renewal(claims, g.formerScope(ctx, claims)))
	}

	only, err := g.standing(ctx, claims)
	switch {
	case errors.Is(err, grant.ErrNotFound):
		return auth.Person{}, apierrors.NewUnauthorized("the token was revoked" + renewal(claims, nil))
	case errors.Is(err, revocation.ErrUnsure):
		return auth.Person{}, apierrors.NewServiceUnavailable(err.Error())
	case err != nil:
		return auth.Person{}, g.unavailable("whether the token was revoked", err)
	}
	person, err := auth.PersonNamed(claims.Subject, claims.Groups)
	if err != nil {
		return auth.Person{}, apistatus.Errorf(http.StatusForbidden, "%v", err)
	}
	person.Cluster, person.Only, person.TokenID, person.Expires = claims.Cluster, only, claims.ID, claims.ExpiresAt.Time
	return person, nil
}

// standing checks that a token has not been revoked, and returns the only clusters that it reaches, or nil.
func (g *Gate) standing(ctx context.Context, claims *auth.Claims) ([]string, error) {
	if err := g.config.Revocations.CheckToken(ctx, claims.ID); err != nil {
		return nil, err
	}
	_, recorded := g.config.Caches.Secrets.Get(grant.SecretName(claims.ID))
	if recorded && !claims.Scoped {
		return nil, nil
	}
	return g.scope(ctx, claims, recorded)
}

// scope reads a token's clusters from its record. Recorded says that the cache has that.
func (g *Gate) scope(ctx context.Context, claims *auth.Claims, recorded bool) ([]string, error) {
	remembered, _ := g.scopes.Get(claims.ID)
	if only, found := remembered.([]string); found && recorded {
		return only, nil
	}
	// The cache may not yet have the record of a token that was made a moment ago.
	record, err := g.grants.Get(ctx, claims.ID)
	if err != nil || !claims.Scoped {
		return nil, err
	}
	only := append([]string{}, record.Clusters...)
	g.scopes.Add(claims.ID, only)
	return only, nil
}

func (g *Gate) verify(token string) (*auth.Claims, error) {
	key := verifiedToken{token, g.config.Authority.Keyring()}
	remembered, _ := g.verified.Get(key)
	if claims, found := remembered.(*auth.Claims); found {
		return claims, nil
	}
	claims, err := key.by.Verify(auth.PersonToken, token)
	if err == nil {
		g.verified.Add(key, claims)
	}
	return claims, err
}

func (g *Gate) identifyOnHub(ctx context.Context, token string) (auth.Person, error) {
	status, err := g.identities.Get(ctx, []byte(token), func(ctx context.Context) (authenticationv1.TokenReviewStatus, error) {
		review := &authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: token}}
		review, err := g.config.Hub.Kube.AuthenticationV1().TokenReviews().Create(ctx, review, metav1.CreateOptions{})
		if err != nil {
			return authenticationv1.TokenReviewStatus{}, err
		}
		return review.Status, nil
	})
	if err != nil {
		return auth.Person{}, g.unavailable("whose token this is", err)
	}
	if !status.Authenticated {
		return auth.Person{}, apierrors.NewUnauthorized("the token is neither Hubward's nor one that the management cluster accepts")
	}
	person, err := auth.PersonOnHub(status.User)
	if err != nil {
		return auth.Person{}, apistatus.Errorf(http.StatusForbidden, "%v", err)
	}
	return person, nil
}

// unavailable keeps the cause for the log, as the caller may be anybody.
func (g *Gate) unavailable(question string, cause error) error {
	if !errors.Is(cause, context.Canceled) {
		g.config.Log.WithError(cause).Warn("The management cluster could not say " + question)
	}
	return apierrors.NewServiceUnavailable("the management cluster could not say " + question + "; the principal's log has the cause")
}
