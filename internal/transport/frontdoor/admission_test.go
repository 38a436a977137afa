package frontdoor_test

import (
	"crypto/tls"
	"crypto/x509"
	"net"
	"runtime"
	"testing"

	"github.com/hubward/hubward/internal/identity/auth"
	"github.com/hubward/hubward/internal/testkit/authtest"
	"github.com/hubward/hubward/internal/testkit/wait"
	"github.com/hubward/hubward/internal/transport/frontdoor"
)

func asAgent(verify func([]*x509.Certificate) error) *tls.Config {
	return auth.PinnedTLS(auth.AgentProtocol, verify)
}

func trustAny([]*x509.Certificate) error { return nil }

func TestAgentsLeaveOpenFilesForPeople(t *testing.T) {
	t.Parallel()
	const openFiles, agentPlaces = 16, 12
	h := authtest.NewHub(t)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	address := listener.Addr().String()
	door, err := frontdoor.New(frontdoor.Config{Listener: listener, Authority: h.Authority, Address: address, OpenFiles: openFiles, Log: h.Log})
	must(t, err)
	stopped := make(chan error, 1)
	go func() { stopped <- door.Run(t.Context()) }()
	t.Cleanup(func() { must(t, <-stopped) })
	serveHTTP(t, door.People())

	var admitted []net.Conn
	connect := func() error {
		near, err := tls.Dial("tcp", address, asAgent(trustAny))
		if err != nil {
			return err
		}
		far, err := door.Agents().Accept()
		must(t, err)
		t.Cleanup(func() { _, _ = near.Close(), far.Close() })
		admitted = append(admitted, far)
		return nil
	}
	for range agentPlaces {
		must(t, connect())
	}
	for range openFiles {
		if connect() == nil {
			t.Fatal("an agent took a file that is kept for others")
		}
	}
	authtest.AwaitLog(t, h.Logged, "Refusing agents")
	_, err = get(asPerson(auth.EncodeCertificates(h.Authority.Keyring().Authorities()...), true), "https://"+address)
	must(t, err)

	must(t, admitted[0].Close())
	wait.For(t, "the place to be free again", connect)
}

func TestAgentsThatStallInTheirHandshakesHoldUpNoOther(t *testing.T) {
	t.Parallel()
	h := authtest.NewHub(t)
	h.OpenDoor("", "")
	answered := make(chan error)
	stall := asAgent(func([]*x509.Certificate) error {
		answered <- nil
		<-t.Context().Done()
		return t.Context().Err()
	})
	for range 10 * runtime.GOMAXPROCS(0) {
		go func() {
			if _, err := tls.Dial("tcp", h.Address, stall); t.Context().Err() == nil {
				answered <- err
			}
		}()
		must(t, <-answered)
	}
}
