package resourceproxy

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"testing"
)

func TestTheClusterSeesThePersonAndNothingTheCallerClaims(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.startAgent("east", mockCluster(t, func(w http.ResponseWriter, r *http.Request) {
		if all := fmt.Sprint(r.Header); strings.Contains(all, "MARKER") || strings.Contains(all, callerHeader) {
			t.Errorf("the cluster got %s", all)
		}
		fmt.Fprint(w, r.Header["Authorization"], r.Header["Impersonate-User"], r.Header["Impersonate-Group"], r.Header["X-Forwarded-For"])
	}))

	for _, header := range []string{
		"Connection: Impersonate-User, Impersonate-Group, Authorization, " + callerHeader,
		callerHeader + ": MARKER",
		"Cookie: session=MARKER",
		"X-Remote-User: MARKER",
		"X-Forwarded-For: MARKER",
		"Sec-WebSocket-Protocol: v5.channel.k8s.io, " + webSocketTokenPrefix + "MARKER",
		"Authorization: Bearer masters-token",
	} {
		r.call("GET /api", header).is(http.StatusOK, "[Bearer agent-token] [oncall] [sre] [127.0.0.1]")
	}
	r.call("GET /api", "Impersonate-Group: system:masters").isStatus(http.StatusBadRequest, "needs a user")
	r.call("GET /api", "Impersonate-Role: admin").isStatus(http.StatusBadRequest, "Impersonate-Role")
	r.call("GET /api", "Authorization: Bearer nameless-token").isStatus(http.StatusUnauthorized, "without an identity")
	r.call("GET /api", "Authorization: Bearer system-token").isStatus(http.StatusForbidden, "reserved")
	r.call("GET /api", "Authorization: Bearer padded-token").isStatus(http.StatusForbidden, "cannot be impersonated")
}

func TestReadOnlyIsJudgedByResourceNotByMethod(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	for name, mode := range map[string]Mode{"east": ModeReadOnly, "west": ModeOff} {
		cluster := mockCluster(t, func(http.ResponseWriter, *http.Request) {})
		cluster.Mode = mode
		r.startAgent(name, cluster)
	}
	const pod = " /api/v1/namespaces/a/pods/b"
	upgrade := []string{"Connection: Upgrade", "Upgrade: websocket"}

	for _, line := range []string{
		"GET /version", "GET /openapi/v2", "GET" + pod, "GET" + pod + "/log", watchLine,
		"GET /api/v1/namespaces/proxy/pods/exec", "GET /apis/apps/v1/namespaces/a/deployments/b/scale",
		"POST /apis/authentication.k8s.io/v1/selfsubjectreviews", "POST /apis/authorization.k8s.io/v1/selfsubjectaccessreviews",
	} {
		r.call(line).is(http.StatusOK, "")
	}
	r.call(watchLine, upgrade...).is(http.StatusOK, "")

	for _, line := range []string{
		"GET" + pod + "/exec", "GET" + pod + "/attach", "GET" + pod + "/portforward", "GET" + pod + "/%65xec", "GET" + pod + "%2Fexec/",
		"GET" + pod + "/proxy/admin", "GET /api/v1/nodes/n/proxy/run", "GET /api/v1/namespaces/a/services/b:80/proxy",
		"GET /api/v1/proxy/nodes/n", "GET /api/v1/watch/namespaces/a/pods/b/exec",
		"GET /apis/subresources.kubevirt.io/v1/namespaces/a/virtualmachineinstances/b/console",
		"POST /api/v1/namespaces", "PUT" + pod, "PATCH" + pod, "DELETE" + pod, "POST" + pod + "/eviction", "PUT /debug/flags/v",
		"POST /api/v1/namespaces/a/serviceaccounts/b/token", "POST /apis/other.test/v1/selfsubjectreviews",
	} {
		r.call(line).isStatus(http.StatusForbidden, "read-only")
		r.call(line, upgrade...).isStatus(http.StatusForbidden, "read-only")
	}
	r.call("GET"+pod, upgrade...).isStatus(http.StatusForbidden, "read-only")
	r.call("GET /clusters/west/version").isStatus(http.StatusForbidden, "the proxy is off")
}

func TestAnUnknownModeIsRefusedWithTheChoices(t *testing.T) {
	if _, err := ParseMode("readonly"); err == nil || !strings.Contains(err.Error(), "off, read-only or full") {
		t.Errorf("got %v", err)
	}
}

func TestATokenSentAsASubprotocolStopsAtThePrincipal(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.startAgent("east", mockCluster(t, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, r.Header["Authorization"], r.Header["Impersonate-User"], r.Header[webSocketProtocolHeader])
	}))
	token := webSocketTokenPrefix + base64.RawURLEncoding.EncodeToString([]byte("roaming-token"))
	open := func(upgrade, authorization string) answer {
		return r.call("GET /clusters/east/api", "Connection: Upgrade", "Upgrade: "+upgrade, "Authorization: "+authorization,
			webSocketProtocolHeader+": v5.channel.k8s.io, "+token)
	}
	open("websocket", "").is(http.StatusOK, "[Bearer agent-token] [roaming] [v5.channel.k8s.io]")
	open("websocket", "Bearer oncall-token").is(http.StatusOK, "[Bearer agent-token] [oncall] [v5.channel.k8s.io]")
	open("SPDY/3.1", "").isStatus(http.StatusUnauthorized, "unknown token")
}
