package api

import (
	"context"
	"net/http"
	"time"

	"github.com/sirupsen/logrus"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/hubward/hubward/internal/identity/access"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/liveplan"
)

var planClusters = access.Permission{Verb: "create", Resource: "clusters", Subresource: "plan"}

// planner returns what a person may plan. One who may get some projects and not all is kept to those even if they see
// the whole fleet, since unbounded content would be rendered and tried with the agent's own rights.
func (r *rights) planner() (caller liveplan.Caller, err error) {
	granted, team, err := r.grantedClusters(planClusters, nil)
	if err != nil {
		return caller, err
	}
	denied, everyProject, wholeFleet := r.authorize(planClusters), r.authorize(getProjects), r.authorize(listClusters)
	for _, err := range []error{denied, everyProject, wholeFleet} {
		if err != nil && !apierrors.IsForbidden(err) {
			return caller, err
		}
	}
	if denied != nil && len(granted) == 0 {
		return caller, denied
	}
	if !r.view.State.Evaluated() {
		return caller, apierrors.NewServiceUnavailable("the hub has not evaluated the control repo yet, so there is nothing to plan against")
	}
	person := r.call.person
	caller.AnyCluster = denied == nil && person.Only == nil
	switch {
	case everyProject == nil:
	case team != nil:
		caller.Team = team
	case wholeFleet != nil:
		seen, _, err := r.grantedClusters(getClusters, nil)
		if err != nil {
			return caller, err
		} else if len(seen) == 0 {
			return caller, alsoLacking(everyProject, "a plan also takes get on a project, or on its clusters")
		}
		caller.AnyCluster, caller.May = false, func(cluster string) bool { return granted[cluster] && seen[cluster] }
		return caller, nil
	}
	anyCluster := caller.AnyCluster
	caller.May = func(cluster string) bool { return anyCluster || granted[cluster] }
	return caller, nil
}

func (s *Server) getPlanBase(c *call) error {
	rights := s.rights(c)
	caller, err := rights.planner()
	if err != nil {
		return err
	}
	return answer(c, s.Planner.Base(rights.view, caller))
}

// plan answers with a line for each cluster as its agent does. A blank line is a heartbeat.
func (s *Server) plan(c *call) error {
	// Nobody's upload is held before they are known to be allowed one.
	if _, err := s.rights(c).planner(); err != nil {
		return err
	}
	release, err := s.Planner.Reserve(c.Context(), c.ContentLength)
	if err != nil {
		return err
	}
	defer release()
	controller := http.NewResponseController(c.w)
	_ = controller.SetReadDeadline(time.Now().Add(limit.LiveDiffUploadTime)) // Both of our protocols have deadlines.
	upload, err := s.Planner.Read(c.Body)
	if err != nil {
		return err
	}
	_ = controller.SetReadDeadline(time.Time{})
	// The wait may have outlasted a commit.
	rights := s.rights(c)
	caller, err := rights.planner()
	if err != nil {
		return err
	}
	s.audit(c, "plan", logrus.Fields{"clusters": upload.Clusters()})
	ctx, cancel := context.WithCancel(c.Context())
	defer cancel()
	streamPlans(s.Planner.Plan(ctx, rights.view, caller, upload), func(line []byte) {
		if ctx.Err() == nil && !writeLine(c.w, controller, line) {
			cancel()
		}
	})
	return nil
}

func streamPlans(plans <-chan v1alpha1.ClusterPlan, write func(line []byte)) {
	heartbeat := time.NewTicker(watchReview)
	defer heartbeat.Stop()
	for line := []byte("\n"); ; {
		write(line)
		select {
		case plan, more := <-plans:
			if !more {
				return
			}
			line, _ = encodeLine(func() (v1alpha1.ClusterPlan, error) { return plan, nil }) // It has only texts and numbers.
		case <-heartbeat.C:
			line = []byte("\n")
		}
	}
}
