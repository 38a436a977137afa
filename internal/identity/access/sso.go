package access

import (
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/hubward/hubward/internal/identity/auth"
	"github.com/hubward/hubward/internal/identity/signin"
)

// identifyForeign returns the person behind a token that Hubward did not make. The identity provider's never reach the management cluster.
func (g *Gate) identifyForeign(ctx context.Context, token string) (auth.Person, error) {
	if g.config.SignIns != nil && g.config.SignIns.Issued(token) {
		return g.config.SignIns.Bearer(ctx, token)
	}
	return g.identifyOnHub(ctx, token)
}

func (g *Gate) identifySignedIn(ctx context.Context, claims *auth.Claims) (auth.Person, error) {
	switch err := claims.CheckExpiry(); {
	case g.config.SignIns == nil:
		return auth.Person{}, apierrors.NewUnauthorized("the principal no longer has an identity provider")
	case err != nil && claims.Lasting:
		return auth.Person{}, signin.Ended("the sign-in has expired")
	case err != nil:
		return auth.Person{}, apierrors.NewUnauthorized(err.Error())
	}
	return g.config.SignIns.Person(ctx, claims)
}

// recheck fails if an open request's person no longer stands as they did. Otherwise it returns when the next look is due, if it knows.
func (g *Gate) recheck(ctx context.Context, token string, person auth.Person) (due time.Time, err error) {
	if person.Vouched.IsZero() {
		if _, err := g.identify(ctx, token); apierrors.IsUnauthorized(err) {
			return due, err
		}
		return person.Expires, nil
	}
	var now auth.Person
	claims, err := g.verify(token)
	switch {
	case errors.Is(err, auth.ErrNotOurs):
		now, err = g.config.SignIns.Bearer(ctx, token)
	case err != nil:
		err = apierrors.NewUnauthorized(err.Error())
	default:
		// A terminal lasts as long as the sign-in, and not only as the short token that opened it.
		now, err = g.config.SignIns.Person(ctx, claims)
	}
	// Unlike the management cluster's silence, the provider's counts only once its last word has run out.
	if err == nil && !sets.New(now.Groups...).HasAll(person.Groups...) {
		err = apierrors.NewUnauthorized("the identity provider has taken you out of a group since this request began")
	}
	return now.Vouched, err
}
