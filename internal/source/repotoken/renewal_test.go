package repotoken_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hubward/hubward/internal/source/repotoken"
)

// direct calls a handler with no network, so that the test's clock is the server's too.
type direct struct{ http.Handler }

func (d direct) RoundTrip(request *http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	d.ServeHTTP(recorder, request)
	return recorder.Result(), nil
}

func TestATokenIsRenewedInTimeAndServesWhileGitHubIsAway(t *testing.T) {
	github, identity, _ := app(t)
	synctest.Test(t, func(t *testing.T) {
		after := func(wait time.Duration, want string) {
			t.Helper()
			time.Sleep(wait)
			token, err := identity.Token(t.Context(), "org", direct{github.Config.Handler})
			if err != nil && !strings.Contains(err.Error(), want) || err == nil && token.Value != want {
				t.Fatalf("got %q, %v; want %s", token.Value, err, want)
			}
		}
		after(0, "MARKER-42-1")
		after(54*time.Minute, "MARKER-42-1")
		after(2*time.Minute, "MARKER-42-2")

		identity.Refused("org", repotoken.Token{Value: "MARKER-42-1"})
		after(time.Minute, "MARKER-42-2")
		identity.Refused("org", repotoken.Token{Value: "MARKER-42-2"})
		after(0, "MARKER-42-3")

		github.Down.Store(true)
		after(58*time.Minute, "MARKER-42-3")
		after(3*time.Minute, "503")
		github.Down.Store(false)
		after(0, "MARKER-42-4")
	})
}
