// Package session lets a browser act with a person's token, without ever seeing it. The token travels sealed,
// first in a short-lived code and then in a cookie, so any replica can serve a session and none keeps one.
package session

import (
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/hubward/hubward/internal/identity/auth"
	"github.com/hubward/hubward/internal/kube/apistatus"
	"github.com/hubward/hubward/internal/limit"
)

const (
	codePurpose   = "sign-in/v1"
	cookiePurpose = "session/v1"
	// cookiePrefix makes browsers refuse the cookie from any other host, a sibling domain included.
	cookiePrefix = "__Host-hubward"
)

// Keeper starts and recognises sessions.
type Keeper struct {
	Keyring func() *auth.Keyring
	// Bearer authenticates a request by its Authorization header.
	Bearer func(*http.Request) (auth.Person, error)
}

// Authenticate returns the person behind a request's bearer token or, if it has none, its cookie.
func (k *Keeper) Authenticate(r *http.Request) (auth.Person, error) {
	authorization, err := k.Authorization(r)
	if err != nil {
		return auth.Person{}, err
	}
	return k.authenticate(r, authorization)
}

// Authorization returns a request's Authorization header, or the one that its cookie stands for.
func (k *Keeper) Authorization(r *http.Request) (string, error) {
	if given := r.Header.Get("Authorization"); given != "" {
		return given, nil
	}
	cookies := r.CookiesNamed(cookieName(r))
	if len(cookies) == 0 {
		return "", nil
	}
	if err := checkOrigin(r); err != nil {
		return "", err
	}
	token, err := k.Keyring().Open(cookiePurpose, cookies[0].Value)
	if err != nil {
		return "", apierrors.NewUnauthorized("the session's cookie is not good: " + err.Error())
	}
	return "Bearer " + string(token), nil
}

// authenticate keeps the request's context, by which it is cancelled once the token stops being good.
func (k *Keeper) authenticate(r *http.Request, authorization string) (auth.Person, error) {
	bearing := *r
	bearing.Header = http.Header{"Authorization": {authorization}}
	return k.Bearer(&bearing)
}

// Code seals the bearer token of an authenticated request. A session cannot make codes, so a script in the
// page has no way to carry it off.
func (k *Keeper) Code(r *http.Request, expires time.Time) (string, error) {
	_, token, _ := strings.Cut(strings.TrimSpace(r.Header.Get("Authorization")), " ")
	switch token = strings.TrimSpace(token); {
	case token == "":
		return "", apistatus.Errorf(http.StatusForbidden, "only a bearer token can be traded for a sign-in code")
	case len(token) > limit.SessionTokenBytes:
		return "", apierrors.NewBadRequest(fmt.Sprintf(
			"the token is over the limit of %d bytes that fit in a browser's cookie: use one from `hubward kubeconfig`, with fewer groups", limit.SessionTokenBytes))
	}
	return k.Keyring().Seal(codePurpose, fmt.Appendf(nil, "%d %s", expires.Unix(), token))
}

// Start trades a code for a cookie.
func (k *Keeper) Start(w http.ResponseWriter, r *http.Request, code string) (auth.Person, error) {
	if err := checkOrigin(r); err != nil {
		return auth.Person{}, err
	}
	content, err := k.Keyring().Open(codePurpose, code)
	if err != nil {
		return auth.Person{}, apierrors.NewUnauthorized("the sign-in address is not good: " + err.Error())
	}
	deadline, token, _ := strings.Cut(string(content), " ")
	if expires, err := strconv.ParseInt(deadline, 10, 64); err != nil || time.Now().Unix() >= expires {
		return auth.Person{}, apierrors.NewUnauthorized("the sign-in address has expired")
	}
	person, err := k.authenticate(r, "Bearer "+token)
	if err != nil {
		return auth.Person{}, err
	}
	sealed, err := k.Keyring().Seal(cookiePurpose, []byte(token))
	if err != nil {
		return auth.Person{}, err
	}
	http.SetCookie(w, newCookie(r, sealed))
	return person, nil
}

// End has the browser forget its cookie.
func (k *Keeper) End(w http.ResponseWriter, r *http.Request) error {
	if err := checkOrigin(r); err != nil {
		return err
	}
	cookie := newCookie(r, "")
	cookie.MaxAge = -1
	http.SetCookie(w, cookie)
	return nil
}

func newCookie(r *http.Request, value string) *http.Cookie {
	return &http.Cookie{Name: cookieName(r), Value: value, Path: "/", HttpOnly: true, Secure: true, SameSite: http.SameSiteStrictMode}
}

// cookieName has the port, which browsers ignore, so that two hubs forwarded to one host keep a session each.
func cookieName(r *http.Request) string {
	if port := (&url.URL{Host: r.Host}).Port(); port != "" {
		return cookiePrefix + "-" + port
	}
	return cookiePrefix
}
