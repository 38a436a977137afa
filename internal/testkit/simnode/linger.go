package simnode

import (
	"bufio"
	"io"
	"net"
	"net/http"
	"time"
)

const lingerTime = 30 * time.Second

// lingeringWriter hands out upgraded connections that wait for the caller to close first. A socket that closes
// with output still unsent loses it to the reset that the caller's next ping provokes, which cuts a slow cp.
type lingeringWriter struct{ http.ResponseWriter }

func (w lingeringWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w lingeringWriter) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, buffered, err := http.NewResponseController(w.ResponseWriter).Hijack()
	if err != nil {
		return nil, nil, err
	}
	return lingeringConn{conn}, buffered, nil
}

type lingeringConn struct{ net.Conn }

func (c lingeringConn) Close() error {
	go func() {
		defer c.Conn.Close()
		_, _ = io.Copy(io.Discard, c.Conn)
	}()
	return c.SetReadDeadline(time.Now().Add(lingerTime))
}
