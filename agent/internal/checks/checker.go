// Package checks puts the queries of a rollout's checks to the cluster's own Prometheus.
package checks

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/kubernetes"

	"github.com/hubward/hubward/internal/kube/serviceport"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/resourceproxy"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const (
	// dialTime leaves time for another replica when the first has gone without a word.
	dialTime = 3 * time.Second
	// triedAddresses is how many of a Service's addresses are tried for one query.
	triedAddresses = 3
)

// Checker asks the services that the cluster's owner has allowed, and no other.
type Checker struct {
	kube    kubernetes.Interface
	allowed map[string]serviceport.Name
	// transport follows no redirect, uses no proxy, and keeps no connection.
	transport *http.Transport
}

// New takes the allowed services, each as NAMESPACE/NAME:PORT.
func New(kube kubernetes.Interface, services []string) (*Checker, error) {
	c := &Checker{kube: kube, allowed: map[string]serviceport.Name{}, transport: &http.Transport{
		DialContext: (&net.Dialer{Timeout: dialTime}).DialContext, DisableKeepAlives: true, MaxResponseHeaderBytes: limit.CheckAnswerBytes,
	}}
	for _, text := range services {
		name, err := serviceport.Parse(text)
		if err != nil {
			return nil, err
		}
		c.allowed[text] = name
	}
	return c, nil
}

// Answer answers resourceproxy.AskChecks.
func (c *Checker) Answer(ctx context.Context, asked resourceproxy.ChecksQuery) (*resourceproxy.ChecksReply, error) {
	if len(asked.Queries) > limit.ChecksPerWave {
		return nil, apierrors.NewBadRequest(fmt.Sprintf("the checks are over the limit of %d", limit.ChecksPerWave))
	}
	ctx, cancel := context.WithTimeout(ctx, limit.CheckTime)
	defer cancel()
	// A wave's checks mostly share their service, which is then looked up once.
	lookups := map[string]func() ([]string, error){}
	for text, name := range c.allowed {
		lookups[text] = sync.OnceValues(func() ([]string, error) { return addressesOf(ctx, c.kube, name) })
	}
	answers := make([]resourceproxy.CheckAnswer, len(asked.Queries))
	var asking sync.WaitGroup
	for i, query := range asked.Queries {
		asking.Go(func() {
			answer, err := c.ask(ctx, query, lookups[query.Service])
			if err != nil {
				answer.Problem = limit.Clip(err.Error(), limit.MessageBytes)
			}
			answers[i] = answer
		})
	}
	asking.Wait()
	return &resourceproxy.ChecksReply{Answers: answers}, nil
}

// ask takes the first reply that one of the service's addresses gives. The lookup is nil for a service that is not allowed.
func (c *Checker) ask(ctx context.Context, query v1alpha1.PrometheusQuery, lookup func() ([]string, error)) (none resourceproxy.CheckAnswer, err error) {
	if lookup == nil {
		return none, fmt.Errorf("service %s is not among the agent's --check-services", query.Service)
	} else if len(query.Query) > limit.CheckQueryBytes {
		return none, fmt.Errorf("the query is over the limit of %d bytes", limit.CheckQueryBytes)
	}
	addresses, err := lookup()
	if err != nil {
		return none, err
	}
	for _, address := range addresses[:min(len(addresses), triedAddresses)] {
		var (
			code int
			body []byte
		)
		if code, body, err = c.post(ctx, address, query.Query); err == nil {
			return readAnswer(code, body)
		}
	}
	return none, fmt.Errorf("service %s %s", query.Service, describe(ctx, err))
}

func (c *Checker) post(ctx context.Context, address, query string) (code int, body []byte, err error) {
	form := url.Values{"query": {query}, "timeout": {limit.CheckTime.String()}}
	target := url.URL{Scheme: "http", Host: address, Path: "/api/v1/query"}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, target.String(), strings.NewReader(form.Encode()))
	if err != nil {
		return 0, nil, err
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, err := c.transport.RoundTrip(request)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	body, err = io.ReadAll(io.LimitReader(response.Body, limit.CheckAnswerBytes+1))
	return response.StatusCode, body, err
}

// describe passes on only the errors of dialling, since net/http's others quote what the server sent.
func describe(ctx context.Context, err error) string {
	if failed, isNetwork := errors.AsType[*net.OpError](err); isNetwork && failed.Op == "dial" {
		return "cannot be reached: " + failed.Error()
	} else if ctx.Err() != nil {
		return "gave no answer within " + limit.CheckTime.String()
	}
	return "broke off its answer, or does not speak plain HTTP"
}
