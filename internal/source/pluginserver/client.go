package pluginserver

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/source"
)

var errNeedsTree = errors.New("the plugin server does not keep the commit that it is sent")

// Client is the principal's end of the socket. It trusts the server no more than the commands that run there.
type Client struct {
	transport *http.Transport
	// sending is held while a tree is sent, so that many calls at a new commit send it once.
	sending chan struct{}
}

// NewClient makes no request.
func NewClient(socket string) *Client {
	return &Client{sending: make(chan struct{}, 1), transport: &http.Transport{
		// A connection costs nothing beside a process, and none is left stale by the server's restart.
		DisableKeepAlives: true,
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", socket)
		},
	}}
}

// Run has the server run a command in a copy of tree, which must be a commit.
func (c *Client) Run(ctx context.Context, tree filetree.Tree, call source.ExecCall) ([]byte, error) {
	input, err := encodeInput(tree, call)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, limit.PluginTime+time.Minute, errors.New("timed out: the plugin server does not answer"))
	defer cancel()
	path := treesPath + tree.Commit() + "/run?plugin=" + url.QueryEscape(call.Name)
	output, err := c.do(ctx, http.MethodPost, path, bytes.NewReader(input))
	if errors.Is(err, errNeedsTree) {
		if err = c.send(ctx, tree); err == nil {
			output, err = c.do(ctx, http.MethodPost, path, bytes.NewReader(input))
		}
	}
	if err = checkResult(output, err); err != nil {
		return nil, err
	}
	return output, nil
}

func (c *Client) send(ctx context.Context, tree filetree.Tree) error {
	select {
	case c.sending <- struct{}{}:
		defer func() { <-c.sending }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if _, err := c.do(ctx, http.MethodHead, treesPath+tree.Commit(), nil); !errors.Is(err, errNeedsTree) {
		return err
	}
	archive := streamArchive(tree)
	defer archive.Close()
	_, err := c.do(ctx, http.MethodPut, treesPath+tree.Commit(), archive)
	return err
}

// Watch calls changed whenever the server's config has changed, or the server is back, until ctx ends.
func (c *Client) Watch(ctx context.Context, changed func()) {
	version, first := "", true
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		latest, err := c.do(ctx, http.MethodGet, configPath+"?after="+url.QueryEscape(version), nil)
		if err == nil && !first {
			changed()
		}
		version, first = limit.Clip(string(latest), limit.MessageBytes), false
	}, reloadInterval)
}

func (c *Client) do(ctx context.Context, method, path string, body io.Reader) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, "http://plugin-server"+path, body)
	if err != nil {
		return nil, err
	}
	response, err := c.transport.RoundTrip(request)
	if err != nil {
		return nil, fmt.Errorf("calling the plugin server: %w", err)
	}
	defer response.Body.Close()
	content, err := io.ReadAll(io.LimitReader(response.Body, limit.PluginOutputBytes+1))
	switch {
	case err != nil:
		return nil, fmt.Errorf("the plugin server's answer broke off: %w", err)
	case len(content) > limit.PluginOutputBytes:
		return nil, errTooMuchOutput
	case response.StatusCode == http.StatusPreconditionFailed:
		return nil, errNeedsTree
	case response.StatusCode != http.StatusOK:
		return nil, errors.New(limit.Clip(strings.TrimSpace(string(content)), limit.MessageBytes))
	}
	return content, nil
}
