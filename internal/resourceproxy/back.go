package resourceproxy

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strconv"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/sirupsen/logrus"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/rest"

	"github.com/hubward/hubward/internal/identity/reviews"
	"github.com/hubward/hubward/internal/kube/apistatus"
	"github.com/hubward/hubward/internal/transport"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// BackConfig configures a Back.
type BackConfig struct {
	// Cluster is the agent's own access to its API server. It must be allowed to impersonate.
	Cluster *rest.Config
	Mode    Mode
	// BarSecrets narrows any mode.
	BarSecrets bool
	// Namespace is the agent's own, whose Secrets the proxy does not serve.
	Namespace string
	// Objects answers Front.AppObjects.
	Objects func(context.Context, ObjectsQuery) (*v1alpha1.AppObjects, bool)
	// Answers are for the principal's other questions.
	Answers []Answer
	Log     logrus.FieldLogger
	Metrics prometheus.Registerer
}

// Back is the agent's end of the proxy.
type Back struct {
	config   BackConfig
	upstream *upstream
	listener *transport.Listener
	requests *prometheus.CounterVec
	// barredGroups says, by name, whether the agent may not impersonate a group.
	barredGroups *reviews.Cache[bool]
}

// NewBack returns a Back, which serves once it runs.
func NewBack(config BackConfig) (*Back, error) {
	if _, err := ParseMode(string(config.Mode)); err != nil {
		return nil, err
	}
	upstream, err := newUpstream(config.Cluster)
	if err != nil {
		return nil, fmt.Errorf("preparing the proxy's connection to the API server: %w", err)
	}
	return &Back{
		config:   config,
		upstream: upstream,
		// A no is as usual as a yes here, and is kept as long.
		barredGroups: reviews.New(func(bool) bool { return true }),
		listener:     transport.NewListener(&net.UnixAddr{Net: "tunnel", Name: "principal"}),
		requests: promauto.With(config.Metrics).NewCounterVec(prometheus.CounterOpts{
			Name: "hubward_agent_proxy_requests_total", Help: "Proxied requests that reached this agent, by the status code of the answer.",
		}, []string{"code"}),
	}, nil
}

// Accept serves a tunnel, and closes it in the end. It waits for Run to start.
func (b *Back) Accept(tunnel net.Conn) { b.listener.Offer(context.Background(), tunnel) }

// Run serves tunnels until ctx ends, which also ends the requests under way. It can be called once.
func (b *Back) Run(ctx context.Context) error {
	// There are no timeouts here: the principal decides how long a tunnel stays idle.
	server := &http.Server{ //nolint:gosec // See above.
		Handler:     http.HandlerFunc(b.serve),
		BaseContext: func(net.Listener) context.Context { return ctx },
	}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	defer utilnet.CloseIdleConnectionsFor(b.upstream.plain)
	defer utilnet.CloseIdleConnectionsFor(b.upstream.shared)

	if err := server.Serve(b.listener); ctx.Err() == nil {
		return fmt.Errorf("serving the proxy: %w", err)
	}
	return nil
}

func (b *Back) serve(w http.ResponseWriter, r *http.Request) {
	if r.Host == hostAgent {
		b.serveAgent(w, r)
		return
	}
	writer := &responseWriter{ResponseWriter: w, onAnswer: func(code int) { b.requests.WithLabelValues(strconv.Itoa(code)).Inc() }}
	if err := b.forward(writer, r); err != nil {
		warnOfFailedDiscovery(w.Header(), r.URL.Path, apistatus.Of(err).Message)
		apistatus.Write(writer, err)
	}
}

// forward relays a request to the API server, or returns the answer to give in its place.
func (b *Back) forward(w *responseWriter, r *http.Request) error {
	caller, err := decodeCaller(r.Header)
	if err != nil {
		return err
	}
	request, err := parseRequest(r, r.URL)
	if err != nil {
		return err
	}
	target := b.upstream.resolve(r.URL)
	ofKeys, err := b.admit(r, request, target)
	if err != nil {
		return err
	}
	leftOut := b.leaveOutGroups(r.Context(), caller.GetPerson())
	user, err := b.effectiveUser(r.Context(), caller)
	if err != nil {
		return err
	}

	var failed error
	relay{
		request:   request,
		transport: b.upstream.transportFor(request),
		rewrite: func(out *http.Request) {
			out.URL, out.Host = target, ""
			out.Header["X-Forwarded-For"] = r.Header["X-Forwarded-For"]
			impersonate(out.Header, user)
		},
		inspect: func(response *http.Response) error {
			if response.StatusCode == http.StatusUnauthorized && !request.reachesWorkload() {
				// Passed on, this would send the caller off to mend credentials that are fine.
				return apistatus.Errorf(http.StatusBadGateway, "the cluster's API server does not accept its agent's credentials")
			}
			b.upstream.relativize(response.Header)
			if ofKeys {
				return withoutKeys(response, request)
			}
			warnOfLeftOutGroups(response, leftOut)
			return nil
		},
		fail: func(err error) { failed = b.upstreamFailure(r.Context(), err) },
	}.serve(w, r)
	return failed
}

// admit applies the cluster owner's rules, and reports whether the request is one that writes a key Secret.
func (b *Back) admit(r *http.Request, request apiRequest, target *url.URL) (ofKeys bool, err error) {
	if err = b.config.Mode.check(request); err == nil && b.config.BarSecrets {
		err = barSecrets(request)
	}
	if err != nil {
		return false, err
	} else if writesKeys(r, request, b.config.Namespace) {
		askPlainly(r.Header)
		return true, nil
	}
	return false, guardSecrets(request, target, b.config.Namespace)
}

func (b *Back) upstreamFailure(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return apistatus.Errorf(http.StatusServiceUnavailable, "the request ended, or the cluster's agent is stopping")
	}
	b.config.Log.WithError(err).Warn("A proxied request got no answer from the API server")
	if apistatus.Is(err) {
		return err
	}
	return apistatus.Errorf(http.StatusBadGateway, "the cluster's agent cannot reach its API server: %v", err)
}
