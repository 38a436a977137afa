package loopback_test

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"testing"
	"time"

	"github.com/hubward/hubward/internal/testkit/loopback"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// backend greets each client with its name, and then echoes.
func backend(t *testing.T, name string) net.Listener {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				defer conn.Close()
				fmt.Fprintln(conn, name)
				_, _ = io.Copy(conn, conn)
			}()
		}
	}()
	return listener
}

func relayTo(t *testing.T, backends ...net.Listener) *loopback.Relay {
	t.Helper()
	var addresses []string
	for _, listener := range backends {
		addresses = append(addresses, listener.Addr().String())
	}
	relay, err := loopback.StartRelay(addresses...)
	must(t, err)
	t.Cleanup(relay.Close)
	return relay
}

func dial(t *testing.T, relay *loopback.Relay) net.Conn {
	t.Helper()
	conn, err := net.Dial("tcp", relay.Address())
	must(t, err)
	t.Cleanup(func() { conn.Close() })
	return conn
}

// readLine gives "" when the connection ends.
func readLine(conn net.Conn) string {
	line, _, _ := bufio.NewReader(conn).ReadLine()
	return string(line)
}

func TestBackendsTakeTurnsAndDeadOnesArePassedOver(t *testing.T) {
	a, b := backend(t, "a"), backend(t, "b")
	relay := relayTo(t, a, b)
	got := readLine(dial(t, relay)) + readLine(dial(t, relay))
	a.Close()
	if got += readLine(dial(t, relay)); got != "abb" {
		t.Fatalf("got %s, want abb", got)
	}
}

func TestACutEndsOldAndNewConnections(t *testing.T) {
	relay := relayTo(t, backend(t, "a"))
	old := dial(t, relay)
	readLine(old)
	relay.Cut()
	if got := readLine(old) + readLine(dial(t, relay)); got != "" {
		t.Fatalf("read %q through a cut", got)
	}
	relay.Restore()
	if got := readLine(dial(t, relay)); got != "a" {
		t.Fatalf("read %q after the cut", got)
	}
}

func TestAStallDelaysBytesAndLosesNone(t *testing.T) {
	relay := relayTo(t, backend(t, "a"))
	relay.Stall(loopback.ToBackend)
	conn := dial(t, relay)
	if got := readLine(conn); got != "a" {
		t.Fatalf("read %q in the direction that is not stalled", got)
	}
	fmt.Fprintln(conn, "late")
	must(t, conn.SetReadDeadline(time.Now().Add(50*time.Millisecond)))
	if _, err := conn.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("a read during the stall gave %v", err)
	}
	must(t, conn.SetReadDeadline(time.Time{}))
	relay.Restore()
	if got := readLine(conn); got != "late" {
		t.Fatalf("read %q after the stall", got)
	}
}

func TestReservedPortsDiffer(t *testing.T) {
	seen := map[int]bool{}
	// So many that chance alone would repeat one.
	for range 500 {
		port, err := loopback.Reserve()
		must(t, err)
		t.Cleanup(port.Release)
		if seen[port.Number] {
			t.Fatalf("port %d was given twice", port.Number)
		}
		seen[port.Number] = true
	}
}
