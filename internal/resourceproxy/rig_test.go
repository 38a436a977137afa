package resourceproxy

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"encoding/pem"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	logtest "github.com/sirupsen/logrus/hooks/test"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/hubward/hubward/internal/identity/auth"
	"github.com/hubward/hubward/internal/kube/apistatus"
	"github.com/hubward/hubward/internal/testkit/testcluster"
	"github.com/hubward/hubward/internal/testkit/wait"
	"github.com/hubward/hubward/internal/transport/tunnel"
)

func TestMain(m *testing.M) { testcluster.Main(m) }

const agentNamespace = "hubward"

// people are the rig's users, by token.
var people = map[string]auth.Person{
	"oncall-token":   {Name: "oncall", Groups: []string{"sre"}, Cluster: "east"},
	"roaming-token":  {Name: "roaming"},
	"nameless-token": {Cluster: "east"},
	"system-token":   {Name: "system:kube-scheduler", Cluster: "east"},
	"masters-token":  {Name: "oncall", Groups: []string{"system:masters", "sre"}, Cluster: "east"},
	"padded-token":   {Name: "oncall", Groups: []string{" system:masters"}, Cluster: "east"},
}

// rig is a principal's proxy with real tunnels, over TLS as in production. The hub knows the clusters east,
// west and closed, and lets everyone reach any cluster but closed.
type rig struct {
	t       testing.TB
	front   *Front
	server  *httptest.Server
	tunnels *tunnel.Server
	agents  string
	audit   *logtest.Hook
	dials   atomic.Int64
	// lastVerb is the latest verb that the hub was asked to authorise.
	lastVerb atomic.Value
}

type agentStream struct{ grpc.ServerStream }

// Context takes the agent's name from the first word of its user agent.
func (s agentStream) Context() context.Context {
	ctx := s.ServerStream.Context()
	return auth.WithAgentName(ctx, strings.Fields(metadata.ValueFromIncomingContext(ctx, "user-agent")[0])[0])
}

func newRig(t testing.TB, changes ...func(*FrontConfig)) *rig {
	t.Helper()
	log, audit := logtest.NewNullLogger()
	r := &rig{t: t, audit: audit, tunnels: tunnel.NewServer(tunnel.ServerConfig{OpenTimeout: wait.Patience, Log: log})}
	config := FrontConfig{
		Dial: func(ctx context.Context, cluster string) (net.Conn, error) {
			r.dials.Add(1)
			return r.tunnels.Dial(ctx, cluster)
		},
		Known: func(cluster string) bool { return cluster == "east" || cluster == "west" || cluster == "closed" },
		Authenticate: func(request *http.Request) (auth.Person, error) {
			person, known := people[strings.TrimPrefix(request.Header.Get("Authorization"), "Bearer ")]
			if !known {
				return person, apierrors.NewUnauthorized("unknown token")
			}
			return person, nil
		},
		Authorize: func(_ context.Context, _ auth.Person, verb, cluster string) error {
			r.lastVerb.Store(verb)
			if cluster == "closed" {
				return apistatus.Errorf(http.StatusForbidden, "the hub says no")
			}
			return nil
		},
		Log: log,
	}
	for _, change := range changes {
		change(&config)
	}
	r.front = NewFront(config)
	r.server = serveTLS(t, r.front.ServeHTTP)

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	r.agents = listener.Addr().String()
	server := grpc.NewServer(append(tunnel.ServerOptions(),
		grpc.Creds(credentials.NewServerTLSFromCert(&r.server.TLS.Certificates[0])),
		grpc.StreamInterceptor(func(service any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
			return handle(service, agentStream{stream})
		}))...)
	r.tunnels.Register(server)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	return r
}

func serveTLS(t testing.TB, handler http.HandlerFunc) *httptest.Server {
	server := httptest.NewUnstartedServer(handler)
	server.EnableHTTP2 = true
	server.TLS = &tls.Config{NextProtos: []string{"h2", "http/1.1"}}
	server.Config.ErrorLog = silence
	server.StartTLS()
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return server
}

func configFor(server *httptest.Server, token string) *rest.Config {
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	return &rest.Config{Host: server.URL, BearerToken: token, QPS: -1, TLSClientConfig: rest.TLSClientConfig{CAData: authority}}
}

// mockCluster stands for an API server where a test must see, or choose, the exact bytes. It lets the agent act as any group.
func mockCluster(t testing.TB, handler http.HandlerFunc) BackConfig {
	return BackConfig{Cluster: configFor(serveTLS(t, func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/selfsubjectaccessreviews") && r.Header.Get("Impersonate-User") == "" {
			w.WriteHeader(http.StatusCreated)
			_, _ = io.WriteString(w, `{"status": {"allowed": true}}`)
			return
		}
		handler(w, r)
	}), "agent-token")}
}

