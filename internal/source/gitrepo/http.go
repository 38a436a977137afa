package gitrepo

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"github.com/hubward/hubward/internal/source/repoaccess"
)

const uploadPackService = "git-upload-pack"

// connections keeps the HTTP connections to a repo's server from one exchange to the next.
type connections struct {
	mu         sync.Mutex
	credential repoaccess.Credential
	transport  *repoaccess.Transport
}

// dial makes no request. A connection serves only the credential that it was made with.
func (c *connections) dial(ctx context.Context, location repoaccess.Location, credential repoaccess.Credential) (*httpTransport, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.transport == nil || c.credential != credential {
		transport, err := repoaccess.NewTransport(location, credential)
		if err != nil {
			return nil, err
		}
		// The old transport's connections end by being idle.
		c.transport, c.credential = transport, credential
	}
	return &httpTransport{ctx: ctx, transport: c.transport, credential: credential, base: location.URL()}, nil
}

// httpTransport is git's smart HTTP protocol.
type httpTransport struct {
	ctx        context.Context // It bounds the one exchange that the transport exists for.
	transport  *repoaccess.Transport
	credential repoaccess.Credential
	base       *url.URL
	// answer is the body of the latest response.
	answer io.ReadCloser
}

func (w *httpTransport) advertisement() (io.Reader, error) {
	const refsPath = "/info/refs"
	response, err := w.do(http.MethodGet, refsPath+"?service="+uploadPackService, nil) //nolint:bodyclose // Closed with the transport.
	if err != nil {
		return nil, err
	}
	if !strings.HasPrefix(response.Header.Get("Content-Type"), "application/x-"+uploadPackService+"-advertisement") {
		return nil, errors.New("the answer is not a git server's; the URL may lead to a web page or a login form")
	}
	// A repo that was renamed redirects its first request, and the rest are to go to the new place.
	final := response.Request.URL
	w.base = &url.URL{Scheme: final.Scheme, Host: final.Host, Path: strings.TrimSuffix(final.Path, refsPath), RawPath: strings.TrimSuffix(final.RawPath, refsPath)}
	return response.Body, nil
}

func (w *httpTransport) exchange(request []byte) (io.Reader, error) {
	response, err := w.do(http.MethodPost, "/"+uploadPackService, request) //nolint:bodyclose // Closed with the transport.
	if err != nil {
		return nil, err
	}
	return response.Body, nil
}

func (w *httpTransport) do(method, suffix string, body []byte) (*http.Response, error) {
	request, err := http.NewRequestWithContext(w.ctx, method, w.base.String()+suffix, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	// Some hosts serve the protocol only to an agent that starts with git/.
	request.Header.Set("User-Agent", "git/2.0 (hubward)")
	if body != nil {
		request.Header.Set("Content-Type", "application/x-"+uploadPackService+"-request")
		request.Header.Set("Accept", "application/x-"+uploadPackService+"-result")
		// This is not sent. It lets net/http try again if the server has closed a connection that was kept.
		request.Header["Idempotency-Key"] = nil
	}
	w.close()
	response, err := w.transport.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		return nil, errors.Join(repoaccess.StatusError(response.StatusCode, w.credential), response.Body.Close())
	}
	w.answer = response.Body
	return response, nil
}

func (w *httpTransport) explain(err error) error { return err }

// close reads the answer's last bytes, without which its connection could not be used again.
func (w *httpTransport) close() {
	const tailBytes = 512
	if w.answer != nil {
		_, _ = io.CopyN(io.Discard, w.answer, tailBytes)
		_ = w.answer.Close()
		w.answer = nil
	}
}
