// Package session lets a browser act with a person's token, without ever seeing it. The token travels sealed,
// first in a short-lived code and then in a cookie. A session stands only while its record on the hub does, so any
// replica can serve it or end it.
package session

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/hubward/hubward/internal/identity/auth"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const (
	// Cookies of the first version are refused: nothing recorded which of them had been signed out.
	cookiePurpose = "session/v2/"
	// cookiePrefix makes browsers refuse the cookie from any other host, a sibling domain included.
	cookiePrefix = "__Host-hubward"
)

// Keeper starts, recognises and ends sessions.
type Keeper struct {
	Keyring func() *auth.Keyring
	// Bearer authenticates a request by its Authorization header.
	Bearer  func(*http.Request) (auth.Person, error)
	Records *Records
	// Ended, if set, is told the token of each session that its browser ends.
	Ended func(ctx context.Context, token string)
}

func (k *Keeper) end(ctx context.Context, held *ticket) error {
	err := k.Records.end(ctx, held.id)
	if err == nil && k.Ended != nil {
		// The request's own token is about to stop being good, which would cancel it.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), hubTimeout)
		defer cancel()
		k.Ended(ctx, held.token)
	}
	return err
}

// ticket is what a cookie holds.
type ticket struct {
	ref
	token string
}

// seal returns the cookie's value: the ID in the clear, and the rest sealed for that ID alone.
func (t ticket) seal(keyring *auth.Keyring) (string, error) {
	sealed, err := keyring.Seal(cookiePurpose+t.id, fmt.Appendf(nil, "%s %s", t.uid, t.token))
	return t.id + "." + sealed, err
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
	held, err := k.cookie(r)
	if held == nil {
		return "", err
	}
	if err := checkTab(r, held); err != nil {
		return "", err
	}
	if err := k.Records.check(r.Context(), held.ref); err != nil {
		return "", err
	}
	return "Bearer " + held.token, nil
}

// User names the holder of a request's session, whether or not their token is still good.
func (k *Keeper) User(r *http.Request) string {
	if held, _ := k.cookie(r); held != nil {
		if record, found := k.Records.cache.Get(secretPrefix + held.id); found {
			return string(record.Data[keyUser])
		}
	}
	return ""
}

// ID names the session of an authenticated request, and is empty for one with a bearer token.
func ID(r *http.Request) string {
	cookie, err := r.Cookie(cookieName(r))
	if err != nil || r.Header.Get("Authorization") != "" {
		return ""
	}
	id, _, _ := strings.Cut(cookie.Value, ".")
	return id
}

// cookie opens a request's cookie, if it has one.
func (k *Keeper) cookie(r *http.Request) (*ticket, error) {
	cookies := r.CookiesNamed(cookieName(r))
	if len(cookies) == 0 {
		return nil, nil
	}
	if err := checkOrigin(r); err != nil {
		return nil, err
	}
	id, sealed, _ := strings.Cut(cookies[0].Value, ".")
	held := &ticket{ref: ref{id: id}}
	content, err := k.Keyring().Open(cookiePurpose+id, sealed)
	if err == nil {
		_, err = fmt.Sscan(string(content), &held.uid, &held.token)
	}
	if err != nil {
		return nil, apierrors.NewUnauthorized("the session's cookie is from an earlier release of Hubward, or " + err.Error())
	}
	return held, nil
}

// checkTab refuses a tab that shows another session than the cookie's, which all of a browser's tabs share.
func checkTab(r *http.Request, held *ticket) error {
	if shown := r.Header.Get(v1alpha1.SessionHeader); shown != "" && shown != held.id {
		return apierrors.NewUnauthorized("this browser has signed in again since this tab was opened")
	}
	return nil
}

// authenticate keeps the request's context, by which it is cancelled once the token stops being good.
func (k *Keeper) authenticate(r *http.Request, authorization string) (auth.Person, error) {
	bearing := *r
	bearing.Header = http.Header{"Authorization": {authorization}}
	return k.Bearer(&bearing)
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
