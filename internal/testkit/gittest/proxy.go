package gittest

import (
	"bufio"
	"io"
	"net"
	"net/http"
	"sync/atomic"
	"testing"
)

// Proxy speaks HTTP's CONNECT and SOCKS5 on loopback. Whatever host it is asked for, it connects to its one server.
type Proxy struct {
	Address string
	Tunnels atomic.Int64
}

// NewProxy serves until the test ends.
func NewProxy(t testing.TB, server string) *Proxy {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	proxy := &Proxy{Address: listener.Addr().String()}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go proxy.tunnel(client, server)
		}
	}()
	return proxy
}

// tunnel checks no error of the greeting, since the client will.
func (p *Proxy) tunnel(client net.Conn, server string) {
	defer client.Close()
	const socks5, byName = 5, 3
	reader := bufio.NewReader(client)
	next := func(count int) []byte {
		read := make([]byte, count)
		_, _ = io.ReadFull(reader, read)
		return read
	}
	if first, _ := reader.Peek(1); len(first) == 1 && first[0] == socks5 {
		next(int(next(2)[1]))
		_, _ = client.Write([]byte{socks5, 0})
		length := net.IPv4len
		if next(4)[3] == byName {
			length = int(next(1)[0])
		}
		next(length + 2)
		_, _ = client.Write([]byte{socks5, 0, 0, 1, 0, 0, 0, 0, 0, 0})
	} else if request, err := http.ReadRequest(reader); err == nil && request.Method == http.MethodConnect {
		_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
	} else {
		return
	}
	upstream, err := net.Dial("tcp", server)
	if err != nil {
		return
	}
	p.Tunnels.Add(1)
	go func() {
		_, _ = io.Copy(upstream, reader)
		_ = upstream.Close()
	}()
	_, _ = io.Copy(client, upstream)
}
