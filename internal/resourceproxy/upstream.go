package resourceproxy

import (
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"k8s.io/client-go/rest"
)

const upstreamDialTime = 10 * time.Second

// upstream is the way to the agent's API server, with the agent's credentials.
type upstream struct {
	url *url.URL
	// plain speaks HTTP/1.1, which upgrades need, and which costs the least for each request and byte.
	plain http.RoundTripper
	// shared speaks HTTP/2, so that a thousand watches do not take a thousand connections.
	shared http.RoundTripper
}

func newUpstream(cluster *rest.Config) (*upstream, error) {
	address, _, err := rest.DefaultServerUrlFor(cluster)
	if err != nil {
		return nil, err
	}
	plain, err := newTransport(cluster, "http/1.1")
	if err != nil {
		return nil, err
	}
	shared, err := newTransport(cluster, "h2", "http/1.1")
	if err != nil {
		return nil, err
	}
	return &upstream{url: address, plain: plain, shared: shared}, nil
}

func newTransport(cluster *rest.Config, protocols ...string) (http.RoundTripper, error) {
	config := rest.CopyConfig(cluster)
	config.NextProtos = protocols
	config.DisableCompression = true // The caller's Accept-Encoding decides.
	config.Impersonate = rest.ImpersonationConfig{}
	config.UserAgent = ""
	if config.Dial == nil {
		// A dialer of its own also keeps client-go from sharing connections with the agent's own work.
		config.Dial = (&net.Dialer{Timeout: upstreamDialTime, KeepAlive: 15 * time.Second}).DialContext
	}
	return rest.TransportFor(config)
}

func (u *upstream) transportFor(request apiRequest) http.RoundTripper {
	if request.mostlyIdle() {
		return u.shared
	}
	return u.plain
}

// resolve puts target below the API server's URL, which may have a path of its own.
func (u *upstream) resolve(target *url.URL) *url.URL {
	return &url.URL{
		Scheme:   u.url.Scheme,
		Host:     u.url.Host,
		Path:     strings.TrimSuffix(u.url.Path, "/") + target.Path,
		RawPath:  strings.TrimSuffix(u.url.EscapedPath(), "/") + target.EscapedPath(),
		RawQuery: target.RawQuery,
	}
}

// relativize turns a redirect to the API server's own address, which callers cannot reach, into a path.
func (u *upstream) relativize(header http.Header) {
	location, err := url.Parse(header.Get("Location"))
	if err != nil || location.Host != u.url.Host {
		return
	}
	header.Set("Location", location.RequestURI())
}
