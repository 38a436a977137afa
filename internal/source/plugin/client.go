package plugin

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"unicode/utf8"

	"github.com/hubward/hubward/internal/kube/mask"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/internal/source/repoaccess"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Input is the "input" member of what either kind of plugin is given.
type Input struct {
	Parameters v1alpha1.Values `json:"parameters"`
}

// OrEmpty returns values that encode as a JSON object even when there are none.
func OrEmpty(values v1alpha1.Values) v1alpha1.Values {
	if values == nil {
		return v1alpha1.Values{}
	}
	return values
}

// Client calls HTTP plugins. It reads a plugin's registration at each call, and is safe for concurrent use.
type Client struct {
	objects Objects

	mu sync.Mutex
	// transports are by the CA that they trust besides the system's.
	transports map[string]*http.Transport
}

// NewClient makes no request.
func NewClient(objects Objects) *Client {
	return &Client{objects: objects, transports: map[string]*http.Transport{}}
}

// Call returns the JSON list of rows that a plugin answers. Anything but an explicit list is an error.
func (c *Client) Call(ctx context.Context, call source.PluginCall) ([]byte, error) {
	target, err := c.objects.endpoint(call.ConfigMap)
	if err != nil {
		return nil, fmt.Errorf("plugin %s: %w", call.ConfigMap, err)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, target.timeout, fmt.Errorf("timed out: no whole answer within %s", target.timeout))
	defer cancel()
	body, err := c.post(ctx, target, call)
	if err == nil {
		body, err = rowsOf(body)
	} else if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("plugin %s: %s", call.ConfigMap, limit.Clip(mask.Text(err.Error(), target.token), limit.MessageBytes))
	}
	return body, nil
}

func (c *Client) post(ctx context.Context, target endpoint, call source.PluginCall) ([]byte, error) {
	encoded, err := json.Marshal(struct {
		AppSet string `json:"applicationSetName"`
		Input  Input  `json:"input"`
	}{call.AppSet, Input{OrEmpty(call.Parameters)}})
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, target.url.String(), bytes.NewReader(encoded))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json")
	// This lets net/http try again when the plugin has closed an idle connection. A nil value is not sent.
	request.Header["Idempotency-Key"] = nil
	if target.token != "" {
		request.Header.Set("Authorization", "Bearer "+target.token)
	}
	transport, err := c.transport(target.ca)
	if err != nil {
		return nil, err
	}
	// A transport, unlike a client, follows no redirect.
	response, err := transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	return readAnswer(response)
}

// readAnswer never quotes the body of a failure, which may echo the token in any encoding.
func readAnswer(response *http.Response) ([]byte, error) {
	status := fmt.Sprint(response.StatusCode, " ", http.StatusText(response.StatusCode))
	tooLarge := fmt.Errorf("its answer is larger than the limit of %d MiB", limit.PluginOutputBytes>>20)
	switch {
	case response.StatusCode/100 == 3:
		return nil, fmt.Errorf("it answered %s, and redirects are not followed", status)
	case response.StatusCode/100 != 2:
		return nil, fmt.Errorf("it answered %s", status)
	case response.ContentLength > limit.PluginOutputBytes:
		return nil, tooLarge
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, limit.PluginOutputBytes+1))
	if err != nil {
		return nil, fmt.Errorf("its answer broke off: %w", err)
	}
	if len(body) > limit.PluginOutputBytes {
		return nil, tooLarge
	}
	return body, nil
}

func rowsOf(body []byte) ([]byte, error) {
	const shape = `; it must be {"output": {"parameters": [...]}}`
	var answer struct {
		Output struct {
			Parameters json.RawMessage `json:"parameters"`
		} `json:"output"`
	}
	body = bytes.TrimPrefix(body, []byte("\ufeff"))
	err := json.Unmarshal(body, &answer)
	syntax, malformed := errors.AsType[*json.SyntaxError](err)
	switch {
	case len(bytes.TrimSpace(body)) == 0:
		return nil, errors.New("its answer is empty" + shape)
	case malformed:
		return nil, fmt.Errorf("its answer is not whole JSON, at byte %d%s", syntax.Offset, shape)
	case !utf8.Valid(body):
		return nil, errors.New("its answer is not UTF-8")
	case err != nil || !bytes.HasPrefix(answer.Output.Parameters, []byte("[")):
		return nil, errors.New("its answer has no list of rows" + shape)
	}
	return answer.Output.Parameters, nil
}

func (c *Client) transport(ca string) (*http.Transport, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.transports[ca] == nil {
		transport, valid := repoaccess.NewHTTPTransport(ca)
		if !valid {
			return nil, errors.New("ca.crt in its ConfigMap holds no PEM certificate")
		}
		transport.MaxIdleConnsPerHost = limit.PluginCallsPerAppSet
		c.transports[ca] = transport
	}
	return c.transports[ca], nil
}
