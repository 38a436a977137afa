package tunnel

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hubward/hubward/pkg/api/agentv1"
)

// frameBytes keeps an encoded frame within gRPC's pool of 32 KiB buffers; its next size is 1 MiB.
const frameBytes = 32<<10 - 16

type frameStream interface {
	Send(*agentv1.TunnelFrame) error
	Recv() (*agentv1.TunnelFrame, error)
}

// conn is either end of a tunnel. As on a TLS connection, a write that times out midway breaks it.
type conn struct {
	stream  frameStream
	address address
	// abort ends the stream at once, with a cause, and life says whether that has happened.
	life  context.Context
	abort context.CancelCauseFunc
	// finish ends the stream after all that was written has arrived.
	finish func()

	closeOnce sync.Once
	closed    chan struct{}

	readDeadline deadline
	chunks       chan []byte
	readErr      error // set before chunks closes
	readMu       sync.Mutex
	unread       []byte

	writeDeadline deadline
	sending       atomic.Bool
	writeMu       sync.Mutex
	writeEnded    bool
}

func newConn(life context.Context, abort context.CancelCauseFunc, stream frameStream, peer string, finish func()) *conn {
	return &conn{
		stream: stream, address: address(peer), life: life, abort: abort, finish: finish,
		closed: make(chan struct{}), chunks: make(chan []byte),
	}
}

// receive hands the stream's bytes to Read until the stream ends. It reads no further ahead than one frame,
// which leaves flow control to gRPC.
func (c *conn) receive() {
	reading := true
	endReading := func(err error) {
		if reading {
			reading, c.readErr = false, err
			close(c.chunks)
		}
	}
	for {
		frame, err := c.stream.Recv()
		if errors.Is(err, io.EOF) {
			endReading(io.EOF)
			c.abort(io.ErrClosedPipe)
			return
		}
		if err != nil {
			endReading(c.broken(err))
			c.abort(err)
			return
		}
		if reading && len(frame.GetData()) > 0 {
			select {
			case c.chunks <- frame.GetData():
			case <-c.closed:
			case <-c.life.Done():
				endReading(c.broken(nil))
				return
			}
		}
		if frame.GetEnd() {
			endReading(io.EOF)
		}
	}
}

// broken prefers the reason why this side ended the stream to gRPC's account of it.
func (c *conn) broken(err error) error {
	if cause := context.Cause(c.life); cause != nil {
		err = cause
	}
	return fmt.Errorf("%w: %w", ErrBroken, err)
}

func (c *conn) Read(p []byte) (int, error) {
	c.readMu.Lock()
	defer c.readMu.Unlock()
	expired := c.readDeadline.expired()
	switch {
	case isClosed(c.closed):
		return 0, net.ErrClosed
	case isClosed(expired):
		return 0, os.ErrDeadlineExceeded
	}

	if len(c.unread) == 0 && len(p) > 0 {
		select {
		case chunk, ok := <-c.chunks:
			if !ok {
				return 0, c.readErr
			}
			c.unread = chunk
		case <-c.closed:
			return 0, net.ErrClosed
		case <-expired:
			return 0, os.ErrDeadlineExceeded
		}
	}
	n := copy(p, c.unread)
	if c.unread = c.unread[n:]; len(c.unread) == 0 {
		c.unread = nil // An idle tunnel keeps no frame alive.
	}
	return n, nil
}

func (c *conn) Write(p []byte) (int, error) {
	c.writeMu.Lock()
	defer c.writeMu.Unlock()
	written := 0
	for data := range slices.Chunk(p, frameBytes) {
		// Send has copied the bytes by the time it returns.
		if err := c.send(&agentv1.TunnelFrame{Data: data}); err != nil {
			return written, err
		}
		written += len(data)
	}
	return written, nil
}

// CloseWrite gives the other end EOF, and leaves this end readable.
func (c *conn) CloseWrite() error {
	c.writeMu.Lock()
	defer c.writeMu.Unlock()
	if c.writeEnded {
		return nil
	}
	err := c.send(&agentv1.TunnelFrame{End: true})
	c.writeEnded = true
	return err
}

func (c *conn) send(frame *agentv1.TunnelFrame) error {
	c.sending.Store(true)
	defer c.sending.Store(false)
	if err := c.whyNotWritable(); err != nil {
		return err
	}
	err := c.stream.Send(frame)
	if err == nil {
		return nil
	}
	if reason := c.whyNotWritable(); reason != nil {
		return reason
	}
	if errors.Is(err, io.EOF) {
		err = io.ErrClosedPipe
	}
	return c.broken(err)
}

func (c *conn) whyNotWritable() error {
	switch {
	case c.writeEnded || isClosed(c.closed):
		return net.ErrClosed
	case isClosed(c.writeDeadline.expired()):
		return os.ErrDeadlineExceeded
	case c.life.Err() != nil:
		return c.broken(nil)
	}
	return nil
}

// Close lets what was written reach the other end, unless it interrupts a write.
func (c *conn) Close() error {
	c.closeOnce.Do(func() {
		close(c.closed)
		c.interruptSend(net.ErrClosed)
		c.writeMu.Lock()
		defer c.writeMu.Unlock()
		c.finish()
		c.readDeadline.set(time.Time{}, nil)
		c.writeDeadline.set(time.Time{}, nil)
	})
	return nil
}

// interruptSend aborts the stream if a write is under way, as nothing else releases a blocked Send.
func (c *conn) interruptSend(cause error) {
	if c.sending.Load() {
		c.abort(cause)
	}
}

func (c *conn) SetDeadline(at time.Time) error {
	return errors.Join(c.SetReadDeadline(at), c.SetWriteDeadline(at))
}

func (c *conn) SetReadDeadline(at time.Time) error {
	c.readDeadline.set(at, nil)
	return nil
}

func (c *conn) SetWriteDeadline(at time.Time) error {
	c.writeDeadline.set(at, func() { c.interruptSend(os.ErrDeadlineExceeded) })
	return nil
}

func (c *conn) LocalAddr() net.Addr  { return c.address }
func (c *conn) RemoteAddr() net.Addr { return c.address }

// address names what a tunnel leads to.
type address string

func (address) Network() string  { return "tunnel" }
func (a address) String() string { return string(a) }
