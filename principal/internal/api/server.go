// Package api is the principal's JSON API, which the CLI and the web page share. Its errors are Kubernetes
// Status objects.
package api

import (
	"context"
	"encoding/json"
	"net/http"

	"github.com/sirupsen/logrus"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/hubward/hubward/internal/identity/access"
	"github.com/hubward/hubward/internal/identity/auth"
	"github.com/hubward/hubward/internal/identity/signin"
	"github.com/hubward/hubward/internal/kube/apistatus"
	"github.com/hubward/hubward/internal/kube/hub"
	"github.com/hubward/hubward/internal/ops"
	"github.com/hubward/hubward/internal/resourceproxy"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/fleet"
	"github.com/hubward/hubward/principal/internal/history"
	"github.com/hubward/hubward/principal/internal/liveplan"
	"github.com/hubward/hubward/principal/internal/notify"
	"github.com/hubward/hubward/principal/internal/provenance"
	"github.com/hubward/hubward/principal/internal/rollback"
	"github.com/hubward/hubward/principal/internal/session"
	"github.com/hubward/hubward/principal/internal/summary"
	"github.com/hubward/hubward/principal/internal/wanted"
)

// bodyBytes is room for the names of all a cluster's apps, twice over, and for their digests.
const bodyBytes = 8 << 20

// Config configures a Server.
type Config struct {
	Hub       *hub.Client
	Feed      *wanted.Feed
	Roster    *fleet.Roster
	Sessions  *session.Keeper
	SignIns   *signin.Service
	Proxy     *resourceproxy.Front
	History   *history.Store
	Notifier  *notify.Notifier
	Pins      *rollback.Pins
	Planner   *liveplan.Planner
	Tracer    *provenance.Tracer
	Authorize func(context.Context, auth.Person, access.Permission) error
	// Descends is that of the principal's inputs.
	Descends func(ctx context.Context, url, revision, prefix string) (bool, error)
	// Bindings may be nil, which costs a person who has projects a review for each cluster.
	Bindings *access.Bindings
	Log      logrus.FieldLogger
}

// Server serves everything under v1alpha1.APIPath.
type Server struct {
	Config
	routes *http.ServeMux
	// records wakes those who wait for a Cluster to reach this replica's cache.
	records  *hub.Waiters
	projects projectNames
	descents *descents
}

// call is one request, and whose it is.
type call struct {
	*http.Request
	w      http.ResponseWriter
	person auth.Person
}

// NewServer starts nothing.
func NewServer(config Config) *Server {
	s := &Server{Config: config, routes: http.NewServeMux(), records: hub.NewWaiters(config.Roster.Records), descents: newDescents(config.Descends)}
	s.handle("GET", "/fleet", s.getFleet)
	s.handle("GET", "/clusters/{cluster}", s.getCluster)
	s.handle("POST", "/clusters/{cluster}/approve", s.approve)
	s.handle("DELETE", "/clusters/{cluster}/approve/{plan}", s.withdraw)
	s.handle("POST", "/clusters/{cluster}/sync", s.sync)
	s.handle("GET", "/plan", s.getPlanBase)
	s.handle("POST", "/plan", s.plan)
	s.handle("GET", "/orders", s.getOrders)
	s.handle("POST", "/suspend", s.suspend)
	s.handle("POST", "/rollback", s.rollback)
	s.handle("POST", "/resume", s.resume)
	s.handle("GET", "/rollouts", s.getRollouts)
	s.handle("POST", "/rollouts/{appSet}/{action}", s.actOnRollout)
	s.handle("GET", "/history", s.getTimeline)
	s.handle("GET", "/apps/{app}/history", s.getFleetAppHistory)
	s.handle("GET", "/clusters/{cluster}/apps/{app}/history", s.getAppHistory)
	s.handle("POST", "/notifications/test", s.testNotification)
	s.handle("GET", "/grid", s.getGrid)
	s.handle("GET", "/clusters/{cluster}/apps/{app}", s.getApp)
	s.handle("GET", "/clusters/{cluster}/apps/{app}/values", s.getValues)
	s.handle("GET", "/clusters/{cluster}/apps/{app}/objects", s.getObjects)
	s.handle("GET", "/clusters/{cluster}/object", s.getObject)
	s.handle("POST", "/signin", s.issueCode)
	s.handle("GET", "/session", getSession)
	s.handleAnybody("POST", "/session", s.startSession)
	s.handleAnybody("DELETE", "/session", s.endSession)
	s.handleSSO()
	s.routes.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		apistatus.Write(w, apistatus.Errorf(http.StatusNotFound, "the API has no %s %s", r.Method, r.URL.Path))
	})
	return s
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set(v1alpha1.APIHeader, ops.Version())
	s.routes.ServeHTTP(w, r)
}

func (s *Server) handle(method, route string, serve func(*call) error) {
	s.handleAnybody(method, route, func(c *call) (err error) {
		if c.person, err = s.Sessions.Authenticate(c.Request); err != nil {
			return err
		}
		return serve(c)
	})
}

func (s *Server) handleAnybody(method, route string, serve func(*call) error) {
	s.routes.HandleFunc(method+" "+v1alpha1.APIPath+route, func(w http.ResponseWriter, r *http.Request) {
		if err := serve(&call{Request: r, w: w}); err != nil {
			apistatus.Write(w, err)
		}
	})
}

func (s *Server) view() summary.Fleet {
	return summary.Fleet{State: s.Feed.Current(), Roster: s.Roster}
}

func (s *Server) allow(c *call, verb, resource, subresource, name string) error {
	return s.Authorize(c.Context(), c.person, access.Permission{Verb: verb, Resource: resource, Subresource: subresource, Name: name})
}

// audit records something that a person has done.
func (s *Server) audit(c *call, action string, fields logrus.Fields) {
	s.Log.WithFields(fields).WithFields(logrus.Fields{"user": c.person.Name, "action": action}).Info("Request")
}

// hubFailure keeps the management cluster's verdict on the principal from passing for one on the person.
func hubFailure(err error) error {
	return apierrors.NewServiceUnavailable("the management cluster did not take the request: " + err.Error())
}

func readBody[T any](c *call) (T, error) { return readBodyWithin[T](c, bodyBytes) }

func readBodyWithin[T any](c *call, bytes int64) (body T, err error) {
	if c.ContentLength == 0 {
		return body, nil
	}
	decoder := json.NewDecoder(http.MaxBytesReader(c.w, c.Body, bytes))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&body); err != nil {
		return body, apierrors.NewBadRequest("the request's body: " + err.Error())
	}
	return body, nil
}

// answer ends a call. A client that has gone cannot be told that the answer failed.
func answer[T any](c *call, body T) error {
	_ = json.NewEncoder(c.w).Encode(body)
	return nil
}
