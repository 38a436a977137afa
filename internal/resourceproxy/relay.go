package resourceproxy

import (
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"sync"
	"time"
)

// sizedFlushInterval applies to an answer of known length, which then mostly leaves in one write. A stream is
// flushed at every write.
const sizedFlushInterval = 20 * time.Millisecond

var (
	// A watch holds its buffer for as long as it is open, and there may be thousands.
	smallBuffers = newBufferPool(4 << 10)
	largeBuffers = newBufferPool(128 << 10)

	// The standard library logs each stream that a caller cancels, which is how most watches end.
	silence = log.New(io.Discard, "", 0)
)

// relay is one hop of one request.
type relay struct {
	request   apiRequest
	transport http.RoundTripper
	// rewrite runs after the hop-by-hop headers are gone, so a caller cannot name what it sets in Connection.
	rewrite func(out *http.Request)
	// inspect may change the answer, or replace it with an error.
	inspect func(*http.Response) error
	fail    func(error)
}

// serve panics with http.ErrAbortHandler if the answer is cut, so that it looks cut to the caller too.
func (h relay) serve(w *responseWriter, r *http.Request) {
	w.unhurried = h.request.answeredAtOnce()
	buffers := largeBuffers
	if h.request.mostlyIdle() || h.request.Subresource == "log" {
		buffers = smallBuffers
	}
	proxy := httputil.ReverseProxy{
		Transport:     h.transport,
		BufferPool:    buffers,
		FlushInterval: sizedFlushInterval,
		ErrorLog:      silence,
		ModifyResponse: func(response *http.Response) error {
			keepOutputOfSession(response)
			return h.inspect(response)
		},
		ErrorHandler: func(_ http.ResponseWriter, _ *http.Request, err error) {
			if !w.answered {
				h.fail(err)
			}
		},
		Rewrite: func(request *httputil.ProxyRequest) {
			out := request.Out
			out.Header.Del("Expect") // This hop's server answers it.
			out.Trailer = nil
			if out.Body != nil {
				out.Body = &requestBody{ReadCloser: out.Body}
			}
			removeIdentity(out.Header)
			h.rewrite(out)
		},
	}
	proxy.ServeHTTP(w, r)
}

// requestBody remembers its end. The transport reads once more after the last byte, and by then a quick answer
// may have made the server close the body; that error would cut the answer.
type requestBody struct {
	io.ReadCloser
	ended bool
}

func (b *requestBody) Read(p []byte) (int, error) {
	if b.ended {
		return 0, io.EOF
	}
	n, err := b.ReadCloser.Read(p)
	b.ended = errors.Is(err, io.EOF)
	return n, err
}

type bufferPool struct{ pool sync.Pool }

func newBufferPool(size int) *bufferPool {
	return &bufferPool{pool: sync.Pool{New: func() any { return new(make([]byte, size)) }}}
}

func (p *bufferPool) Get() []byte       { return *p.pool.Get().(*[]byte) }
func (p *bufferPool) Put(buffer []byte) { p.pool.Put(&buffer) }
