package resourceproxy

import (
	"errors"
	"io"
	"net/http"
	"time"
)

// drainTime is how long a session goes on after its far end has stopped taking input.
const drainTime = time.Minute

// drainingBackend is the far end of an upgraded connection. The standard reverse proxy ends both directions when
// a write fails, so a client's ping to a command that has just finished would cut off the output still on its
// way. Here such writes are dropped instead; a real break still shows when reading.
type drainingBackend struct {
	io.ReadWriteCloser
	refusedAt time.Time
}

func keepOutputOfSession(response *http.Response) {
	if backend, ok := response.Body.(io.ReadWriteCloser); ok && response.StatusCode == http.StatusSwitchingProtocols {
		response.Body = &drainingBackend{ReadWriteCloser: backend}
	}
}

func (b *drainingBackend) Write(p []byte) (int, error) {
	n, err := b.ReadWriteCloser.Write(p)
	if err == nil {
		return n, nil
	}
	if b.refusedAt.IsZero() {
		b.refusedAt = time.Now()
	}
	if time.Since(b.refusedAt) > drainTime {
		return n, err
	}
	return len(p), nil
}

func (b *drainingBackend) CloseWrite() error {
	half, ok := b.ReadWriteCloser.(interface{ CloseWrite() error })
	if !ok {
		return b.Close()
	}
	if err := half.CloseWrite(); errors.Is(err, http.ErrNotSupported) {
		return err
	}
	return nil
}
