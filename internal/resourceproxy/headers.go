package resourceproxy

import (
	"net/http"
	"slices"
	"strings"

	"github.com/hubward/hubward/internal/kube/apistatus"
)

const (
	webSocketProtocolHeader = "Sec-Websocket-Protocol"
	// webSocketTokenPrefix marks a token sent as a subprotocol, by a browser that cannot set headers.
	webSocketTokenPrefix = "base64url.bearer.authorization.k8s.io."
)

// identityHeaders are the beginnings of every header that could tell a cluster who is calling.
var identityHeaders = []string{"Authorization", "Cookie", "Hubward-", "Impersonate-", "X-Remote-", "X-Real-Ip"}

// originHeaders are the beginnings of the headers by which an answer acts on the whole origin in a browser.
var originHeaders = []string{
	"Access-Control-", "Alt-Svc", "Clear-Site-Data", "Content-Security-Policy", "Link", "Nel", "Refresh",
	"Report-To", "Reporting-Endpoints", "Service-Worker-Allowed", "Set-Cookie", "Strict-Transport-Security",
}

func deleteHeaders(header http.Header, prefixes []string) {
	for name := range header {
		if slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
			delete(header, name)
		}
	}
}

// removeIdentity strips a request of its credentials and of every claim about its sender.
func removeIdentity(header http.Header) {
	deleteHeaders(header, identityHeaders)

	offers := header[webSocketProtocolHeader]
	delete(header, webSocketProtocolHeader)
	for _, offer := range offers {
		protocols := slices.DeleteFunc(strings.Split(offer, ","), func(protocol string) bool {
			return strings.HasPrefix(strings.TrimSpace(protocol), webSocketTokenPrefix)
		})
		if len(protocols) > 0 {
			header.Add(webSocketProtocolHeader, strings.Join(protocols, ","))
		}
	}
}

// makeInert keeps a cluster's answer from acting as a page of the principal, which also serves the web page
// and holds its session cookie.
func makeInert(header http.Header) {
	deleteHeaders(header, originHeaders)
	header.Set("Content-Security-Policy", "sandbox; default-src 'none'; frame-ancestors 'none'")
	header.Set("X-Content-Type-Options", "nosniff")
}

// refuseCodeFetch stops a browser from loading an answer as a script, worker or style, which the answer's own
// policy would not govern.
func refuseCodeFetch(header http.Header) error {
	switch destination := header.Get("Sec-Fetch-Dest"); destination {
	case "", "empty", "document", "websocket":
		return nil
	default:
		return apistatus.Errorf(http.StatusForbidden, "a cluster's answer cannot be loaded into a page as %q", destination)
	}
}
