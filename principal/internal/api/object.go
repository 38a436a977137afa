package api

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/hubward/hubward/internal/kube/apistatus"
	"github.com/hubward/hubward/internal/kube/mask"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/resourceproxy"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/objectview"
)

// getObject masks a live object here, so that a Secret's data never reaches a browser.
func (s *Server) getObject(c *call) error {
	query := c.URL.Query()
	location, err := objectPath(query)
	if err != nil {
		return err
	}
	if err := s.checkCompared(c, query.Get("app")); err != nil {
		return err
	}
	if view, err := s.withheldView(c, location, query); err != nil {
		return err
	} else if view != nil {
		return answer(c, view)
	}
	// An API server judges permission before existence, so a 404 too shows that the person may see the object.
	var live v1alpha1.Values
	absence := s.askCluster(c, http.MethodGet, location, nil, &live)
	if absence != nil && !apierrors.IsNotFound(absence) {
		return absence
	}
	var secrets mask.Secrets
	var wanted v1alpha1.AppObject
	if asked := (resourceproxy.ObjectsQuery{App: query.Get("app")}); asked.App != "" {
		if absence == nil {
			asked.Shown = resourceproxy.ObjectName{Group: query.Get("group"), Resource: query.Get("resource"), Namespace: query.Get("namespace"), Name: query.Get("name")}
		}
		// Only the agent has a Secret's wanted values. It is asked about them for one who has just read the live ones.
		if absence == nil && query.Get("group") == "" && query.Get("resource") == "secrets" {
			asked.Secret = types.NamespacedName{Namespace: query.Get("namespace"), Name: query.Get("name")}
		}
		objects, err := s.Proxy.AppObjects(c.Context(), c.PathValue("cluster"), asked)
		if err != nil {
			return err
		}
		for _, object := range objects.Objects {
			secrets.AddObject(object.Wanted)
			if object.Group == query.Get("group") && object.Resource == query.Get("resource") &&
				object.Namespace == query.Get("namespace") && object.Name == query.Get("name") {
				wanted = object
			}
		}
	}
	if absence != nil && wanted.Wanted == nil {
		return absence
	}
	if err := s.addInputs(&secrets, c.PathValue("cluster"), query); err != nil {
		return err
	}
	view, err := objectview.Of(live, wanted, &secrets)
	if err != nil {
		return err
	}
	return answer(c, view)
}

// checkCompared keeps a person who sees a cluster by its projects from asking what another project's app wants there.
func (s *Server) checkCompared(c *call, app string) error {
	if app == "" {
		return nil
	}
	_, team, err := s.rights(c).cluster()
	if team != nil {
		_, err = s.openApp(c, app)
	} else if !apierrors.IsServiceUnavailable(err) {
		// The proxy judges everybody else.
		err = nil
	}
	return err
}

// addInputs adds the secrets among a cluster's keys and its apps' values, which a chart may put under any name.
func (s *Server) addInputs(secrets *mask.Secrets, name string, query url.Values) error {
	if len(s.Roster.Orders.Book().On(name, time.Now())) > 0 {
		s.Pins.AddSecrets(secrets, name, query.Get("app"))
	}
	state := s.view().State
	if !state.Evaluated() {
		return nil
	}
	if cluster := state.Cluster(name); cluster != nil {
		secrets.AddObject(cluster.Keys)
	}
	return s.Tracer.AddSecrets(secrets, state, state.Targets(name, nil).Named(), query.Get("app"), query.Get("namespace"))
}

// objectPath returns the escaped path of exactly one object: never a list, whose Secrets would go unmasked.
func objectPath(query url.Values) (string, error) {
	for _, key := range []string{"group", "version", "resource", "namespace", "name"} {
		switch value := query.Get(key); {
		case value == "" && key != "group" && key != "namespace":
			return "", apierrors.NewBadRequest("the query lacks the object's " + key)
		case value == "." || value == ".." || strings.ContainsAny(value, "/%"), key == "resource" && (value == "watch" || value == "proxy"):
			return "", apierrors.NewBadRequest(fmt.Sprintf("%q cannot be an object's %s", value, key))
		}
	}
	root, scope := "/api", ""
	if group := query.Get("group"); group != "" {
		root = "/apis/" + group
	}
	if namespace := query.Get("namespace"); namespace != "" {
		scope = "namespaces/" + namespace
	}
	return (&url.URL{Path: path.Join(root, query.Get("version"), scope, query.Get("resource"), query.Get("name"))}).EscapedPath(), nil
}

// askCluster sends a request through the proxy as the person, so it is judged and logged as any of theirs.
func (s *Server) askCluster(c *call, method, location string, question, into any) error {
	return s.askClusterFor(c, "application/json", method, location, question, into)
}

func (s *Server) askClusterFor(c *call, accept, method, location string, question, into any) error {
	return s.askNamedCluster(c.Context(), c, c.PathValue("cluster"), accept, method, location, question, into)
}

func (s *Server) askNamedCluster(ctx context.Context, c *call, cluster, accept, method, location string, question, into any) error {
	var body []byte
	authorization, err := s.Sessions.Authorization(c.Request)
	if err == nil && question != nil {
		body, err = json.Marshal(question)
	}
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, method, "/clusters/"+url.PathEscape(cluster)+location, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.RemoteAddr = c.RemoteAddr
	request.Header = http.Header{"Authorization": {authorization}, "Accept": {accept}, "Content-Type": {"application/json"}}

	response := &keptResponse{header: http.Header{}}
	s.Proxy.ServeHTTP(response, request)
	var status metav1.Status
	switch {
	case response.tooLarge:
		return apistatus.Errorf(http.StatusBadGateway, "the cluster's answer is over the limit of %d bytes", limit.ShownObjectBytes)
	case response.code < http.StatusMultipleChoices && json.Unmarshal(response.body, into) == nil:
		return nil
	case response.code < http.StatusBadRequest:
		return apistatus.Errorf(http.StatusBadGateway, "the cluster's answer (%d) is not an object", response.code)
	case json.Unmarshal(response.body, &status) != nil || status.Message == "":
		status.Message = "the cluster answered: " + http.StatusText(response.code)
	}
	return apistatus.Errorf(response.code, "%s", status.Message)
}

// keptResponse is an answer of the proxy that is read here and not sent on.
type keptResponse struct {
	header   http.Header
	code     int
	body     []byte
	tooLarge bool
}

func (k *keptResponse) Header() http.Header  { return k.header }
func (k *keptResponse) WriteHeader(code int) { k.code = code }

// Write never fails, as the proxy would then abort the person's own request.
func (k *keptResponse) Write(content []byte) (int, error) {
	if k.tooLarge = k.tooLarge || len(k.body)+len(content) > limit.ShownObjectBytes; !k.tooLarge {
		k.body = append(k.body, content...)
	}
	return len(content), nil
}
