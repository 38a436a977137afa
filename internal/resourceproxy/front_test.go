package resourceproxy

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"

	"github.com/hubward/hubward/internal/testkit/loopback"
	"github.com/hubward/hubward/internal/testkit/wait"
	"github.com/hubward/hubward/internal/transport/tunnel"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// echoing is a cluster that answers with its name and the URL that it was asked for.
func echoing(t testing.TB, name string) BackConfig {
	return mockCluster(t, func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, name, " ", r.RequestURI) })
}

func TestPathsLeadToTheClusterThatWasAuthorised(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	for _, name := range []string{"east", "west", "closed"} {
		r.startAgent(name, echoing(t, name))
	}
	for path, want := range map[string]string{
		"/clusters/west/api/v1/pods?limit=2&labelSelector=a%3Db": "west /api/v1/pods?limit=2&labelSelector=a%3Db",
		"/openapi/v3":                     "east /openapi/v3",
		"/clusters/west":                  "west /",
		"/clusters/west/clusters/closed/": "west /clusters/closed/",
		"/clusters%2Fclosed/api":          "east /clusters%2Fclosed/api",
		"/api/v1/namespaces/a/services/b/proxy/x%2Fy//z?q=a;b": "east /api/v1/namespaces/a/services/b/proxy/x%2Fy//z?q=a;b",
	} {
		r.call("GET "+path).is(http.StatusOK, want)
	}
	for path, code := range map[string]int{
		"/clusters/closed/api":                     http.StatusForbidden,
		"/clusters/west/../closed/api":             http.StatusBadRequest,
		"/clusters/west/%2e%2e/closed/api":         http.StatusBadRequest,
		"/clusters/west/api%2F..%2F..%2Fclosed":    http.StatusBadRequest,
		"/api/v1//namespaces/hubward/secrets/name": http.StatusBadRequest,
		"/clusters/west%2F..%2Fclosed/api":         http.StatusNotFound,
		"/clusters/../api":                         http.StatusNotFound,
		"/clusters//closed/api":                    http.StatusNotFound,
		"/clusters/CLOSED/api":                     http.StatusNotFound,
	} {
		r.call("GET "+path).isStatus(code, "")
	}
}

func TestEachFailureOfTheProxyIsAStatus(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.call("GET /api", "Authorization: Bearer stale").isStatus(http.StatusUnauthorized, "unknown token")
	r.call("GET /clusters/nowhere/api").isStatus(http.StatusNotFound, `cluster "nowhere" is not known`)
	r.call("GET /api", "Authorization: Bearer roaming-token").isStatus(http.StatusNotFound, "/clusters/NAME")
	r.call("TRACE /api").isStatus(http.StatusMethodNotAllowed, "TRACE")
	offline := r.call("GET /api")
	offline.isStatus(http.StatusServiceUnavailable, `cluster "east" is offline`)
	if warning := offline.header.Get("Warning"); !strings.Contains(warning, "is offline") {
		t.Errorf("a failed discovery has the warning %q", warning)
	}

	unused, err := loopback.Reserve()
	must(t, err)
	defer unused.Release()
	r.startAgent("east", BackConfig{Cluster: &rest.Config{Host: "https://" + unused.Address()}})
	r.call("GET /api").isStatus(http.StatusBadGateway, "cannot reach its API server")
	r.startAgent("west", mockCluster(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) }))
	r.call("GET /clusters/west/api").isStatus(http.StatusBadGateway, "its agent's credentials")

	for cause, code := range map[error]int{
		tunnel.ErrNoAnswer: http.StatusGatewayTimeout, tunnel.ErrBusy: http.StatusTooManyRequests, tunnel.ErrBroken: http.StatusBadGateway,
	} {
		newRig(t, func(config *FrontConfig) {
			config.Dial = func(context.Context, string) (net.Conn, error) { return nil, cause }
		}).call("GET /api").isStatus(code, cause.Error())
	}
}

