package resourceproxy

import (
	"encoding/base64"
	"io"
	"net/http"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	rbac "k8s.io/client-go/applyconfigurations/rbac/v1"

	"github.com/hubward/hubward/internal/testkit/testcluster"
	"github.com/hubward/hubward/internal/testkit/wait"
)

func TestKeySecretsCanBeWrittenAndNeverRead(t *testing.T) {
	t.Parallel()
	own := testcluster.Namespace(t)
	allowOncall(t, rbac.PolicyRule().WithVerbs("*").WithAPIGroups("").WithResources("secrets"))
	r := newRig(t)
	r.startAgent("east", BackConfig{Cluster: testcluster.Config(t), Namespace: own})
	write := func(method, path, mediaType, body string) answer {
		request := r.request(t.Context(), method+" /api/v1/namespaces/"+own+"/secrets"+path, "Content-Type: application/"+mediaType, "Accept: application/yaml")
		request.Body, request.ContentLength = io.NopCloser(strings.NewReader(body)), int64(len(body))
		got := r.send(request)
		if strings.Contains(got.body, "MARKER") || strings.Contains(got.body, base64.StdEncoding.EncodeToString([]byte("MARKER"))) {
			t.Errorf("%s answers with a key: %s", got.line, got.body)
		}
		return got
	}
	const head, apply = "apiVersion: v1\nkind: Secret\n", "/hubward-sops?fieldManager=person"
	first := head + "metadata: {name: hubward-sops, annotations: {copy: MARKER}}\nstringData: {old.agekey: MARKER}"
	wait.For(t, "the Secret to be created", func() error { return equal(write("POST", "", "yaml", first).code, http.StatusCreated) })
	write("POST", "", "yaml", first).isStatus(http.StatusConflict, "already exists")
	must(t, equal(write("PATCH", apply, "apply-patch+yaml", head+"metadata: {name: hubward-sops}\ndata: {new.agekey: eA==}").code, http.StatusOK))
	write("PATCH", apply, "apply-patch+yaml", head+"metadata: {name: hubward-sops}\ndata: {old.agekey: eA==}").isStatus(http.StatusConflict, "left out")
	write("PATCH", apply, "apply-patch+yaml", head+"metadata: {name: hubward-sops, labels: {a: '!'}}").isStatus(http.StatusUnprocessableEntity, "left out")
	stored, err := testcluster.Client(t).CoreV1().Secrets(own).Get(t.Context(), "hubward-sops", metav1.GetOptions{})
	if must(t, err); string(stored.Data["old.agekey"]) != "MARKER" || string(stored.Data["new.agekey"]) != "x" {
		t.Errorf("the Secret has %q", stored.Data)
	}

	for _, refused := range [][4]string{
		{"GET", "/hubward-sops"}, {"GET", "?fieldSelector=metadata.name%3Dhubward-sops&watch=1"}, {"DELETE", ""}, {"DELETE", "/hubward-agent-identity"},
		{"PUT", "/hubward-sops", "yaml", first},
		{"PATCH", "/hubward-sops", "json-patch+json", `[{"op": "copy", "from": "/data/old.agekey", "path": "/type"}]`},
		{"PATCH", "/hubward-sops", "merge-patch+json", `{"type": 1}`},
		{"POST", "", "yaml", head + "metadata: {name: hubward-agent-identity}"},
		{"POST", "", "yaml", head + "metadata: {generateName: hubward-sops-}"},
		{"POST", "", "yaml", head + "metadata: {name: hubward-sops-a}\ntype: kubernetes.io/service-account-token"},
		{"POST", "", "yaml", head + "metadata: {name: hubward-sops-a, labels: {hubward.io/store: hubward-agent-state}}"},
	} {
		write(refused[0], refused[1], refused[2], refused[3]).isStatus(http.StatusForbidden, "agent's own")
	}
	must(t, equal(write("DELETE", "/hubward-sops", "json", "").code, http.StatusOK))
	write("DELETE", "/hubward-sops", "json", "").isStatus(http.StatusNotFound, "not found")
}

func TestAnAgentCanBarTheProxyFromSecrets(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	east := echoing(t, "east")
	east.BarSecrets = true
	r.startAgent("east", east)
	const shop = "/api/v1/namespaces/shop"
	for _, line := range []string{
		"GET " + shop + "/secrets/db", "GET " + shop + "/secrets", "GET /api/v1/secrets", "GET /api/v1/secrets?watch=1", "GET /api/v1/watch/secrets",
		"GET /api/v1/watch/namespaces/shop/secrets/db", "GET /api/v1/namespaces%2Fshop/%73ecrets/db/", "HEAD " + shop + "/secrets/db",
		"PATCH " + shop + "/secrets/db", "DELETE " + shop + "/secrets", "DELETE /api/v1/namespaces/" + agentNamespace + "/secrets/hubward-sops",
		"GET " + shop + "/pods/db/exec", "POST " + shop + "/pods/db/exec", "POST " + shop + "/pods/db/attach", "PATCH " + shop + "/pods/db/ephemeralcontainers",
		"POST /api/v1/nodes/one/proxy/run/shop/db/db", "GET /api/v1/proxy/nodes/one/pods",
	} {
		if got := r.call(line, "Accept: application/json;as=Table;v=v1;g=meta.k8s.io"); got.code != http.StatusForbidden {
			t.Errorf("%s: got %d %s", line, got.code, got.body)
		}
	}
	r.call("GET "+shop+"/secrets").isStatus(http.StatusForbidden, "--proxy-secrets=false")
	for _, path := range []string{shop + "/pods/db/log", shop + "/configmaps/secrets", "/apis/vault.example.test/v1/secrets", "/api/v1/nodes/one"} {
		r.call("GET "+path).is(http.StatusOK, "east "+path)
	}
}
