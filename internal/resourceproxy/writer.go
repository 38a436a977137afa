package resourceproxy

import (
	"bufio"
	"bytes"
	"io"
	"net"
	"net/http"
)

// responseWriter reports the start of an answer, and mends what the standard reverse proxy would lose or add.
type responseWriter struct {
	http.ResponseWriter
	onAnswer func(code int)
	answered bool
	// unhurried lets small writes gather in the server's buffer, for an answer that is of use only when whole.
	unhurried bool
}

func (w *responseWriter) answer(code int) {
	if !w.answered {
		w.answered = true
		w.onAnswer(code)
	}
}

func (w *responseWriter) WriteHeader(code int) {
	if code < http.StatusOK {
		// An interim answer's headers have not been inspected, and no Kubernetes client needs one.
		return
	}
	if _, typed := w.Header()["Content-Type"]; !typed {
		w.Header()["Content-Type"] = nil // Keeps the server from guessing one.
	}
	w.answer(code)
	w.ResponseWriter.WriteHeader(code)
}

func (w *responseWriter) FlushError() error {
	if w.unhurried {
		return nil
	}
	return http.NewResponseController(w.ResponseWriter).Flush()
}

// Hijack returns a connection that starts with the bytes that the server had read ahead.
func (w *responseWriter) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, buffered, err := http.NewResponseController(w.ResponseWriter).Hijack()
	if err != nil {
		return nil, nil, err
	}
	w.answer(http.StatusSwitchingProtocols)
	early, _ := buffered.Peek(buffered.Reader.Buffered()) // Peeking at what is buffered cannot fail.
	return &upgradedConn{Conn: conn, reader: io.MultiReader(bytes.NewReader(early), conn)}, buffered, nil
}

type upgradedConn struct {
	net.Conn
	reader io.Reader
}

func (c *upgradedConn) Read(p []byte) (int, error) { return c.reader.Read(p) }

func (c *upgradedConn) CloseWrite() error {
	if half, ok := c.Conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return c.Close()
}
