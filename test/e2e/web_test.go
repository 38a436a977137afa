package e2e

import (
	"encoding/base64"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/hubward/hubward/internal/testkit/wait"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// visitor sends requests as a browser would, with a cookie and no token.
type visitor struct {
	f       *fleet
	client  *http.Client
	address string
	cookie  *http.Cookie
}

// reply is an answer that has been read whole.
type reply struct {
	t      testing.TB
	asked  string
	code   int
	header http.Header
	body   string
}

var fromPage = http.Header{v1alpha1.PageHeader: {"1"}, "Sec-Fetch-Site": {"same-origin"}}

func (f *fleet) visitor() *visitor {
	f.t.Helper()
	config, err := clientcmd.BuildConfigFromFlags("", f.kubeconfig())
	must(f.t, err)
	config = rest.AnonymousClientConfig(config)
	config.NextProtos = []string{"http/1.1"} // HTTP/2 has no Upgrade header.
	transport, err := rest.TransportFor(config)
	must(f.t, err)
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &visitor{f: f, client: &http.Client{Transport: transport, CheckRedirect: stay}, address: f.principal().Address}
}

func (v *visitor) start(method, path string, header http.Header, body string) *http.Response {
	v.f.t.Helper()
	request, err := http.NewRequestWithContext(v.f.ctx(), method, "https://"+v.address+path, strings.NewReader(body))
	must(v.f.t, err)
	if request.Host = v.f.Address; header != nil {
		request.Header = header.Clone()
	}
	if v.cookie != nil {
		request.AddCookie(v.cookie)
	}
	response, err := v.client.Do(request)
	must(v.f.t, err)
	return response
}

func (v *visitor) ask(method, path string, header http.Header, body string) reply {
	v.f.t.Helper()
	response := v.start(method, path, header, body)
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	must(v.f.t, err)
	if cookies := response.Cookies(); len(cookies) > 0 {
		v.cookie = cookies[0]
	}
	return reply{v.f.t, method + " " + path, response.StatusCode, response.Header, string(content)}
}

func (v *visitor) get(route string) reply {
	v.f.t.Helper()
	return v.ask(http.MethodGet, v1alpha1.APIPath+route, fromPage, "")
}

func (v *visitor) signIn(address string, header http.Header) reply {
	v.f.t.Helper()
	_, code, _ := strings.Cut(address, "#code=")
	return v.ask(http.MethodPost, v1alpha1.APIPath+"/session", header, `{"code": "`+code+`"}`)
}

// is requires a status and some phrases, and that the shop's password is not there.
func (r reply) is(code int, phrases ...string) {
	r.t.Helper()
	if err := contains(r.body, phrases...); err != nil || r.code != code {
		r.t.Fatalf("%s: got %d %s, want %d with %q", r.asked, r.code, r.body, code, phrases)
	}
	if strings.Contains(r.body, shopPassword) || strings.Contains(r.body, base64.StdEncoding.EncodeToString([]byte(shopPassword))) {
		r.t.Fatalf("%s gave the password away: %s", r.asked, r.body)
	}
}

func TestASessionWorksOnAnyReplicaForOurPageAloneAndEndsWithItsToken(t *testing.T) {
	t.Parallel()
	f := newFleet(t, setup{Replicas: 2})
	v := f.visitor()
	v.ask("GET", "/", http.Header{"Accept": {"text/html"}}, "").is(http.StatusFound, "/ui/")
	f.kubectl("east", "get", "--raw", "/").exits(0, "/apis/apps")
	page := v.ask("GET", "/ui/clusters/east", nil, "")
	page.is(http.StatusOK, "main.js")
	must(t, contains(page.header.Get("Content-Security-Policy"), "default-src 'none'", "script-src 'self';", "frame-ancestors 'none'"))
	v.ask("GET", "/ui/static/js/nothing.js", nil, "").is(http.StatusNotFound)
	v.get("/grid").is(http.StatusUnauthorized)

	brief, address := f.signInAddress(f.kubeconfig(), "--valid-for=1s"), f.signInAddress(f.kubeconfig())
	v.signIn(address[:len(address)-4], fromPage).is(http.StatusUnauthorized, "cut short")
	v.signIn(address, nil).is(http.StatusForbidden, v1alpha1.PageHeader)
	wait.For(t, "a code to expire", func() error { return contains(v.signIn(brief, fromPage).body, "has expired") })
	v.signIn(address, fromPage).is(http.StatusOK, `"user":"operator"`)
	if !v.cookie.HttpOnly || !v.cookie.Secure || v.cookie.SameSite != http.SameSiteStrictMode {
		t.Errorf("the cookie is %+v", v.cookie)
	}
	f.visitor().signIn(address, fromPage).is(http.StatusUnauthorized, "works only once")
	v.signIn(address, fromPage).is(http.StatusOK, `"user":"operator"`)
	v.signIn("#code="+v.cookie.Value, fromPage).is(http.StatusUnauthorized)
	v.ask("POST", v1alpha1.APIPath+"/signin", fromPage, "").is(http.StatusForbidden, "only a bearer token")

	v.address = f.Principals[1].Address
	wait.For(t, "the other replica to reach east", func() error {
		return contains(v.ask("GET", "/clusters/east/version", fromPage, "").body, "gitVersion")
	})
	for _, path := range []string{v1alpha1.APIPath + "/fleet", "/clusters/east/version"} {
		v.ask("GET", path, http.Header{v1alpha1.PageHeader: {"1"}, "Sec-Fetch-Site": {"same-site"}}, "").is(http.StatusForbidden, "another site")
		v.ask("GET", path, http.Header{v1alpha1.PageHeader: {"1"}, "Origin": {"https://other.example.test"}}, "").is(http.StatusForbidden, "another site")
		v.ask("GET", path, http.Header{v1alpha1.PageHeader: {"1"}, "Connection": {"Upgrade"}, "Upgrade": {"websocket"}}, "").is(http.StatusForbidden, "WebSocket")
	}
	v.ask("GET", "/clusters/east/version", http.Header{"Sec-Fetch-Site": {"none"}}, "").is(http.StatusForbidden, v1alpha1.PageHeader)
	v.ask("POST", v1alpha1.APIPath+"/clusters/east/sync", nil, "{}").is(http.StatusForbidden, v1alpha1.PageHeader)

	watch := v.start("GET", v1alpha1.APIPath+"/grid?watch=true", fromPage, "")
	defer watch.Body.Close()
	f.admin("token", "revoke", "--user", "operator").ok()
	seen, err := io.ReadAll(watch.Body)
	must(t, err)
	must(t, contains(string(seen), `"name":"east"`))
	v.get("/session").is(http.StatusUnauthorized, "revoked")
	if _, code, _ := strings.Cut(address, "#code="); strings.Contains(f.principal().Log(), code) {
		t.Error("the principal logged a sign-in code")
	}
}

func TestUIOpensTheChosenBrowserAtAnAddressThatSignsIn(t *testing.T) {
	t.Parallel()
	f := newFleet(t, setup{})
	browser := filepath.Join(t.TempDir(), "browser")
	must(t, os.WriteFile(browser, []byte("#!/bin/sh\nprintf %s \"$1\" > \"$0.opened\"\n"), 0o700))
	command := exec.CommandContext(f.ctx(), f.Binary, "ui", "--kubeconfig", f.kubeconfig())
	command.Env = append(command.Environ(), "BROWSER="+browser)
	opened := run(t, command)
	opened.exits(0, "/ui/#code=", "browsers do not")
	wait.For(t, "the browser to open", func() error {
		address, _ := os.ReadFile(browser + ".opened")
		return contains(string(address), strings.TrimSpace(opened.Stdout))
	})
	f.visitor().signIn(strings.TrimSpace(opened.Stdout), fromPage).is(http.StatusOK, "operator")
	f.hubward("ui", "-o", "json").exits(0, `"url"`, `"expires"`)
	f.hubward("ui", "--valid-for", "25h").exits(2, "between 1s and 24h")
}

func TestAnAppsDetailsShowEachPersonWhatTheClusterWouldAndNoSecret(t *testing.T) {
	t.Parallel()
	f := newFleet(t, setup{Clusters: []string{"east", "west"}, Files: shop})
	operator, viewer := f.visitor(), f.visitor()
	operator.signIn(f.signInAddress(f.kubeconfig()), fromPage).is(http.StatusOK)
	// With no controllers the canary never gets healthy, unless it has no Deployment.
	chart := shop["shop/templates/shop.yaml"]
	_, afterDeployment, _ := strings.Cut(chart, "---")
	first := f.commit(files{"shop/templates/shop.yaml": "---" + afterDeployment})
	f.hubward("wait", first, "--timeout=1m").ok()
	second := f.commit(files{"shop/templates/shop.yaml": chart, "values/shop.yaml": shopValues("v2")})
	f.waitApplied("east")
	viewer.signIn(f.signInAddress(f.eastViewer()), fromPage).is(http.StatusOK)

	operator.get("/clusters/east/apps/shop").is(http.StatusOK, second, `"path":"shop"`)
	operator.get("/clusters/east/apps/shop/values").is(http.StatusOK, `\"v2\"","file":"values/shop.yaml","line":1`, "database.password")
	operator.get("/clusters/west/apps/shop").is(http.StatusOK, first, `"state":"Waiting"`)
	operator.get("/clusters/west/apps/shop/values").is(http.StatusOK, first, `\"v1\"`)
	viewer.get("/clusters/east/apps/shop/values").is(http.StatusOK, "does not let you get Secrets", `"key":"tag","value":"\"***\""`)
	viewer.get("/clusters/west/apps/shop").is(http.StatusForbidden)
	if grid := viewer.get("/grid"); strings.Contains(grid.body, "west") || !strings.Contains(grid.body, "east") {
		t.Errorf("the viewer's grid is %s", grid.body)
	}
	if objects := viewer.get("/clusters/east/apps/shop/objects"); strings.Contains(objects.body, "wanted") || !strings.Contains(objects.body, "ConfigMap") {
		t.Errorf("the list of objects is %s", objects.body)
	}

	object := func(resource, name string) string {
		return "/clusters/east/object?" + url.Values{"app": {"shop"}, "version": {"v1"}, "resource": {resource}, "namespace": {f.ns}, "name": {name}}.Encode()
	}
	f.direct("east", "annotate", "secret", "shop", "copy="+shopPassword).ok()
	operator.get(object("secrets", "shop")).is(http.StatusOK, "password: '***'")
	operator.get(object("secrets", "")).is(http.StatusBadRequest, "name")
	operator.get(object("secrets", ".")).is(http.StatusBadRequest, "name")
	operator.get(object("secrets", "other")).is(http.StatusNotFound)
	viewer.get(object("configmaps", "shop")).is(http.StatusForbidden, "cannot get")
	f.direct("east", "delete", "configmap", "shop").ok()
	operator.get(object("configmaps", "shop")).is(http.StatusOK, "+  value: hello")
	viewer.get(object("configmaps", "shop")).is(http.StatusForbidden, "cannot get")
}

func TestAPersonWhoMayGetOneClusterSeesOnlyItsProblems(t *testing.T) {
	t.Parallel()
	f := newFleet(t, setup{Clusters: []string{"east", "west"}, Files: configMapApps("one", "app")})
	f.waitApplied("east")
	operator, viewer := f.visitor(), f.visitor()
	operator.signIn(f.signInAddress(f.kubeconfig()), fromPage).is(http.StatusOK)
	viewer.signIn(f.signInAddress(f.eastViewer()), fromPage).is(http.StatusOK)
	lost := func(cluster string) string {
		return "apiVersion: hubward.io/v1alpha1\nkind: App\nmetadata: {name: lost}\n" +
			"spec: {destination: {name: " + cluster + ", namespace: $NS}, source: {path: nowhere}}\n"
	}
	f.commit(files{"appsets/own.yaml": lost("east"), "appsets/mistyped.yaml": strings.Replace(lost("wesst"), "lost", "stray", 1), "appsets/broken.yaml": "["})
	wait.For(t, "the problems", func() error { return contains(operator.get("/fleet").body, `did you mean \"west\"`) })

	const own, fleetWide = `"file":"appsets/own.yaml"`, `"file":"appsets/broken.yaml"`
	for _, route := range []string{"/fleet", "/grid", "/clusters/east/apps/lost/values"} {
		operator.get(route).is(http.StatusOK, own, fleetWide)
		seen := viewer.get(route)
		if seen.is(http.StatusOK, own); strings.Contains(seen.body, fleetWide) || strings.Contains(seen.body, "west") {
			t.Errorf("%s shows the viewer %s", route, seen.body)
		}
	}
}
