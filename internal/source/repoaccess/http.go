package repoaccess

import (
	"cmp"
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
	credential    Credential
	own, foreign  *http.Transport
}

// NewHTTPTransport returns a transport that honours HTTPS_PROXY and trusts the PEM certificates in ca, if it
// is not empty, besides the system's. It is false if ca holds none.
func NewHTTPTransport(ca string) (transport *http.Transport, valid bool) {
	transport = &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: dialTime, ControlContext: checkDial}).DialContext,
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
	if err := cmp.Or(credential.Err(), checkAuthority(location.URL().Hostname(), credential.hostCA)); err != nil {
		return nil, err
	}
	foreign, valid := NewHTTPTransport(credential.CA)
	if !valid {
		return nil, fmt.Errorf("ca.crt in %s holds no PEM certificate", credential.holder())
	} else if credential.hostCA != "" {
		foreign, _ = NewHTTPTransport(credential.CA + "\n" + credential.hostCA)
	}
	foreign.Proxy, foreign.TLSClientConfig.InsecureSkipVerify = credential.proxyFor, credential.TrustsAnyServer()
	transport := &Transport{origin: location, foreign: foreign, credential: credential}
	transport.ConfineTo(location)
	transport.own = transport.foreign.Clone()
	if credential.ClientCert != "" || credential.ClientKey != "" {
		pair, err := tls.X509KeyPair([]byte(credential.ClientCert), []byte(credential.ClientKey))
		if err != nil {
			return nil, fmt.Errorf("tlsClientCertData and tlsClientCertKey in %s are not a PEM certificate and its key", credential.holder())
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
	switch identity := t.credential.Identity; {
	case !t.owns(request.URL):
		return t.send(t.foreign, request, "")
	case identity.IsZero():
		return t.send(t.own, request, t.authorization)
	}
	token, err := t.credential.Token(request.Context(), t.origin)
	if err != nil {
		return nil, err
	}
	response, err := t.send(t.own, request, token.Authorization())
	if err == nil && response.StatusCode == http.StatusUnauthorized {
		t.credential.Identity.Refused(ownerOf(t.origin), token)
	}
	return response, err
}

func (t *Transport) send(next *http.Transport, request *http.Request, authorization string) (*http.Response, error) {
	if authorization != "" {
		request = request.Clone(request.Context())
		request.Header.Set("Authorization", authorization)
	}
	// The header may also come from the URL that an index or a redirect gives.
	if request.Header.Get("Authorization") != "" && t.exposes(request) {
		return nil, plainHTTPError(request.URL)
	}
	request, err := t.reach.confine(request, next)
	if err != nil {
		return nil, err
	}
	response, err := next.RoundTrip(request)
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted && t.credential.passedOver != "" {
		err = fmt.Errorf("%w (%s)", err, t.credential.passedOver)
	}
	return response, err
}

// exposes reports whether a request would leave this machine without TLS, and without the Secret's leave.
func (t *Transport) exposes(request *http.Request) bool {
	if t.credential.PlainHTTP || request.URL.Scheme == HTTPS {
		return false
	}
	proxy, _ := t.credential.proxyFor(request)
	return InClear(request.URL) || proxy != nil && !IsLoopback(proxy.Hostname())
}

// InClear reports whether a request to a URL would leave this machine without TLS.
func InClear(target *url.URL) bool { return target.Scheme != HTTPS && !IsLoopback(target.Hostname()) }

// IsLoopback reports whether a host is this machine. The environment's proxy is not used for such a host.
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
