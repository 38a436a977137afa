package webfile

import (
	"net/http"
	"net/url"
	"time"

	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/internal/source/repoaccess"
)

// route makes the requests for one file: the first, and those that redirects lead to.
type route struct {
	keyring    repoaccess.Keyring
	first      repoaccess.Location
	credential repoaccess.Credential
	// origin bounds where any of them may go.
	origin repoaccess.Location
	seen   sighting
}

// RoundTrip sends the first URL's credential only to URLs that its Secret is for. It never sends another, or a
// public server could redirect to a private file that the app is not allowed.
func (r *route) RoundTrip(request *http.Request) (*http.Response, error) {
	location, err := Locate(request.URL.String())
	if err != nil {
		return nil, err
	}
	credential := r.credential
	if location.Scheme != r.first.Scheme || location.Host != r.first.Host || r.keyring.For(location.In(r.first.Project())).Secret != credential.Secret {
		credential = r.keyring.For(location.In(source.Nobody)).ForCharts().Via(r.credential)
	}
	transport, err := repoaccess.NewTransport(location, credential)
	if err != nil {
		return nil, err
	}
	transport.ConfineTo(r.origin)
	request = request.Clone(request.Context())
	request.Close = true
	switch {
	case !r.seen.isOf(request.URL):
	case r.seen.etag != "":
		request.Header.Set("If-None-Match", r.seen.etag)
	case r.seen.modified != "":
		request.Header.Set("If-Modified-Since", r.seen.modified)
	}
	return transport.RoundTrip(request)
}

// sighting is what a URL last led to.
type sighting struct {
	digest string
	// final is where the redirects ended. What a server says of one file means nothing for the next that "latest" leads to.
	final          string
	etag, modified string
}

// withoutSignature leaves out the query, which a release's storage makes anew for each request.
func withoutSignature(target *url.URL) string { return target.Host + target.EscapedPath() }

func (s sighting) isOf(target *url.URL) bool { return s.final == withoutSignature(target) }

func sightingOf(response *http.Response, digest string) sighting {
	seen := sighting{digest: digest, final: withoutSignature(response.Request.URL), etag: response.Header.Get("ETag")}
	// A date counts whole seconds, so a file that has just changed may change again under the same one.
	modified, err := http.ParseTime(response.Header.Get("Last-Modified"))
	if now, _ := http.ParseTime(response.Header.Get("Date")); err == nil && now.Sub(modified) > time.Second && response.Request.Response == nil {
		seen.modified = response.Header.Get("Last-Modified")
	}
	return seen
}
