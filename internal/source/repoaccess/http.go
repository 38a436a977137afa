package repoaccess

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"time"
)

const mostRedirects = 10

// Transport makes HTTP requests on behalf of one location. Only that scheme, host and port see the credential.
type Transport struct {
	origin        Location
	reach         reach
	authorization string
	plainHTTP     bool
	own, foreign  *http.Transport
}

// NewHTTPTransport returns a transport that honours HTTPS_PROXY and trusts the PEM certificates in ca, if it
// is not empty, besides the system's. It is false if ca holds none.
func NewHTTPTransport(ca string) (transport *http.Transport, valid bool) {
	transport = &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: 10 * time.Second, ControlContext: checkDial}).DialContext,
		TLSClientConfig:     &tls.Config{MinVersion: tls.VersionTLS12},
		TLSHandshakeTimeout: 10 * time.Second,
		IdleConnTimeout:     90 * time.Second, // It outlasts the usual wait between two polls.
	}
	if ca == "" {
		return transport, true
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	transport.TLSClientConfig.RootCAs = roots
	return transport, roots.AppendCertsFromPEM([]byte(ca))
}

// NewTransport returns a transport that sends the credential's password or token by itself.
func NewTransport(location Location, credential Credential) (*Transport, error) {
	foreign, valid := NewHTTPTransport(credential.CA)
	if !valid {
		return nil, fmt.Errorf("ca.crt in Secret %s holds no PEM certificate", credential.Secret)
	}
	transport := &Transport{origin: location, foreign: foreign, plainHTTP: credential.PlainHTTP}
	transport.ConfineTo(location)
	transport.own = transport.foreign.Clone()
	if credential.ClientCert != "" || credential.ClientKey != "" {
		pair, err := tls.X509KeyPair([]byte(credential.ClientCert), []byte(credential.ClientKey))
		if err != nil {
			return nil, fmt.Errorf("tlsClientCertData and tlsClientCertKey in Secret %s are not a PEM certificate and its key", credential.Secret)
		}
		transport.own.TLSClientConfig.Certificates = []tls.Certificate{pair}
	}
	if credential.BearerToken != "" {
		transport.authorization = "Bearer " + credential.BearerToken
	} else if basic := credential.basic(); basic != "" {
		transport.authorization = "Basic " + base64.StdEncoding.EncodeToString([]byte(basic))
	}
	return transport, nil
}

// ConfineTo names the server that a document chose, if the transport's own location is only where that one has led.
// No other host is reached at a link-local address or a cloud's metadata service, nor on loopback unless that one is too.
func (t *Transport) ConfineTo(named Location) { t.reach = reach{named: named.URL().Hostname()} }

// owns reports whether a URL has the scheme, host and port that the credential is for.
func (t *Transport) owns(target *url.URL) bool {
	at := locate(target)
	return at.Scheme == t.origin.Scheme && at.Host == t.origin.Host
}

// RoundTrip implements http.RoundTripper.
func (t *Transport) RoundTrip(request *http.Request) (*http.Response, error) {
	next := t.foreign
	if t.owns(request.URL) {
		if next = t.own; t.authorization != "" {
			request = request.Clone(request.Context())
			request.Header.Set("Authorization", t.authorization)
		}
	}
	// The header may also come from the URL that an index or a redirect gives.
	if request.Header.Get("Authorization") != "" && !t.plainHTTP && InClear(request.URL) {
		return nil, fmt.Errorf(`credentials are not sent to %s over plain HTTP: use https, or set %s: "true" in the repository Secret for this URL`,
			request.URL.Host, PlainHTTPKey)
	}
	request, err := t.reach.confine(request, next)
	if err != nil {
		return nil, err
	}
	return next.RoundTrip(request)
}

// InClear reports whether a request to a URL would leave this machine without TLS.
func InClear(target *url.URL) bool { return target.Scheme != HTTPS && !IsLoopback(target.Hostname()) }

// IsLoopback reports whether a host is this machine. No proxy is used for such a host.
func IsLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && address.IsLoopback()
}

// Close drops the connections that are kept for further requests.
func (t *Transport) Close() {
	t.own.CloseIdleConnections()
	t.foreign.CloseIdleConnections()
}

// Redirects says whether a redirect from HTTPS to plain HTTP is followed.
type Redirects bool

// Content that is checked against a known digest MayLeaveTLS.
const (
	StayOnTLS   Redirects = false
	MayLeaveTLS Redirects = true
)

// Do makes a request, following redirects except from HTTPS to HTTP.
func (t *Transport) Do(request *http.Request) (*http.Response, error) {
	return Follow(t, request, StayOnTLS)
}

// Follow makes a request and follows its redirects, leaving it to the transport to add credentials to each. Its errors
// quote no URL, as one that was redirected to may be signed.
func Follow(transport http.RoundTripper, request *http.Request, redirects Redirects) (*http.Response, error) {
	client := http.Client{Transport: transport, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		// The Referer would show the next host the query, and net/http lets Authorization follow to another port.
		next.Header.Del("Referer")
		next.Header.Del("Authorization")
		if redirects == StayOnTLS && via[len(via)-1].URL.Scheme == HTTPS && next.URL.Scheme != HTTPS {
			return errors.New("the server redirects from HTTPS to plain HTTP")
		}
		if len(via) >= mostRedirects {
			return errors.New("the server redirects in a loop")
		}
		return nil
	}}
	response, err := client.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err
	}
	return response, err
}

// StatusError describes an unwanted HTTP status. It leaves out the body, which may echo the request.
func StatusError(status int, credential Credential) error {
	text := fmt.Sprintf("the server answered %d %s", status, http.StatusText(status))
	// Hosts answer 404 for a private repository, too.
	if status == http.StatusUnauthorized || status == http.StatusForbidden || status == http.StatusNotFound {
		text += " (" + credential.Origin() + ")"
	}
	return errors.New(text)
}
