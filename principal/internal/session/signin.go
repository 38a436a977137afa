package session

import (
	"fmt"
	"net/http"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/hubward/hubward/internal/identity/auth"
	"github.com/hubward/hubward/internal/kube/apistatus"
	"github.com/hubward/hubward/internal/limit"
)

const codePurpose = "sign-in/v2"

// code is what a sign-in address holds.
type code struct {
	ticket
	// version is the record's, as it was reserved.
	version string
	expires int64
}

// Code seals the bearer token of an authenticated request, for one sign-in. A session cannot make codes, so a
// script in the page has no way to carry it off.
func (k *Keeper) Code(r *http.Request, person auth.Person, expires time.Time) (string, error) {
	_, token, _ := strings.Cut(strings.TrimSpace(r.Header.Get("Authorization")), " ")
	switch token = strings.TrimSpace(token); {
	case token == "":
		return "", apistatus.Errorf(http.StatusForbidden, "only a bearer token can be traded for a sign-in code")
	case len(token) > limit.SessionTokenBytes:
		return "", apierrors.NewBadRequest(fmt.Sprintf(
			"the token is over the limit of %d bytes that fit in a browser's cookie: use one from `hubward kubeconfig`, with fewer groups", limit.SessionTokenBytes))
	}
	reserved, version, err := k.Records.reserve(r.Context(), person.Name, expires)
	if err != nil {
		return "", err
	}
	return k.Keyring().Seal(codePurpose, fmt.Appendf(nil, "%d %s %s %s %s", expires.Unix(), version, reserved.id, reserved.uid, token))
}

func (k *Keeper) openCode(sealed string) (opened code, err error) {
	content, err := k.Keyring().Open(codePurpose, sealed)
	if err == nil {
		_, err = fmt.Sscan(string(content), &opened.expires, &opened.version, &opened.id, &opened.uid, &opened.token)
	}
	if err != nil {
		return code{}, apierrors.NewUnauthorized("the sign-in address is not good: " + err.Error())
	} else if time.Now().Unix() >= opened.expires {
		return code{}, apierrors.NewUnauthorized("the sign-in address has expired")
	}
	return opened, nil
}

// Start trades a code for a cookie, and returns the session's ID. The session that the browser had until then ends.
func (k *Keeper) Start(w http.ResponseWriter, r *http.Request, sealedCode string) (person auth.Person, id string, err error) {
	if err := checkOrigin(r); err != nil {
		return person, "", err
	}
	given, err := k.openCode(sealedCode)
	if err != nil {
		return person, "", err
	}
	if person, err = k.authenticate(r, "Bearer "+given.token); err != nil {
		return person, "", err
	}
	former, _ := k.cookie(r) // One that cannot be opened has no session to end.
	if former != nil && former.ref == given.ref {
		// The browser that used the address has opened it again.
		return person, given.id, k.Records.check(r.Context(), given.ref)
	}
	sealed, err := given.seal(k.Keyring())
	if err == nil {
		err = k.Records.claim(r.Context(), given.ref, given.version, person.Name, time.Now().Add(limit.SessionTime))
	}
	if err == nil && former != nil {
		err = k.end(r.Context(), former)
	}
	if err == nil {
		http.SetCookie(w, newCookie(r, sealed))
	}
	return person, given.id, err
}

// End ends a request's session on every replica, and has the browser forget its cookie. It returns the session's ID,
// if there was one.
func (k *Keeper) End(w http.ResponseWriter, r *http.Request) (id string, err error) {
	if err := checkOrigin(r); err != nil {
		return "", err
	}
	if held, _ := k.cookie(r); held != nil {
		if err := checkTab(r, held); err != nil {
			return "", err
		}
		if err := k.end(r.Context(), held); err != nil {
			return "", err
		}
		id = held.id
	}
	cookie := newCookie(r, "")
	cookie.MaxAge = -1
	http.SetCookie(w, cookie)
	return id, nil
}
