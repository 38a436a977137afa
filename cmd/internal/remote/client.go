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
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const (
	requestTimeout = time.Minute
	errorBytes     = 64 << 10
)

// Commands returns the package's commands.
func Commands() []*cobra.Command {
	return []*cobra.Command{
		newStatusCommand(), newWaitCommand(), newSyncCommand(), newApproveCommand(), newRolloutCommand(), newRecipientsCommand(), newUICommand(),
		newHistoryCommand(), newSuspendCommand(), newRollbackCommand(), newResumeCommand(),
		newNotificationsCommand(), newLoginCommand(), newLogoutCommand(), newCredentialCommand(),
	}
}

// connection is the flags that say which principal to ask, and as whom.
type connection struct{ cli.Kubeconfig }

func (c *connection) addFlags(command *cobra.Command) {
	c.AddFlags(command.Flags(), "the principal, from 'hubward login' or 'hubward kubeconfig'")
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
	return newClient(config)
}

func newClient(config *rest.Config) (*client, error) {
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
