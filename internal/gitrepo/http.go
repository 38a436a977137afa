package gitrepo

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/hubward/hubward/internal/repoaccess"
)

const uploadPack = "git-upload-pack"

// httpWire is git's smart HTTP protocol.
type httpWire struct {
	ctx        context.Context // It bounds the one conversation that the wire exists for.
	transport  *repoaccess.Transport
	credential repoaccess.Credential
	base       *url.URL
	bodies     []io.Closer
}

func dialHTTP(ctx context.Context, location repoaccess.Location, credential repoaccess.Credential) (wire, error) {
	transport, err := repoaccess.NewTransport(location, credential)
	return &httpWire{ctx: ctx, transport: transport, credential: credential, base: location.URL()}, err
}

func (w *httpWire) advertisement() (io.Reader, error) {
	const refsPath = "/info/refs"
	response, err := w.do(http.MethodGet, refsPath+"?service="+uploadPack, nil) //nolint:bodyclose // Closed with the wire.
	if err != nil {
		return nil, err
	}
	if !strings.HasPrefix(response.Header.Get("Content-Type"), "application/x-"+uploadPack+"-advertisement") {
		return nil, errors.New("the answer is not a git server's; the URL may lead to a web page or a login form")
	}
	// A repo that was renamed redirects its first request, and the rest are to go to the new place.
	final := response.Request.URL
	w.base = &url.URL{Scheme: final.Scheme, Host: final.Host, Path: strings.TrimSuffix(final.Path, refsPath)}
	return response.Body, nil
}

func (w *httpWire) exchange(request []byte) (io.Reader, error) {
	response, err := w.do(http.MethodPost, "/"+uploadPack, request) //nolint:bodyclose // Closed with the wire.
	if err != nil {
		return nil, err
	}
	return response.Body, nil
}

func (w *httpWire) do(method, suffix string, body []byte) (*http.Response, error) {
	request, err := http.NewRequestWithContext(w.ctx, method, w.base.String()+suffix, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	// Some hosts serve the protocol only to an agent that starts with git/.
	request.Header.Set("User-Agent", "git/2.0 (hubward)")
	if body != nil {
		request.Header.Set("Content-Type", "application/x-"+uploadPack+"-request")
		request.Header.Set("Accept", "application/x-"+uploadPack+"-result")
	}
	response, err := w.transport.Do(request)
	if err != nil {
		return nil, err
	}
	w.bodies = append(w.bodies, response.Body)
	if response.StatusCode != http.StatusOK {
		return nil, repoaccess.StatusError(response.StatusCode, w.credential)
	}
	return response, nil
}

func (w *httpWire) explain(err error) error { return err }

func (w *httpWire) close() {
	for _, body := range w.bodies {
		_ = body.Close() // All that is wanted has been read.
	}
	w.transport.Close()
}