func (r *rig) clientTLS() *tls.Config {
	return &tls.Config{RootCAs: r.server.Client().Transport.(*http.Transport).TLSClientConfig.RootCAs}
}

// startAgent returns once the agent is connected. Calling stop returns once it is not.
func (r *rig) startAgent(cluster string, config BackConfig) (stop func()) {
	r.t.Helper()
	config.Mode, config.Namespace = cmp.Or(config.Mode, ModeFull), cmp.Or(config.Namespace, agentNamespace)
	config.Log, _ = logtest.NewNullLogger()
	back, err := NewBack(config)
	must(r.t, err)
	conn, err := grpc.NewClient(r.agents,
		append(tunnel.DialOptions(), grpc.WithUserAgent(cluster), grpc.WithTransportCredentials(credentials.NewTLS(r.clientTLS())))...)
	must(r.t, err)

	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { _ = tunnel.Serve(ctx, conn, 0, back.Accept) })
	running.Go(func() {
		if err := back.Run(ctx); err != nil {
			r.t.Error(err)
		}
	})
	halt := func() {
		_ = conn.Close()
		cancel()
		running.Wait()
	}
	r.t.Cleanup(halt)
	r.waitConnected(cluster, true)
	return func() {
		halt()
		r.waitConnected(cluster, false)
	}
}

func (r *rig) waitConnected(cluster string, wanted bool) {
	r.t.Helper()
	wait.For(r.t, "the agent's session to change", func() error {
		conn, err := r.tunnels.Dial(r.t.Context(), cluster)
		if err == nil {
			_ = conn.Close()
		}
		return equal(errors.Is(err, tunnel.ErrOffline), !wanted)
	})
}

// request takes a line such as "GET /api", and headers such as "Accept: text/plain". It is from oncall unless they say otherwise.
func (r *rig) request(ctx context.Context, line string, headers ...string) *http.Request {
	method, path, _ := strings.Cut(line, " ")
	request, err := http.NewRequestWithContext(ctx, method, r.server.URL+path, nil)
	must(r.t, err)
	request.Header.Set("Authorization", "Bearer oncall-token")
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Set(name, value)
	}
	return request
}

// open returns an answer whose body is still to be read. It speaks HTTP/2, as kubectl does, unless the request
// has a Connection header.
func (r *rig) open(request *http.Request) *http.Response {
	r.t.Helper()
	transport := r.server.Client().Transport
	if request.Header.Get("Connection") != "" {
		transport = &http.Transport{TLSClientConfig: r.clientTLS(), IdleConnTimeout: time.Millisecond}
	}
	response, err := transport.RoundTrip(request)
	must(r.t, err)
	r.t.Cleanup(func() { _ = response.Body.Close() })
	return response
}

type answer struct {
	t      testing.TB
	line   string
	code   int
	header http.Header
	body   string
}

func (r *rig) call(line string, headers ...string) answer {
	r.t.Helper()
	return r.send(r.request(r.t.Context(), line, headers...))
}

func (r *rig) send(request *http.Request) answer {
	r.t.Helper()
	response := r.open(request)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	must(r.t, err)
	return answer{r.t, request.Method + " " + request.URL.RequestURI(), response.StatusCode, response.Header, string(body)}
}

func (a answer) is(code int, body string) {
	a.t.Helper()
	if a.code != code || a.body != body {
		a.t.Errorf("%s: got %d %q, want %d %q", a.line, a.code, a.body, code, body)
	}
}

// isStatus requires a failure that Kubernetes clients can decode.
func (a answer) isStatus(code int, phrase string) {
	a.t.Helper()
	var status metav1.Status
	if json.Unmarshal([]byte(a.body), &status) != nil || a.code != code || int(status.Code) != code || status.Kind != "Status" ||
		status.Reason == "" || a.header.Get("Content-Type") != "application/json" || !strings.Contains(status.Message, phrase) {
		a.t.Errorf("%s: got %d %s, want a Status %d with %q", a.line, a.code, a.body, code, phrase)
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// stream returns the body of an answer that is still coming.
func (r *rig) stream(line string) io.ReadCloser {
	r.t.Helper()
	response := r.open(r.request(r.t.Context(), line))
	must(r.t, equal(response.StatusCode, http.StatusOK))
	return response.Body
}
