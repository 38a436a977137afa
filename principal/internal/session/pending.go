package session

import (
	"encoding/base64"
	"net/http"
	"strings"

	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// pendingKept lets a few tabs sign in at once, and keeps abandoned cookies from filling every request.
const pendingKept = 4

// Pending is what a browser keeps, out of its scripts' reach, while it is away at the identity provider.
type Pending struct {
	// Verifier is the PKCE verifier, and View where to return to.
	Verifier, View string
}

// FromPage refuses a request that something other than our own page may have caused.
func FromPage(r *http.Request) error { return checkOrigin(r) }

// Keep has the browser keep p for the attempt of some name.
func (p Pending) Keep(w http.ResponseWriter, r *http.Request, attempt string) {
	var earlier []string
	for _, cookie := range r.Cookies() {
		if name, found := strings.CutPrefix(cookie.Name, pendingCookie(r, "", "").Name); found {
			earlier = append(earlier, name)
		}
	}
	// Browsers send the oldest first.
	for _, name := range earlier[:max(0, len(earlier)+1-pendingKept)] {
		http.SetCookie(w, pendingCookie(r, name, ""))
	}
	http.SetCookie(w, pendingCookie(r, attempt, p.Verifier+"."+base64.RawURLEncoding.EncodeToString([]byte(View(p.View)))))
}

// TakePending returns what the browser kept for an attempt, if anything, and has it forget that.
func TakePending(w http.ResponseWriter, r *http.Request, attempt string) Pending {
	http.SetCookie(w, pendingCookie(r, attempt, ""))
	return ReadPending(r, attempt)
}

// ReadPending returns what the browser kept for an attempt. With nothing kept, its view is the fleet.
func ReadPending(r *http.Request, attempt string) (kept Pending) {
	if cookie, err := r.Cookie(pendingCookie(r, attempt, "").Name); err == nil {
		verifier, encoded, _ := strings.Cut(cookie.Value, ".")
		view, _ := base64.RawURLEncoding.DecodeString(encoded) // What is damaged leads to the fleet.
		kept = Pending{verifier, string(view)}
	}
	kept.View = View(kept.View)
	return kept
}

// pendingCookie with no value removes the cookie. It is Lax, since the browser comes back from another site.
func pendingCookie(r *http.Request, attempt, value string) *http.Cookie {
	cookie := newCookie(r, value)
	cookie.Name, cookie.SameSite, cookie.MaxAge = cookie.Name+"-sso-"+attempt, http.SameSiteLaxMode, int(limit.LoginTime.Seconds())
	if value == "" {
		cookie.MaxAge = -1
	}
	return cookie
}

// View returns an address if it is one of the page's views, and else the fleet's.
func View(address string) string {
	route, _, _ := strings.Cut(address, "?")
	// Browsers resolve these dots, and take a backslash for a slash.
	route = strings.NewReplacer("%2e", ".", "%2E", ".", `\`, "/").Replace(route)
	odd := func(r rune) bool { return r <= ' ' || r > '~' || r == '#' }
	if !strings.HasPrefix(address, v1alpha1.PagePath) || strings.Contains(route+"/", "/../") || strings.ContainsFunc(address, odd) || len(address) > limit.ReturnViewBytes {
		return v1alpha1.PagePath
	}
	return address
}
