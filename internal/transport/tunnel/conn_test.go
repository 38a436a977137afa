package tunnel

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/testkit/wait"
)

// fromEachEnd runs a test twice, since the two ends of a gRPC stream stop it in different ways.
func fromEachEnd(t *testing.T, test func(t *testing.T, one, other *conn)) {
	t.Parallel()
	r := newRig(t, ServerConfig{})
	east := r.startAgent("east", 0)
	near, far := r.pair("east", east)
	t.Run("principal", func(t *testing.T) { test(t, near, far) })
	near, far = r.pair("east", east)
	t.Run("agent", func(t *testing.T) { test(t, far, near) })
}

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

func TestHalfCloseLeavesTheOtherDirectionOpen(t *testing.T) {
	fromEachEnd(t, func(t *testing.T, one, other *conn) {
		question := noise(5 << 20)
		go func() {
			_, _ = one.Write(question)
			_ = one.CloseWrite()
		}()
		heard, err := io.ReadAll(other)
		must(t, err)
		go func() {
			_, _ = other.Write(heard)
			_ = other.Close()
		}()
		if answer, err := io.ReadAll(one); err != nil || !bytes.Equal(answer, question) {
			t.Fatalf("got %d other bytes back for %d, and %v", len(answer), len(question), err)
		}
	})
}

func TestCloseDeliversWhatWasWritten(t *testing.T) {
	fromEachEnd(t, func(t *testing.T, one, other *conn) {
		sent := noise(limit.TunnelWindowBytes / 2)
		_, err := one.Write(sent)
		must(t, errors.Join(err, one.Close()))
		if got, err := io.ReadAll(other); err != nil || !bytes.Equal(got, sent) {
			t.Fatalf("got %d of %d bytes, and %v", len(got), len(sent), err)
		}
		if _, err := one.Read(make([]byte, 1)); !errors.Is(err, net.ErrClosed) {
			t.Errorf("reading after Close gave %v", err)
		}
	})
}

func TestAReadDeadlineLosesNothing(t *testing.T) {
	fromEachEnd(t, func(t *testing.T, one, other *conn) {
		must(t, one.SetReadDeadline(time.Now().Add(10*time.Millisecond)))
		if _, err := one.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
			t.Fatalf("got %v, want a timeout", err)
		}
		_, err := other.Write([]byte("late"))
		must(t, errors.Join(err, other.Close(), one.SetReadDeadline(time.Time{})))
		if got, err := io.ReadAll(one); string(got) != "late" || err != nil {
			t.Fatalf("got %q and %v", got, err)
		}
	})
}

func TestAWriteDeadlineReleasesABlockedWriteAndTheReaderSeesACut(t *testing.T) {
	fromEachEnd(t, func(t *testing.T, one, other *conn) {
		failed := make(chan error)
		go func() {
			_, err := one.Write(make([]byte, 8*limit.TunnelWindowBytes))
			failed <- err
		}()
		_, err := other.Read(make([]byte, 1))
		must(t, errors.Join(err, one.SetWriteDeadline(time.Now().Add(time.Second))))
		if err := <-failed; !errors.Is(err, os.ErrDeadlineExceeded) {
			t.Fatalf("got %v, want a timeout", err)
		}
		if _, err := io.ReadAll(other); !errors.Is(err, ErrBroken) {
			t.Fatalf("the reader got %v, want %v", err, ErrBroken)
		}
	})
}

func TestAStalledReaderHoldsOneWindowAndNoOtherTunnel(t *testing.T) {
	t.Parallel()
	r := newRig(t, ServerConfig{})
	east := r.startAgent("east", 0)
	stalled, endless := r.pair("east", east)
	var written atomic.Int64
	writerEnded := make(chan struct{})
	go func() {
		defer close(writerEnded)
		for line := make([]byte, 8<<10); ; written.Add(int64(len(line))) {
			if _, err := endless.Write(line); err != nil {
				return
			}
		}
	}()
	wait.For(t, "the window to fill", func() error {
		if n := written.Load(); n < limit.TunnelWindowBytes {
			return fmt.Errorf("%d bytes are written", n)
		}
		return nil
	})

	near, far := r.pair("east", east)
	const size = 2 * connectionWindowBytes
	go func() { _, _ = far.Write(make([]byte, size)) }()
	_, err := io.CopyN(io.Discard, near, size)
	must(t, err)
	if n := written.Load(); n > 2*limit.TunnelWindowBytes {
		t.Errorf("the stalled tunnel took %d bytes", n)
	}

	must(t, stalled.Close())
	<-writerEnded
}
