package repoaccess

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestCredentialsTravelInClearOnlyToLoopbackOrWithLeave(t *testing.T) {
	t.Parallel()
	var authorized atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			authorized.Store(true)
		}
		if r.URL.Path == "/moved" {
			http.Redirect(w, r, "http://ci:MARKER@other.example.test/", http.StatusFound)
		}
	}))
	defer server.Close()
	const host = "http://git.example.test"
	for name, c := range map[string]struct {
		url           string
		secret        map[string]string
		sent, refused bool
	}{
		"anonymous":             {url: host},
		"a password":            {url: host, secret: map[string]string{"url": host, "password": "MARKER"}, refused: true},
		"a bearer token":        {url: host, secret: map[string]string{"url": host, "bearerToken": "MARKER"}, refused: true},
		"in the URL":            {url: "http://ci:MARKER@git.example.test", refused: true},
		"a token as the user":   {url: "http://MARKER@git.example.test", refused: true},
		"in a redirect":         {url: host + "/moved", refused: true},
		"registered for HTTPS":  {url: host, secret: map[string]string{"url": "https://git.example.test", "password": "MARKER", "plainHTTP": "true"}},
		"with leave":            {url: host, secret: map[string]string{"url": host, "password": "MARKER", "plainHTTP": "true"}, sent: true},
		"in the URL with leave": {url: "http://ci:MARKER@git.example.test", secret: map[string]string{"url": host, "plainHTTP": "true"}, sent: true},
		"loopback":              {url: "http://ci:MARKER@localhost", sent: true},
	} {
		secret := &corev1.Secret{Data: map[string][]byte{}}
		secret.Labels = map[string]string{Label: "repository"}
		for key, value := range c.secret {
			secret.Data[key] = []byte(value)
		}
		location, err := ParseGit(c.url, "")
		if err != nil {
			t.Fatal(err)
		}
		transport, err := NewTransport(location, NewKeyring([]*corev1.Secret{secret}).For(location))
		if err != nil {
			t.Fatal(err)
		}
		// Every host is the test's server.
		for _, inner := range []*http.Transport{transport.own, transport.foreign} {
			inner.Proxy, inner.DialContext = nil, func(context.Context, string, string) (net.Conn, error) {
				return net.Dial("tcp", server.Listener.Addr().String())
			}
		}
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, location.String(), nil)
		response, err := transport.Do(request)
		if err == nil {
			response.Body.Close()
		} else if !strings.Contains(err.Error(), "plainHTTP") || strings.Contains(err.Error(), "MARKER") {
			t.Errorf("%s: %v", name, err)
		}
		if sent := authorized.Swap(false); sent != c.sent || (err != nil) != c.refused {
			t.Errorf("%s: credentials sent: %t; error: %v", name, sent, err)
		}
		transport.Close()
	}
}
