package e2e

import (
	"bufio"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hubward/hubward/internal/testkit/wait"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// signedIn starts a session, and returns the headers of a tab that shows it.
func (v *visitor) signedIn(kubeconfig string) (tab http.Header) {
	v.f.t.Helper()
	started := v.signIn(v.f.signInAddress(kubeconfig), fromPage)
	started.is(http.StatusOK)
	var session v1alpha1.Session
	must(v.f.t, json.Unmarshal([]byte(started.body), &session))
	tab = fromPage.Clone()
	tab.Set(v1alpha1.SessionHeader, session.ID)
	return tab
}

// follow opens a watch of the API and one of a cluster. What it returns requires that the principal ends both.
func (v *visitor) follow() (requireEnded func()) {
	t := v.f.t
	t.Helper()
	wait.For(t, "the replica to reach east", func() error {
		return contains(v.ask("GET", "/clusters/east/version", fromPage, "").body, "gitVersion")
	})
	var streams []*http.Response
	for _, path := range []string{v1alpha1.APIPath + "/grid?watch=true", "/clusters/east/api/v1/namespaces?watch=true"} {
		stream := v.start("GET", path, fromPage, "")
		t.Cleanup(func() { stream.Body.Close() })
		if _, err := bufio.NewReader(stream.Body).ReadString('\n'); err != nil || stream.StatusCode != http.StatusOK {
			t.Fatalf("%s: %d, %v", path, stream.StatusCode, err)
		}
		streams = append(streams, stream) //nolint:bodyclose // The test's cleanup closes it.
	}
	return func() {
		t.Helper()
		for _, stream := range streams {
			_, _ = io.Copy(io.Discard, stream.Body) // A stream of the proxy is cut off.
			if err := stream.Request.Context().Err(); err != nil {
				t.Fatalf("%s stayed open: %v", stream.Request.URL.Path, err)
			}
		}
	}
}

func TestSigningOutEndsTheSessionEverywhereAndForGood(t *testing.T) {
	t.Parallel()
	f := newFleet(t, setup{Replicas: 2})
	v, copied, elsewhere := f.visitor(), f.visitor(), f.visitor()
	address := f.signInAddress(f.kubeconfig())
	v.signIn(address, fromPage).is(http.StatusOK)
	record, _, _ := strings.Cut(v.cookie.Value, ".")
	backup := f.onHub("get", "secret", "hubward-session-"+record, "-o=jsonpath={.data}").ok()
	elsewhere.signedIn(f.kubeconfig())
	copied.cookie, copied.address = v.cookie, f.Principals[1].Address
	here, there := v.follow(), copied.follow()

	v.ask("DELETE", v1alpha1.APIPath+"/session", fromPage, "").is(http.StatusOK)
	copied.get("/grid").is(http.StatusUnauthorized, "signed out")
	copied.ask("GET", "/clusters/east/version", fromPage, "").is(http.StatusUnauthorized, "signed out")
	here()
	there()
	copied.signIn(address, fromPage).is(http.StatusUnauthorized)
	f.visitor().signIn(address, fromPage).is(http.StatusUnauthorized, "works only once")
	f.waitLog(f.principal().Server, "sign out", record)

	restored := filepath.Join(t.TempDir(), "record.json")
	must(t, os.WriteFile(restored, []byte(`{"apiVersion": "v1", "kind": "Secret", "type": "hubward.io/session", `+
		`"metadata": {"name": "hubward-session-`+record+`"}, "data": `+backup+`}`), 0o600))
	f.onHub("create", "-f", restored).ok()
	must(t, f.Principals[1].Stop())
	f.startPrincipals()
	copied.get("/session").is(http.StatusUnauthorized, "signed out")
	elsewhere.address = copied.address
	elsewhere.get("/session").is(http.StatusOK, "operator")
}

func TestASecondSignInEndsTheFirstAndItsTabsActAsNobody(t *testing.T) {
	t.Parallel()
	f := newFleet(t, setup{Files: configMapApps("one", "app")})
	f.waitApplied("east")
	v, copied := f.visitor(), f.visitor()
	oldTab := v.signedIn(f.kubeconfig())
	copied.cookie = v.cookie
	requireEnded := v.follow()
	newTab := v.signedIn(f.eastViewer())
	requireEnded()
	copied.get("/session").is(http.StatusUnauthorized, "signed out")

	for _, request := range []string{"GET /clusters/east/version", "POST " + v1alpha1.APIPath + "/clusters/east/sync", "DELETE " + v1alpha1.APIPath + "/session"} {
		method, path, _ := strings.Cut(request, " ")
		v.ask(method, path, oldTab, "").is(http.StatusUnauthorized, "signed in again")
	}
	v.ask("GET", v1alpha1.APIPath+"/session", newTab, "").is(http.StatusOK, `"user":"viewer"`, newTab.Get(v1alpha1.SessionHeader))

	// The ID that a cookie shows is part of what is sealed.
	_, sealed, _ := strings.Cut(copied.cookie.Value, ".")
	copied.cookie.Value = newTab.Get(v1alpha1.SessionHeader) + "." + sealed
	copied.get("/session").is(http.StatusUnauthorized)
}
