package resourceproxy

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/internal/kube/apistatus"
	"github.com/hubward/hubward/internal/limit"
)

// Question is something that the principal can ask an agent of level 2 through its tunnel. Its value is its path.
type Question[Query, Reply any] string

// Answer is an agent's way to answer one Question.
type Answer struct {
	path  string
	serve http.HandlerFunc
}

// Ask checks no permission, and works in every Mode. Its errors are Kubernetes status errors.
func (q Question[Query, Reply]) Ask(ctx context.Context, front *Front, cluster string, query Query) (*Reply, error) {
	encoded, err := json.Marshal(query)
	if err != nil {
		return nil, apierrors.NewInternalError(err)
	}
	request := &http.Request{
		Method: http.MethodPost, URL: tunnelURL(cluster, url.URL{Path: string(q)}),
		Body: io.NopCloser(bytes.NewReader(encoded)), ContentLength: int64(len(encoded)),
	}
	return askAgent[Reply](ctx, front, cluster, request)
}

// AnsweredBy returns the answer that a function gives. A Kubernetes status error keeps its code on the way.
func (q Question[Query, Reply]) AnsweredBy(reply func(context.Context, Query) (*Reply, error)) Answer {
	return Answer{string(q), func(w http.ResponseWriter, r *http.Request) {
		var query Query
		if err := json.NewDecoder(io.LimitReader(r.Body, limit.AppObjectsBytes)).Decode(&query); err != nil {
			apistatus.Write(w, apierrors.NewBadRequest("the question cannot be read: "+err.Error()))
			return
		}
		answer, err := reply(r.Context(), query)
		if err != nil {
			apistatus.Write(w, err)
			return
		}
		_ = json.NewEncoder(w).Encode(answer) // A failure means that the principal no longer waits.
	}}
}

func askAgent[Reply any](ctx context.Context, front *Front, cluster string, request *http.Request) (*Reply, error) {
	if !front.config.Known(cluster) {
		return nil, unknownCluster(cluster)
	}
	request.Host, request.Header = hostAgent, http.Header{}
	response, err := front.tunnels.RoundTrip(request.WithContext(ctx))
	if err != nil {
		return nil, unreachable(ctx, cluster, err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, limit.AppObjectsBytes+1))
	if err != nil {
		return nil, unreachable(ctx, cluster, err)
	}
	if len(body) > limit.AppObjectsBytes {
		return nil, apistatus.Errorf(http.StatusBadGateway, "the answer of cluster %q is over the limit of %d bytes", cluster, limit.AppObjectsBytes)
	}

	reply := new(Reply)
	if response.StatusCode == http.StatusOK && json.Unmarshal(body, reply) == nil {
		return reply, nil
	}
	var status metav1.Status
	if response.StatusCode < http.StatusBadRequest || json.Unmarshal(body, &status) != nil {
		return nil, apistatus.Errorf(http.StatusBadGateway, "the agent of cluster %q gave an unreadable answer (%d)", cluster, response.StatusCode)
	}
	code := http.StatusBadGateway
	// Any other code could pass for the hub's verdict on the person.
	if response.StatusCode == http.StatusNotFound || response.StatusCode == http.StatusConflict {
		code = response.StatusCode
	}
	return nil, apistatus.Errorf(code, "cluster %q: %s", cluster, limit.Clip(status.Message, limit.MessageBytes))
}
