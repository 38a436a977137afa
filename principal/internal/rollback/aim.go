package rollback

import (
	"context"
	"errors"
	"fmt"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/render/appspec"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/history"
	"github.com/hubward/hubward/principal/internal/orders"
)

// aim finds on each cluster the content that the request names.
func (r *Request) aim(ctx context.Context) {
	at, err := r.History.InputsAt(ctx, r.To)
	if errors.Is(err, history.ErrForgotten) {
		err = errUnknown
	}
	var unsure []*Site
	for _, s := range r.Sites {
		if !s.answered && s.Refusal != "" {
			continue
		}
		if !s.aim(r.To, at, err) {
			unsure = append(unsure, s)
		}
	}
	if len(unsure) > 0 {
		rebuilt := r.rebuild(ctx, at.Pins, r.App, unsure[0].appSet(), clustersOf(unsure))
		for _, s := range unsure {
			content, err := rebuilt.On(s.Cluster, digest.Digest{})
			s.aimAt(at, content, told(err))
		}
	}
}

// aim reports whether the cluster's own history has settled it. At is nil, for the reason given, if the digits name none of the hub's commits.
func (s *Site) aim(digits string, at *history.Inputs, why error) (settled bool) {
	kept := s.To
	to, err := named(s.past, digits, at != nil)
	settled = to != nil || err != nil || at == nil
	switch {
	case !settled:
		to, settled = hadAt(s.past, at.Change)
	case err == nil && to == nil && !s.answered:
		err = errors.New("its agent cannot be asked for its history, so it takes a commit that is in the hub's")
	case err == nil && to == nil:
		err = why
	}
	if s.Refusal, s.To = "", nil; err != nil {
		s.Refusal = fmt.Sprintf("cannot go to %s: %v", digits, err)
	} else if to != nil {
		s.To = recorded(s.past, &v1alpha1.Revision{ID: to.ID, Digest: to.Digest, Kept: to.Kept || kept != nil && kept.Kept && kept.ID == to.ID})
	}
	return settled
}

// aimAt goes by what a commit's inputs come to. It never takes a cluster forward, past a wave or a window.
func (s *Site) aimAt(at *history.Inputs, content *Content, err error) {
	if err != nil {
		s.Refusal = "the content at that commit cannot be made again: " + err.Error()
		return
	}
	to := recorded(s.past, &v1alpha1.Revision{ID: content.ID.String(), Digest: content.Digest.String()})
	had := to.Outcome != "" || s.From != nil && s.From.ID == to.ID
	switch {
	case !had && s.To != nil:
		return
	case !had && s.Target.Gate != nil && at.Change >= changeOf(s.From):
		s.Refusal = "the content at that commit has not been released to this cluster"
		return
	case to.Change == 0:
		to.Change = at.Change
	}
	if to.Commit == nil && to.Cause == "" {
		to.Commit = &v1alpha1.Commit{SHA: at.Commit}
	}
	s.To = to
}

func clustersOf(sites []*Site) []string {
	clusters := make([]string, len(sites))
	for i, s := range sites {
		clusters[i] = s.Cluster
	}
	return clusters
}

// supply makes the content that agents have not kept, so that a rollback which cannot be served is refused at once.
func (r *Request) supply(ctx context.Context) {
	// Nothing on the cluster says what a project allows now of an app that git has removed.
	vetsRemoved := r.State.Outage() == "" && len(r.State.Result.Projects) > 0
	wants := map[string]sought{}
	for _, s := range r.open() {
		if s.To != nil && !s.inPlace && (!s.To.Kept || s.From == nil && vetsRemoved) {
			wants[s.Cluster] = sought{parse(s.To.ID), s.To.Change, s.appSet()}
		}
	}
	all := r.search(ctx, r.State, orders.Pinning{}, r.App, wants)
	for _, s := range r.Sites {
		switch made, wanted := all[s.Cluster]; {
		case !wanted, made.err != nil && s.To.Kept:
		case made.err != nil:
			s.Refusal = "the agent has not kept that content, and the hub cannot make it again: " + made.err.Error()
		default:
			s.Refusal = r.vet(s, made.Content)
			s.content, s.pins, s.To.Digest, s.To.Change = made.Content, made.pins, made.Digest.String(), made.change
		}
	}
}

// vet says why some earlier content may not run now.
func (r *Request) vet(s *Site, content *Content) string {
	if !r.State.Evaluated() {
		return "the hub cannot tell what the app's project allows until it has read the control repo"
	} else if !r.May(s.Cluster, content.Project) {
		return "that content was another project's, for which you may not roll back"
	}
	spec, err := appspec.Decode(content.Spec)
	if err == nil {
		err = r.State.Result.Readmit(spec, s.Target.Wanted)
	}
	if err != nil {
		return "that content is not allowed now: " + err.Error()
	}
	return ""
}
