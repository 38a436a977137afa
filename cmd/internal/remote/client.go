// Package remote has the commands that talk to the principal, as the person in a kubeconfig.
package remote

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/hubward/hubward/cmd/internal/cli"
	"github.com/hubward/hubward/internal/wake"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const (
	requestTimeout = time.Minute
	// watchPatience is several of the principal's heartbeats.
	watchPatience = 30 * time.Second
	rewatchAfter  = 500 * time.Millisecond
	errorBytes    = 64 << 10
)

// Commands returns the package's commands.
func Commands() []*cobra.Command {
	return []*cobra.Command{newStatusCommand(), newWaitCommand(), newSyncCommand(), newApproveCommand(), newRolloutCommand(), newUICommand()}
}

// connection is the flags that say which principal to ask, and as whom.
type connection struct{ cli.Kubeconfig }

func (c *connection) addFlags(command *cobra.Command) {
	c.AddFlags(command.Flags(), "the principal, from 'hubward kubeconfig'")
}

type client struct {
	http *http.Client
	// origin is the principal's scheme and host.
	origin string
}

func (c *connection) connect() (*client, error) {
	config, err := c.RESTConfig()
	if err != nil {
		return nil, err
	}
	server, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return nil, err
	}
	httpClient, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	return &client{http: httpClient, origin: server.Scheme + "://" + server.Host}, nil
}

// send returns the body of a successful answer.
func (c *client) send(ctx context.Context, method, route string, query url.Values, body []byte) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.origin+v1alpha1.APIPath+route, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.URL.RawQuery = query.Encode()
	request.Header.Set("Content-Type", "application/json")
	response, err := c.http.Do(request)
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		return nil, fmt.Errorf("cannot reach the principal at %s: %w", c.origin, wrapped.Err)
	} else if err != nil {
		return nil, err
	}
	if response.StatusCode == http.StatusOK {
		return response.Body, nil
	}
	defer response.Body.Close()

	var status metav1.Status
	if json.NewDecoder(io.LimitReader(response.Body, errorBytes)).Decode(&status) == nil && response.Header.Get(v1alpha1.APIHeader) != "" {
		return nil, &apierrors.StatusError{ErrStatus: status}
	}
	if response.StatusCode >= http.StatusInternalServerError {
		return nil, fmt.Errorf("%s answered %s", c.origin, response.Status)
	}
	return nil, apierrors.NewBadRequest(c.origin + " is not a Hubward principal: use a kubeconfig from 'hubward kubeconfig'")
}

func exchange[Answer any](ctx context.Context, c *client, method, route string, query url.Values, body []byte) (answer Answer, err error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	stream, err := c.send(ctx, method, route, query, body)
	if err != nil {
		return answer, err
	}
	defer stream.Close()
	if err := json.NewDecoder(stream).Decode(&answer); err != nil {
		return answer, fmt.Errorf("reading the principal's answer: %w", err)
	}
	return answer, nil
}

func get[Answer any](ctx context.Context, c *client, route string, query url.Values) (Answer, error) {
	return exchange[Answer](ctx, c, http.MethodGet, route, query, nil)
}

func post[Answer, Call any](ctx context.Context, c *client, call Call, segments ...string) (answer Answer, err error) {
	body, err := json.Marshal(call)
	if err != nil {
		return answer, err
	}
	var route strings.Builder
	for _, segment := range segments {
		route.WriteString("/" + url.PathEscape(segment))
	}
	return exchange[Answer](ctx, c, http.MethodPost, route.String(), nil, body)
}

// watch calls see with each new answer until it is done. Once it has had one, it outlasts a principal that
// restarts; only a refusal, or the end of ctx, makes it fail.
func watch[Answer any](ctx context.Context, c *client, route string, query url.Values, see func(Answer) (done bool, err error)) error {
	query.Set("watch", "true")
	answered := false
	for {
		var verdict error
		done, err := watchOnce(ctx, c, route, query, func(answer Answer) (done bool) {
			answered = true
			done, verdict = see(answer)
			return done || verdict != nil
		})
		refusal, refused := errors.AsType[*apierrors.StatusError](err)
		switch {
		case done:
			return verdict
		case ctx.Err() != nil:
			return ctx.Err()
		case !answered || refused && refusal.ErrStatus.Code < http.StatusInternalServerError:
			return err
		}
		wake.Pause(ctx, rewatchAfter)
	}
}

func watchOnce[Answer any](ctx context.Context, c *client, route string, query url.Values, see func(Answer) bool) (done bool, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	silence := time.AfterFunc(watchPatience, cancel)
	defer silence.Stop()
	stream, err := c.send(ctx, http.MethodGet, route, query, nil)
	if err != nil {
		return false, err
	}
	defer stream.Close()
	decoder := json.NewDecoder(listener{stream, silence})
	for {
		var answer Answer
		if err := decoder.Decode(&answer); err != nil {
			return false, fmt.Errorf("reading the principal's answer: %w", err)
		}
		if see(answer) {
			return true, nil
		}
	}
}

// listener puts off a timer for as long as something comes in.
type listener struct {
	io.Reader
	silence *time.Timer
}

func (l listener) Read(buffer []byte) (int, error) {
	l.silence.Reset(watchPatience)
	return l.Reader.Read(buffer)
}
