package resourceproxy

import (
	"cmp"
	"context"
	"encoding/hex"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/sirupsen/logrus"

	"github.com/hubward/hubward/internal/identity/auth"
	"github.com/hubward/hubward/internal/kube/apistatus"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/pkg/api/agentv1"
)

const (
	idleTunnelsPerCluster = 32
	idleTunnels           = 1024
	idleTunnelTime        = time.Minute
)

// The Host header tells the agent what a request in a tunnel is for. The Front always sets it, so no
// caller's request can pass for one of the principal's own.
const (
	hostKubernetes = "kubernetes"
	hostAgent      = "agent"
)

// FrontConfig configures a Front.
type FrontConfig struct {
	// Dial opens a tunnel to a cluster's agent, and fails with the errors of package tunnel.
	Dial func(ctx context.Context, cluster string) (net.Conn, error)
	// Known reports whether the hub has a cluster of that name, connected or not.
	Known func(cluster string) bool
	// Authenticate and Authorize fail with Kubernetes status errors, which become the answer.
	Authenticate func(*http.Request) (auth.Person, error)
	Authorize    func(ctx context.Context, person auth.Person, verb, cluster string) error
	// OnWrite, if set, is told of each write that a cluster has taken. It must not block.
	OnWrite func(Write)
	// AnswerTimeout is how long a cluster has to start an answer. Zero means limit.ProxyAnswerTime.
	AnswerTimeout time.Duration
	Log           logrus.FieldLogger
	Metrics       prometheus.Registerer
}

// Front is the principal's end of the proxy. It serves /clusters/NAME/…, and takes any other path to the
// cluster that the caller's token names.
type Front struct {
	config  FrontConfig
	tunnels *http.Transport
	auditor auditor
}

// NewFront returns a Front with no tunnels yet.
func NewFront(config FrontConfig) *Front {
	return &Front{
		config:  config,
		auditor: newAuditor(config.Log, config.Metrics),
		// The transport pools by host, so by cluster, and drops an idle tunnel as soon as it ends.
		tunnels: &http.Transport{
			DialContext: func(ctx context.Context, _, address string) (net.Conn, error) {
				host, _, _ := strings.Cut(address, ":")
				cluster, err := hex.DecodeString(host)
				if err != nil {
					return nil, err
				}
				return config.Dial(ctx, string(cluster))
			},
			DisableCompression:     true,
			MaxIdleConns:           idleTunnels,
			MaxIdleConnsPerHost:    idleTunnelsPerCluster,
			IdleConnTimeout:        idleTunnelTime,
			MaxResponseHeaderBytes: http.DefaultMaxHeaderBytes,
			ResponseHeaderTimeout:  cmp.Or(config.AnswerTimeout, limit.ProxyAnswerTime),
		},
	}
}

// tunnelURL addresses target to a cluster, in a form that the transport cannot normalise into another's.
func tunnelURL(cluster string, target url.URL) *url.URL {
	target.Scheme, target.Host = "http", hex.EncodeToString([]byte(cluster))
	return &target
}

// call is what the Front has learned about one request so far.
type call struct {
	started time.Time
	person  auth.Person
	actAs   *agentv1.ProxyUser
	cluster string
	target  *url.URL
	request apiRequest
	auditID string
	failure string
	options *deleteOptions
}

func (f *Front) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	f.auditor.open.Inc()
	defer f.auditor.open.Dec()
	current := &call{started: time.Now()}
	writer := &responseWriter{ResponseWriter: w, onAnswer: func(code int) {
		f.auditor.record(current, r, code)
		if write, wrote := current.write(code); wrote && f.config.OnWrite != nil {
			f.config.OnWrite(write)
		}
	}}

	caller, err := f.admit(current, r)
	if err != nil {
		current.fail(writer, err)
		return
	}
	current.options = watchOptions(r, current.request)
	relay{
		request:   current.request,
		transport: f.tunnels,
		rewrite: func(out *http.Request) {
			out.URL, out.Host = tunnelURL(current.cluster, *current.target), hostKubernetes
			if address, _, err := net.SplitHostPort(r.RemoteAddr); err == nil {
				out.Header.Set("X-Forwarded-For", address)
			}
			out.Header.Set(callerHeader, caller)
		},
		inspect: func(response *http.Response) error {
			current.auditID = response.Header.Get("Audit-Id")
			makeInert(response.Header)
			return confineRedirect(response, current.cluster, current.target)
		},
		fail: func(err error) { current.fail(writer, unreachable(r.Context(), current.cluster, err)) },
	}.serve(writer, r)
}

// admit fills in the call, and returns its encoded caller if the request may go to its cluster.
func (f *Front) admit(c *call, r *http.Request) (caller string, err error) {
	if c.person, err = f.authenticate(r); err != nil {
		return "", err
	}
	if c.cluster, c.target, err = route(r.URL, c.person.Cluster); err != nil {
		return "", err
	}
	if c.request, err = parseRequest(r, c.target); err != nil {
		return "", err
	}
	if c.actAs, err = requestedUser(r.Header); err != nil {
		return "", err
	}
	if err := refuseCodeFetch(r.Header); err != nil {
		return "", err
	}
	verb := c.request.hubVerb()
	if verb == "" {
		return "", apistatus.Errorf(http.StatusMethodNotAllowed, "the proxy does not forward the method %s", r.Method)
	}
	// Permission comes before existence, so that a refusal does not tell which clusters there are.
	if err := f.config.Authorize(r.Context(), c.person, verb, c.cluster); err != nil {
		return "", err
	}
	if !f.config.Known(c.cluster) {
		return "", unknownCluster(c.cluster)
	}
	return encodeCaller(&agentv1.ProxyCaller{
		Person: &agentv1.ProxyUser{Name: c.person.Name, Groups: c.person.Groups},
		ActAs:  c.actAs,
	})
}

func (c *call) fail(w *responseWriter, err error) {
	c.failure = apistatus.Of(err).Message
	if c.target != nil {
		warnOfFailedDiscovery(w.Header(), c.target.Path, c.failure)
	}
	apistatus.Write(w, err)
}
