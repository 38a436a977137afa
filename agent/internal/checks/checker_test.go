package checks

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/internal/kube/serviceport"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/resourceproxy"
	"github.com/hubward/hubward/internal/testkit/loopback"
	"github.com/hubward/hubward/internal/testkit/promtest"
	"github.com/hubward/hubward/internal/testkit/testcluster"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func TestMain(m *testing.M) { testcluster.Main(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// askerOf returns a way to ask a port on loopback through a Service, which gives "LOWEST HIGHEST PROBLEM".
func askerOf(t *testing.T, port int, allowed bool) func(query string) string {
	t.Helper()
	kube, namespace := testcluster.Client(t), testcluster.Namespace(t)
	_, err := kube.CoreV1().Services(namespace).Create(t.Context(), &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Name: "prometheus"}, Spec: corev1.ServiceSpec{Type: corev1.ServiceTypeExternalName, ExternalName: loopback.Host},
	}, metav1.CreateOptions{})
	must(t, err)
	service, services := fmt.Sprintf("%s/prometheus:%d", namespace, port), []string{namespace + "/prometheus:1"}
	if allowed {
		services = append(services, service)
	}
	checker, err := New(kube, services)
	must(t, err)
	return func(query string) string {
		reply, err := checker.Answer(t.Context(), resourceproxy.ChecksQuery{Queries: []v1alpha1.PrometheusQuery{{Service: service, Query: query}}})
		must(t, err)
		answer := reply.Answers[0]
		return strings.TrimSpace(answer.Lowest + " " + answer.Highest + " " + answer.Problem)
	}
}

func TestARealPrometheusGivesNumbersAndNoLabel(t *testing.T) {
	t.Parallel()
	prometheus := promtest.New(t)
	ask := askerOf(t, prometheus.Port, true)
	const two = `(label_replace(vector(0.5), "pod", "MARKER-a", "", "") or label_replace(vector(3), "pod", "MARKER-b", "", ""))`
	for query, want := range map[string]string{
		two:                         "0.5 3",
		"1 + 1 # a comment &x=%41":  "2 2",
		"vector(1) / 0":             "+Inf +Inf",
		"nothing":                   "the query gives no data",
		"0 / 0":                     "the query gives NaN, or no number, for 1 of its 1 series",
		"ln(" + two + " - 2)":       "0 0 the query gives NaN, or no number, for 1 of its 2 series",
		"vector(1)[1m:]":            "the query gives a range of values",
		`"MARKER"`:                  "the query gives neither",
		"sum(":                      "the query is refused: ",
		"vector(1) * on () " + two:  "the query failed as it ran",
		strings.Repeat("1+", 3_000): "the query is over the limit",
	} {
		if got := ask(query); !strings.HasPrefix(got, want) || strings.Contains(got, "MARKER") {
			t.Errorf("%.60s gives %q, want %q", query, got, want)
		}
	}
	if prometheus.Stop(); !strings.Contains(ask("1"), "cannot be reached") {
		t.Errorf("with Prometheus down it gives %q", ask("1"))
	}
}

func TestWhatIsNotAWholeAnswerGivesNoNumberAndNoText(t *testing.T) {
	t.Parallel()
	const scalar = `"status": "success", "data": {"resultType": "scalar", "result": [1, "0"]}}`
	bodies := map[string]string{
		"page": "<html>MARKER</html>", "warned": `{"warnings": ["MARKER is down"], ` + scalar, "partial": `{"isPartial": true, ` + scalar,
		"informed": `{"warnings": ["PromQL info: MARKER"], ` + scalar, "large": strings.Repeat(" ", limit.CheckAnswerBytes) + "{" + scalar,
		"histogram": `{"status": "success", "data": {"resultType": "vector", "result": [{"histogram": [1, {}]}]}}`,
	}
	var requests atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if requests.Add(1); r.PostFormValue("query") == "moved" {
			http.Redirect(w, r, "/MARKER", http.StatusTemporaryRedirect)
		}
		_, _ = io.WriteString(w, bodies[r.PostFormValue("query")])
	}))
	defer server.Close()
	port := server.Listener.Addr().(*net.TCPAddr).Port
	if got := askerOf(t, port, false)("informed"); !strings.Contains(got, "is not among the agent's --check-services") || requests.Load() > 0 {
		t.Errorf("a port that is not allowed gives %q", got)
	}
	ask, wants := askerOf(t, port, true), map[string]string{
		"page": "the answer is not one of", "warned": "the answer came with warnings", "partial": "the answer came with warnings", "informed": "0 0",
		"large": "the answer is over the limit", "histogram": "the query gives NaN, or no number", "moved": "the service answered 307",
	}
	for query, want := range wants {
		if got := ask(query); !strings.HasPrefix(got, want) || strings.Contains(got, "MARKER") {
			t.Errorf("%s gives %q, want %q", query, got, want)
		}
	}
	if requests.Load() != int64(len(wants)) {
		t.Errorf("%d queries made %d requests", len(wants), requests.Load())
	}
}

// Nothing is dialled here, and the addresses are those kept for documentation.
//
//nolint:staticcheck // People still write Endpoints.
func TestAServicesReadyEndpointsAreFound(t *testing.T) {
	t.Parallel()
	kube, namespace, about := testcluster.Client(t), testcluster.Namespace(t), metav1.ObjectMeta{Name: "prometheus"}
	expect := func(port int32, want string) {
		t.Helper()
		addresses, err := addressesOf(t.Context(), kube, serviceport.Name{Namespace: namespace, Service: about.Name, Port: port})
		if got := fmt.Sprint(addresses, err); !strings.Contains(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	expect(9090, "not found")
	_, err := kube.CoreV1().Services(namespace).Create(t.Context(), &corev1.Service{
		ObjectMeta: about, Spec: corev1.ServiceSpec{Ports: []corev1.ServicePort{{Name: "other", Port: 80}, {Name: "web", Port: 9090}}},
	}, metav1.CreateOptions{})
	must(t, err)
	expect(9091, "has no TCP port 9091")
	expect(9090, "has no ready endpoint")

	_, err = kube.CoreV1().Endpoints(namespace).Create(t.Context(), &corev1.Endpoints{ObjectMeta: about, Subsets: []corev1.EndpointSubset{{
		Addresses: []corev1.EndpointAddress{{IP: "192.0.2.1"}}, NotReadyAddresses: []corev1.EndpointAddress{{IP: "192.0.2.2"}},
		Ports: []corev1.EndpointPort{{Name: "other", Port: 1}, {Name: "web", Port: 2}},
	}}}, metav1.CreateOptions{})
	must(t, err)
	expect(9090, "[192.0.2.1:2]")

	about.Labels = map[string]string{discoveryv1.LabelServiceName: about.Name}
	_, err = kube.DiscoveryV1().EndpointSlices(namespace).Create(t.Context(), &discoveryv1.EndpointSlice{
		ObjectMeta: about, AddressType: discoveryv1.AddressTypeIPv4,
		Ports:     []discoveryv1.EndpointPort{{Name: new("other"), Port: new(int32(3))}, {Name: new("web"), Port: new(int32(4))}},
		Endpoints: []discoveryv1.Endpoint{{Addresses: []string{"192.0.2.3"}, Conditions: discoveryv1.EndpointConditions{Ready: new(false)}}, {Addresses: []string{"192.0.2.4"}}},
	}, metav1.CreateOptions{})
	must(t, err)
	expect(9090, "[192.0.2.4:4]")
}
