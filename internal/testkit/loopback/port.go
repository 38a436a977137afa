// Package loopback reserves ports and relays connections on 127.0.0.1, for tests and the demo.
package loopback

import (
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
)

// Host is the only address that local clusters and fleets listen on.
const Host = "127.0.0.1"

// The range lies below the ephemeral ports of Linux and macOS, so the kernel never hands one of these to a
// dialler, or to a listener on port 0, while a server restarts.
const (
	firstPort = 20000
	portCount = 10000
	attempts  = 200
)

// Port is a TCP port that no other caller of Reserve, in any process, gets before Release.
type Port struct {
	Number int
	// claim is the UDP port of the same number: a lock that needs no file and ends with the process.
	claim net.PacketConn
}

// Reserve finds a free port.
func Reserve() (*Port, error) {
	var err error
	for range attempts {
		port := &Port{Number: firstPort + rand.IntN(portCount)}
		if port.claim, err = net.ListenPacket("udp4", port.Address()); err != nil {
			continue
		}
		var listener net.Listener
		if listener, err = net.Listen("tcp4", port.Address()); err == nil {
			return port, listener.Close()
		}
		port.Release()
	}
	return nil, fmt.Errorf("no free port on %s in %d tries: %w", Host, attempts, err)
}

// Address returns host:port.
func (p *Port) Address() string { return net.JoinHostPort(Host, strconv.Itoa(p.Number)) }

// Release gives the port up.
func (p *Port) Release() { _ = p.claim.Close() }
