package access

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilnet "k8s.io/apimachinery/pkg/util/net"
)

var secretsPath = regexp.MustCompile(`/api/v1(?:/namespaces/[^/]+)?/secrets(/[^/]+)?$`)

// DryRun returns access under which nothing is written and no Secret is read, whatever its user sends: each write is
// made a dry run, and a read of a Secret gives only its metadata.
func (c *Cluster) DryRun() (*Cluster, error) {
	client := *c.client
	client.Transport = dryRunner{cmp.Or(client.Transport, http.DefaultTransport)}
	return New(c.config, &client, c.Own.keys)
}

type warningsKey struct{}

// CollectingWarnings has the API server's warnings about the dry runs under a context added to a list. Those must be
// sent one at a time.
func CollectingWarnings(ctx context.Context, warnings *[]string) context.Context {
	return context.WithValue(ctx, warningsKey{}, warnings)
}

type dryRunner struct{ next http.RoundTripper }

func (d dryRunner) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Method == http.MethodGet {
		return d.read(request)
	}
	request = request.Clone(request.Context())
	query := request.URL.Query()
	query.Set("dryRun", metav1.DryRunAll)
	request.URL.RawQuery = query.Encode()
	if request.Method == http.MethodDelete && request.Body != nil {
		if err := dryRunInBody(request); err != nil {
			return nil, err
		}
	}
	response, err := d.next.RoundTrip(request)
	if warnings, wanted := request.Context().Value(warningsKey{}).(*[]string); wanted && err == nil {
		parsed, _ := utilnet.ParseWarningHeaders(response.Header["Warning"]) // A malformed one is left out.
		for _, warning := range parsed {
			*warnings = append(*warnings, warning.Text)
		}
	}
	return response, err
}

// dryRunInBody is for a deletion, whose query the API server ignores if it has a body.
func dryRunInBody(request *http.Request) error {
	defer request.Body.Close()
	var options metav1.DeleteOptions
	if err := json.NewDecoder(request.Body).Decode(&options); err != nil {
		return fmt.Errorf("making a deletion a dry run: %w", err)
	}
	options.DryRun = []string{metav1.DryRunAll}
	body, err := json.Marshal(options)
	request.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
	request.Body, request.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	return err
}

func (d dryRunner) read(request *http.Request) (*http.Response, error) {
	secrets := secretsPath.FindStringSubmatch(request.URL.Path)
	if secrets == nil || strings.Contains(request.Header.Get("Accept"), "as=PartialObjectMetadata") {
		return d.next.RoundTrip(request)
	} else if secrets[1] == "" {
		return nil, errors.New("a dry run lists no Secrets")
	}
	request = request.Clone(request.Context())
	request.Header.Set("Accept", "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1")
	response, err := d.next.RoundTrip(request)
	if err != nil || response.StatusCode != http.StatusOK {
		return response, err
	}
	defer response.Body.Close()
	var secret metav1.PartialObjectMetadata
	if err := json.NewDecoder(response.Body).Decode(&secret); err != nil {
		return nil, err
	}
	secret.APIVersion, secret.Kind = "v1", "Secret"
	delete(secret.Annotations, corev1.LastAppliedConfigAnnotation)
	body, err := json.Marshal(secret)
	if err != nil {
		return nil, err
	}
	bare := *response
	bare.Body, bare.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	return &bare, nil
}
