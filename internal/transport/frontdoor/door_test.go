package frontdoor_test

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	certutil "k8s.io/client-go/util/cert"

	"github.com/hubward/hubward/internal/identity/auth"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/testkit/authtest"
	"github.com/hubward/hubward/internal/testkit/testcluster"
	"github.com/hubward/hubward/internal/testkit/wait"
)

func TestMain(m *testing.M) { testcluster.Main(m) }

var must = authtest.Must

func serveHTTP(t *testing.T, listener net.Listener) {
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.Proto) })}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { _ = server.Close() })
}

func get(transport *http.Transport, url string) (string, error) {
	defer transport.CloseIdleConnections()
	response, err := (&http.Client{Transport: transport}).Get(url)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return string(body), err
}

// asPerson fails any handshake in which it is asked for a certificate.
func asPerson(authorities []byte, http2 bool) *http.Transport {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(authorities)
	return &http.Transport{ForceAttemptHTTP2: http2, TLSClientConfig: &tls.Config{
		RootCAs: roots,
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
			return nil, errors.New("asked for a certificate")
		},
	}}
}

func TestPeopleGetEitherHTTPAndAreNeverAskedForACertificate(t *testing.T) {
	t.Parallel()
	h := authtest.NewHub(t)
	serveHTTP(t, h.OpenDoor("", "").People())
	silent, err := net.Dial("tcp", h.Address)
	must(t, err)
	defer silent.Close()

	for http2, want := range map[bool]string{true: "HTTP/2.0", false: "HTTP/1.1"} {
		if got, err := get(asPerson(auth.EncodeCertificates(h.Authority.Keyring().Authorities()...), http2), "https://"+h.Address); got != want {
			t.Errorf("got %q, %v; want %s", got, err, want)
		}
	}
	if got, err := get(new(http.Transport), "http://"+h.Address); got != "This port speaks HTTPS only.\n" {
		t.Errorf("plain HTTP got %q, %v", got, err)
	}
}

func TestOnlyReplicasOfOneHubArePeers(t *testing.T) {
	t.Parallel()
	h := authtest.NewHub(t)
	serveHTTP(t, h.OpenDoor("", "").Peers())
	url := "http://" + h.Address
	through := func(dial func() (net.Conn, error)) *http.Transport {
		return &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) { return dial() }}
	}

	replica := h.Replica().OpenDoor("", "")
	if got, err := get(through(func() (net.Conn, error) { return replica.DialPeer(t.Context(), h.Address) }), url); got != "HTTP/1.1" {
		t.Fatalf("a replica got %q, %v", got, err)
	}
	_, err := authtest.NewHub(t).OpenDoor("", "").DialPeer(t.Context(), h.Address)
	authtest.MustFail(t, err, "not from a trusted authority")

	key, err := auth.NewKey()
	must(t, err)
	keyring := h.Authority.Keyring()
	agent, err := keyring.IssueAgent("east", key.Public(), time.Hour)
	must(t, err)
	config := auth.PinnedTLS(auth.PeerProtocol, trustAny)
	config.Certificates = []tls.Certificate{{Certificate: [][]byte{agent.Raw, keyring.Authorities()[0].Raw}, PrivateKey: key}}
	if got, err := get(through(func() (net.Conn, error) { return tls.Dial("tcp", h.Address, config) }), url); err == nil {
		t.Errorf("an agent was served as a peer: %q", got)
	}
}

func TestAStrangerCannotSendMoreThanJoiningTakes(t *testing.T) {
	t.Parallel()
	h := authtest.NewHub(t)
	door := h.OpenDoor("", "")
	near, err := tls.Dial("tcp", h.Address, asAgent(trustAny))
	must(t, err)
	go func() { _, _ = near.Write(make([]byte, 2*limit.StrangerBytes)); _ = near.Close() }()

	far, err := door.Agents().Accept()
	must(t, err)
	far, _, err = door.AgentCredentials().ServerHandshake(far)
	must(t, err)
	defer far.Close()
	if read, _ := io.Copy(io.Discard, far); read != limit.StrangerBytes {
		t.Errorf("%d bytes were let in", read)
	}
}

func TestTheUsersCertificateIsReloadedAndTheLastValidPairKept(t *testing.T) {
	t.Parallel()
	h := authtest.NewHub(t)
	certFile, keyFile := filepath.Join(t.TempDir(), "tls.crt"), filepath.Join(t.TempDir(), "tls.key")
	firstCert, firstKey, err := certutil.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	must(t, err)
	secondCert, secondKey, err := certutil.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	must(t, err)
	must(t, errors.Join(os.WriteFile(certFile, firstCert, 0o600), os.WriteFile(keyFile, firstKey, 0o600)))
	door := h.OpenDoor(certFile, keyFile)
	serveHTTP(t, door.People())
	trusting := func(authorities []byte) error {
		_, err := get(asPerson(authorities, true), "https://"+h.Address)
		return err
	}
	published := func() error { return trusting(h.Authority.Keyring().ServingAuthorities) }
	wait.For(t, "what kubeconfigs trust to be published", published)

	asWindowsSaves := append([]byte("\ufeff"), bytes.ReplaceAll(secondCert, []byte("\n"), []byte("\r\n"))...)
	must(t, os.WriteFile(certFile, asWindowsSaves, 0o600))
	authtest.AwaitLog(t, h.Logged, "are not a certificate and its key")
	must(t, trusting(firstCert))

	must(t, os.WriteFile(keyFile, secondKey, 0o600))
	wait.For(t, "the new certificate", func() error { return trusting(secondCert) })
	wait.For(t, "its authority to be published", published)

	pins := auth.Fingerprints(h.Authority.Keyring().Authorities())
	conn, err := tls.Dial("tcp", h.Address, asAgent(func(chain []*x509.Certificate) error { return auth.VerifyPrincipal(chain, pins) }))
	if err != nil {
		t.Fatalf("agents must still be shown the hub's own certificate: %v", err)
	}
	must(t, conn.Close())
}

func BenchmarkAgentHandshake(b *testing.B) {
	h := authtest.NewHub(b)
	agents := h.OpenDoor("", "").Agents()
	pins := auth.Fingerprints(h.Authority.Keyring().Authorities())
	config := asAgent(func(chain []*x509.Certificate) error { return auth.VerifyPrincipal(chain, pins) })
	for b.Loop() {
		near, err := tls.Dial("tcp", h.Address, config)
		must(b, err)
		far, err := agents.Accept()
		must(b, err)
		_, _ = near.Close(), far.Close()
	}
}
