package gittest

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

// RSAKey returns one key for all tests, and the same as PEM.
var RSAKey = sync.OnceValues(func() (*rsa.PrivateKey, string) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		panic(err)
	}
	return key, string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}))
})

// GitHub is the part of GitHub Enterprise's API that gives tokens to app 7. That has installation 41 for
// the account other and, on the second page of its list, 42 for Org.
type GitHub struct {
	*httptest.Server
	// Secret has the app's keys in a repository Secret, with no installation.
	Secret map[string]string
	// Issued counts the tokens. Each is MARKER-INSTALLATION-COUNT.
	Issued atomic.Int64
	// Life is the time.Duration for which a token is good.
	Life atomic.Int64
	Down atomic.Bool
}

// NewGitHub serves until the test ends, with the certificate of ServeHTTPS.
func NewGitHub(t testing.TB) *GitHub {
	key, encoded := RSAKey()
	hub, routes := new(GitHub), http.NewServeMux()
	hub.Life.Store(int64(time.Hour))
	routes.HandleFunc("GET /api/v3/app/installations", func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("page") == "2" {
			fmt.Fprint(w, `[{"id": 42, "account": {"login": "Org"}}]`)
			return
		}
		w.Header().Set("Link", "<"+hub.URL+`/api/v3/app/installations?page=2>; rel="next"`)
		fmt.Fprint(w, `[{"id": 41, "account": {"login": "other"}}]`)
	})
	for _, id := range []string{"41", "42"} {
		routes.HandleFunc("POST /api/v3/app/installations/"+id+"/access_tokens", func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(http.StatusCreated)
			expires := time.Now().Add(time.Duration(hub.Life.Load())).UTC().Format(time.RFC3339Nano)
			fmt.Fprintf(w, `{"token": "MARKER-%s-%d", "expires_at": %q}`, id, hub.Issued.Add(1), expires)
		})
	}
	hub.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var claims jwt.RegisteredClaims
		proof := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
		_, err := jwt.ParseWithClaims(proof, &claims, func(*jwt.Token) (any, error) { return &key.PublicKey, nil },
			jwt.WithValidMethods([]string{"RS256"}), jwt.WithIssuer("7"), jwt.WithIssuedAt(), jwt.WithExpirationRequired())
		switch {
		case hub.Down.Load():
			http.Error(w, "down", http.StatusServiceUnavailable)
		case err != nil || time.Until(claims.ExpiresAt.Time) > 10*time.Minute:
			http.Error(w, "MARKER "+proof, http.StatusUnauthorized)
		default:
			routes.ServeHTTP(w, r)
		}
	}))
	hub.Config.ErrorLog = log.New(io.Discard, "", 0)
	hub.StartTLS()
	t.Cleanup(hub.Close)
	hub.Secret = map[string]string{"githubAppID": "7", "githubAppPrivateKey": encoded, "githubAppEnterpriseBaseUrl": hub.URL + "/api/v3/"}
	return hub
}
