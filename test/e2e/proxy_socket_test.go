package e2e

import (
	"encoding/base64"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"testing"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/hubward/hubward/internal/testkit/wait"
)

func TestATokenAsASubprotocolIsTakenAsTheAPIServerTakesItOnEveryReplica(t *testing.T) {
	t.Parallel()
	f := newFleet(t, setup{Clusters: []string{"east"}, Replicas: 2})
	must(t, f.agent("east").Cluster.EnsureNamespace(f.ctx(), f.ns))
	f.direct("east", "create", "serviceaccount", "dashboard").ok()
	f.direct("east", "create", "rolebinding", "dashboard", "--clusterrole=cluster-admin", "--serviceaccount="+f.ns+":dashboard").ok()
	load := func(kubeconfig string) *rest.Config {
		config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
		must(t, err)
		return config
	}
	direct := load(f.agent("east").Cluster.Kubeconfig)
	direct.BearerToken = strings.TrimSpace(f.direct("east", "create", "token", "dashboard").ok())
	wait.For(t, "RBAC to let the dashboard in", func() error { return contains(f.socketAnswers(direct)["beside a protocol"], "101") })
	want := f.socketAnswers(direct)
	must(t, contains(want["beside a protocol"], "101 [base64.binary.k8s.io]"))

	// The agent is connected to one of them, and the other asks that one for a tunnel.
	for _, replica := range f.Principals {
		f.waitSeenWhole(replica)
		wait.For(t, "the same answers from "+replica.Name, func() error {
			if got := f.socketAnswers(load(f.kubeconfigFor(replica))); !maps.Equal(got, want) {
				return fmt.Errorf("got %q, want %q", got, want)
			}
			return nil
		})
	}
}

// socketAnswers opens a watch in several ways, and returns the status and the protocol of each answer.
func (f *fleet) socketAnswers(config *rest.Config) map[string]string {
	const prefix, protocol, offers = "base64url.bearer.authorization.k8s.io.", "base64.binary.k8s.io", "Sec-Websocket-Protocol"
	token := prefix + base64.RawURLEncoding.EncodeToString([]byte(config.BearerToken))
	anonymous := rest.AnonymousClientConfig(config)
	anonymous.NextProtos = []string{"http/1.1"}
	transport, err := rest.TransportFor(anonymous)
	must(f.t, err)

	answers := map[string]string{}
	for name, header := range map[string]http.Header{
		"beside a protocol":    {offers: {protocol + ", " + token}},
		"first":                {offers: {token + ", " + protocol}},
		"alone":                {offers: {token}},
		"twice":                {offers: {token + "," + token + "," + protocol}},
		"padded":               {offers: {token + "=," + protocol}},
		"wrong":                {offers: {prefix + "d3Jvbmc," + protocol}},
		"after a wrong header": {offers: {token + "," + protocol}, "Authorization": {"Bearer wrong"}},
	} {
		request, err := http.NewRequestWithContext(f.ctx(), http.MethodGet, config.Host+"/api/v1/namespaces/"+f.ns+"/configmaps?watch=1", nil)
		must(f.t, err)
		request.Header = http.Header{
			"Connection": {"Upgrade"}, "Upgrade": {"websocket"}, "Origin": {"https://dashboard.example.test"},
			"Sec-Websocket-Version": {"13"}, "Sec-Websocket-Key": {"AAAAAAAAAAAAAAAAAAAAAA=="},
		}
		maps.Copy(request.Header, header)
		response, err := transport.RoundTrip(request)
		must(f.t, err)
		answers[name] = fmt.Sprint(response.StatusCode, " ", response.Header[offers])
		must(f.t, response.Body.Close())
	}
	return answers
}