func TestAClusterThatNeverAnswersGivesATimeout(t *testing.T) {
	t.Parallel()
	r := newRig(t, func(config *FrontConfig) { config.AnswerTimeout = 100 * time.Millisecond })
	r.startAgent("east", mockCluster(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	r.call("GET /api").isStatus(http.StatusGatewayTimeout, "did not answer in time")
}

func TestTunnelsArePooledAndDroppedWithTheSession(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	stop := r.startAgent("east", echoing(t, "first"))
	const requests = 50
	for range requests {
		r.call("GET /api").is(http.StatusOK, "first /api")
	}
	if dials := r.dials.Load(); dials > requests/2 {
		t.Errorf("%d requests in a row took %d tunnels", requests, dials)
	}

	stop()
	r.call("GET /api").isStatus(http.StatusServiceUnavailable, "offline")
	r.startAgent("east", echoing(t, "second"))
	r.call("POST /api").is(http.StatusOK, "second /api")
}

func TestTheHubVerbFollowsTheMethodAndSessionsCountAsCreate(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	const pod = " /api/v1/namespaces/a/pods/b"
	for line, want := range map[string]string{
		"GET" + pod: "get", "HEAD" + pod: "get", "GET" + pod + "/log": "get", "GET /api/v1/pods?watch=1": "get",
		"POST" + pod: "create", "PUT" + pod: "update", "PATCH" + pod: "patch", "DELETE" + pod: "delete",
		"GET" + pod + "/exec": "create", "GET" + pod + "/attach": "create", "GET" + pod + "/portforward": "create",
		"POST /apis/authentication.k8s.io/v1/selfsubjectreviews":  "get",
		"POST /apis/authorization.k8s.io/v1/subjectaccessreviews": "create",
	} {
		if r.call(line); r.lastVerb.Load() != want {
			t.Errorf("%s needs %v, want %s", line, r.lastVerb.Load(), want)
		}
	}
	if r.call("GET"+pod+"/proxy/", "Connection: Upgrade", "Upgrade: websocket"); r.lastVerb.Load() != "create" {
		t.Errorf("an upgrade needs %v, want create", r.lastVerb.Load())
	}
}

func TestAnAnswerCannotActAsAPageOfThePrincipal(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	const page = "<script>alert(1)</script>"
	r.startAgent("east", mockCluster(t, func(w http.ResponseWriter, _ *http.Request) {
		for _, name := range []string{"Set-Cookie", "Clear-Site-Data", "Access-Control-Allow-Origin", "Content-Security-Policy", "Refresh"} {
			w.Header().Set(name, "from-the-cluster")
		}
		w.WriteHeader(http.StatusEarlyHints)
		w.Header()["Content-Type"] = nil
		_, _ = io.WriteString(w, page)
	}))

	const path = "GET /api/v1/namespaces/a/services/b/proxy/"
	got := r.call(path)
	got.is(http.StatusOK, page)
	if strings.Contains(fmt.Sprint(got.header), "from-the-cluster") || got.header.Get("Content-Type") != "" ||
		!strings.HasPrefix(got.header.Get("Content-Security-Policy"), "sandbox;") || got.header.Get("X-Content-Type-Options") != "nosniff" {
		t.Errorf("the answer's headers are %v", got.header)
	}
	r.call(path, "Sec-Fetch-Dest: script").isStatus(http.StatusForbidden, "script")
}

func TestRedirectsStayWithinTheCluster(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.startAgent("west", mockCluster(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Location", strings.ReplaceAll(r.FormValue("to"), "SELF", r.Host))
		w.WriteHeader(http.StatusTemporaryRedirect)
	}))
	for location, want := range map[string]string{
		"/openapi/v3?hash=1":     "/clusters/west/openapi/v3?hash=1",
		"https://SELF/apis":      "/clusters/west/apis",
		"../../../hubward/v1/x":  "/clusters/west/hubward/v1/x",
		"/clusters/east/api":     "/clusters/west/clusters/east/api",
		"https://other.test/api": "",
		"//other.test/api":       "",
		"/%252e%252e/east/api":   "",
	} {
		got := r.call("GET /clusters/west/a/b?to=" + location)
		if got.header.Get("Location") != want {
			t.Errorf("a redirect to %s leads to %q, want %q", location, got.header.Get("Location"), want)
		}
		if want == "" {
			got.isStatus(http.StatusBadGateway, "leads out of the cluster")
		}
	}
}

func TestEachRequestIsOneAuditLineWithoutSecrets(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.startAgent("east", echoing(t, "east"))
	const pod = "/api/v1/namespaces/proxy/pods/b"
	for _, c := range []struct{ line, token, want string }{
		{"POST " + pod + "/exec?command=MARKER", "oncall-token", "oncall east create " + pod + "/exec 200"},
		{"GET " + pod + "/proxy/hooks/MARKER", "oncall-token", "oncall east get " + pod + "/proxy 200"},
		{"GET /clusters/west/api/v1/pods?watch=1&x=MARKER", "oncall-token", "oncall west watch /clusters/west/api/v1/pods 503"},
		{"GET /api", "MARKER", "<nil> <nil> <nil> /api 401"},
	} {
		r.audit.Reset()
		r.call(c.line, "Authorization: Bearer "+c.token, "Cookie: session=MARKER")
		if lines := len(r.audit.AllEntries()); lines != 1 {
			t.Fatalf("%s wrote %d lines", c.line, lines)
		}
		fields := r.audit.LastEntry().Data
		if got := fmt.Sprintf("%v %v %v %v %v", fields["user"], fields["cluster"], fields["verb"], fields["path"], fields["code"]); got != c.want {
			t.Errorf("%s is recorded as %q, want %q", c.line, got, c.want)
		}
		if all := fmt.Sprint(fields); strings.Contains(all, "MARKER") || strings.Contains(all, "-token") {
			t.Errorf("%s left a secret in %s", c.line, all)
		}
	}
}

func TestOnlyThePrincipalCanAskAnAgentForAnAppsObjects(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	east := echoing(t, "east")
	east.Objects = func(_ context.Context, query ObjectsQuery) (*v1alpha1.AppObjects, bool) {
		return &v1alpha1.AppObjects{Objects: []v1alpha1.AppObject{{Resource: "configmaps"}}}, query.App == "a&b"
	}
	stop := r.startAgent("east", east)
	request := r.request(t.Context(), "GET "+appObjectsPath+"?app=a%26b")
	request.Host = hostAgent
	r.send(request).is(http.StatusOK, "east "+appObjectsPath+"?app=a%26b")
	stop()

	east.Mode = ModeOff
	r.startAgent("east", east)
	wait.For(t, "the app's objects", func() error {
		objects, err := r.front.AppObjects(t.Context(), "east", ObjectsQuery{App: "a&b"})
		if err == nil && objects.Objects[0].Resource != "configmaps" {
			t.Errorf("got %+v", objects)
		}
		return err
	})
	if _, err := r.front.AppObjects(t.Context(), "east", ObjectsQuery{App: "other"}); !apierrors.IsNotFound(err) {
		t.Errorf("an unknown app gave %v", err)
	}
	if _, err := r.front.AppObjects(t.Context(), "west", ObjectsQuery{App: "a&b"}); !apierrors.IsServiceUnavailable(err) {
		t.Errorf("an offline cluster gave %v", err)
	}
}
