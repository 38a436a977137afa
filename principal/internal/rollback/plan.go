package rollback

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/internal/evaluate/rollout"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/resourceproxy"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/changelog"
	"github.com/hubward/hubward/principal/internal/orders"
	"github.com/hubward/hubward/principal/internal/wanted"
)

// Agents asks the clusters' agents.
type Agents interface {
	Rollback(ctx context.Context, cluster string, query resourceproxy.RollbackQuery) (*resourceproxy.RollbackReply, error)
	History(ctx context.Context, cluster, app string) ([]v1alpha1.Revision, error)
}

// Site is a rollback on one cluster.
type Site struct {
	Cluster string
	// Named says that the person gave the cluster's name.
	Named, Connected bool
	Target           wanted.Target
	// Reported, Pinned and Removal are nil where there is none.
	Reported *v1alpha1.AppStatus
	Pinned   *event.Pin
	Removal  *Removal

	// Effect is what Plan makes of it.
	v1alpha1.Effect

	// answered says that the agent has said what it has, and past is its history.
	answered bool
	past     []v1alpha1.Revision
	// brought is the change behind what the cluster was last told, and awaited what a gate still keeps from it. That has no ID for a
	// removal, and where the hub cannot make it.
	brought uint64
	awaited *v1alpha1.Revision
	// doubt is the latest change that may be behind one of those, if it is not known which is.
	doubt uint64
	// meant is what the log last did to the app, where the hub cannot tell what git wants.
	meant changelog.Part
	// isNew says that a cluster which cannot be asked has had only the app's first content.
	isNew bool
	// against is the change that the pin is against, where its content cannot be named.
	against uint64
	// inPlace says that it is pinned at what it has.
	inPlace bool
	// content is set if the agent has not kept it, and pins are its inputs.
	content *Content
	pins    []byte
}

// Request is one rollback.
type Request struct {
	*Past
	Agents Agents
	State  *wanted.State
	App    string
	// To is the first digits of a content ID or a commit, in lower case, or empty.
	To    string
	Sites []*Site
	// May reports whether the person may put a project's content on a cluster.
	May func(cluster, project string) bool

	log *changelog.Log
}

// Plan gives each site its effect, and changes nothing.
func (r *Request) Plan(ctx context.Context) {
	r.log = r.changes(ctx, r.State)
	each(ctx, r.Sites, r.survey)
	if r.To == "" {
		spare(r.Sites)
	} else {
		r.aim(ctx)
	}
	for _, s := range r.open() {
		s.check()
	}
	r.supply(ctx)

	asked := slices.DeleteFunc(r.open(), func(s *Site) bool { return !s.answered })
	for _, s := range asked[min(len(asked), limit.RollbackDiffs):] {
		s.Unknown = fmt.Sprintf("they are shown only for the first %d clusters", limit.RollbackDiffs)
	}
	asked = asked[:min(len(asked), limit.RollbackDiffs)]
	each(ctx, asked, r.foresee)
	r.maskEarlier(ctx, asked)
}

// open returns the sites that have not been refused.
func (r *Request) open() []*Site {
	return slices.DeleteFunc(slices.Clone(r.Sites), func(s *Site) bool { return s.Refusal != "" })
}

func each(ctx context.Context, sites []*Site, ask func(context.Context, *Site)) {
	ctx, cancel := context.WithTimeout(ctx, limit.QuestionTime)
	defer cancel()
	var asking errgroup.Group
	asking.SetLimit(limit.ConcurrentQuestions)
	for _, s := range sites {
		asking.Go(func() error { ask(ctx, s); return nil })
	}
	_ = asking.Wait() // None fails.
}

// survey finds what a cluster has, and where it would go by default.
func (r *Request) survey(ctx context.Context, s *Site) {
	s.App, s.Unknown = r.App, "its agent is not connected, and goes back when it is"
	s.From = r.revisionOf(s, s.Target.Released)
	if s.Connected {
		reply, err := r.Agents.Rollback(ctx, s.Cluster, resourceproxy.RollbackQuery{App: r.App, WithoutChanges: true})
		if s.Unknown = "its agent did not answer, and goes back when it has the order"; err == nil {
			// A rollback does without the commits if it must.
			s.past, _ = r.Agents.History(ctx, s.Cluster, r.App)
			s.heed(reply)
		}
	}
	if gate := s.Target.Gate; gate != nil && (gate.Kind == event.HoldRollout || gate.Kind == event.HoldWindow) {
		s.awaited = cmp.Or(r.revisionOf(s, s.Target.Wanted), &v1alpha1.Revision{Change: s.removedIn()})
		if s.From != nil && s.awaited.ID == s.From.ID {
			s.awaited = nil
		}
	}
	isRemoved := r.State.Evaluated() && s.Target.Wanted == nil && s.Target.Gate == nil
	if !s.answered && s.From == nil && !isRemoved {
		s.Refusal = "its agent cannot be asked, and the hub cannot tell which content it has"
	}
	var rollouts map[string]*rollout.Progress
	if r.State.Release != nil {
		rollouts = r.State.Release.Rollouts
	}
	s.place(r.log, rollouts)
}

func (s *Site) heed(reply *resourceproxy.RollbackReply) {
	released := s.From
	s.answered, s.Unknown, s.Refusal = true, "", reply.Refusal
	s.From, s.To = recorded(s.past, reply.From), recorded(s.past, reply.To)
	if s.From != nil && released != nil && (s.From.ID == released.ID || s.From.Digest == released.Digest) {
		s.From = recorded([]v1alpha1.Revision{*released}, s.From)
		s.From.ID = released.ID
	}
	// The agent forgets all but the history of an app that it has removed.
	isHealthy := func(revision v1alpha1.Revision) bool { return revision.Outcome == v1alpha1.OutcomeHealthy }
	if at := slices.IndexFunc(s.past, isHealthy); at >= 0 && s.From == nil && s.To == nil && s.Pinned == nil {
		s.Refusal, s.To = "", recorded(s.past, &v1alpha1.Revision{ID: s.past[at].ID, Digest: s.past[at].Digest})
	}
}

func (s *Site) removedIn() uint64 {
	if s.Removal == nil {
		return 0
	}
	return s.Removal.Change
}

func (s *Site) appSet() string {
	if s.Removal != nil && s.Target.AppSet == "" {
		return s.Removal.AppSet
	}
	return cmp.Or(s.Target.AppSet, s.meant.AppSet)
}

// revisionOf describes a target's wanted or released content, which may be nil.
func (r *Request) revisionOf(s *Site, app *evaluate.App) *v1alpha1.Revision {
	if app == nil {
		return nil
	}
	revision, target := &v1alpha1.Revision{ID: app.ContentID().String(), Digest: app.Digest.String()}, s.Target
	target.Released = app
	for _, origin := range r.History.Origins(r.State, s.Cluster, []wanted.Target{target}) {
		revision.Commit, revision.Cause, revision.Change = origin.Commit, origin.Cause, origin.Change
	}
	return revision
}

// check refuses a rollback that would go nowhere.
func (s *Site) check() {
	switch {
	case s.To == nil:
	case parse(s.To.ID).IsZero() || parse(s.To.Digest).IsZero():
		s.Refusal = "the cluster did not have the app then, or could not read it"
	case s.Pinned != nil && s.Pinned.Content.Is(s.To.ID):
		s.leave("it is pinned at that content already")
	case s.From == nil || s.From.ID != s.To.ID:
	case s.Pinned != nil:
		s.Refusal = "that is the content that it would have without its pin: resume it"
	case s.awaited != nil:
		s.holdBack()
	default:
		s.leave("it has that content already")
	}
}

// foresee asks an agent what the rollback would change.
func (r *Request) foresee(ctx context.Context, s *Site) {
	query := resourceproxy.RollbackQuery{App: r.App, Content: parse(s.To.ID), Digest: parse(s.To.Digest)}
	if s.content != nil {
		query.Blobs = s.content.Blobs()
	}
	switch reply, err := r.Agents.Rollback(ctx, s.Cluster, query); {
	case errors.Is(ctx.Err(), context.DeadlineExceeded) && err != nil:
		s.Unknown = "its agent did not answer in time"
	case err != nil:
		s.Unknown = "its agent cannot say what they are"
	case reply.Lacks:
		s.Unknown = "its agent has to fetch and render the content first"
	default:
		s.Refusal, s.Notes, s.Changes, s.ChangeCount = reply.Refusal, append(s.Notes, reply.Notes...), reply.Changes, reply.ChangeCount
	}
}

// Cover adds a site that has not been refused to a pin.
func (s *Site) Cover(order *orders.Order, project string) {
	cover := orders.Cover{Project: project, Pin: new(event.Pin), Terms: orders.Terms{AppSet: s.appSet(), FromChange: changeOf(s.From)}}
	if s.From != nil {
		// A spec that the agent could not read has no content ID.
		cover.Pin.From = parse(cmp.Or(s.From.ID, s.From.Digest))
	} else {
		cover.Pin.Change, cover.Terms.FromChange = s.against, s.against
	}
	if s.To != nil {
		cover.Pin.Content, cover.Pin.Digest = parse(s.To.ID), parse(s.To.Digest)
		cover.Revision = &v1alpha1.Revision{Commit: s.To.Commit, Cause: s.To.Cause, Change: s.To.Change}
	}
	if s.content != nil {
		if order.Inputs == nil {
			order.Inputs = orders.InputsByChange{}
		}
		order.Inputs[s.To.Change] = s.pins
	}
	order.Clusters[s.Cluster] = cover
}

// Shown returns the effect without what only tells one cluster from another, so that equal ones can be grouped.
func (s *Site) Shown() v1alpha1.Effect {
	effect := s.Effect
	brief := func(revision *v1alpha1.Revision) *v1alpha1.Revision {
		if revision == nil || s.Refusal != "" {
			return nil
		}
		return &v1alpha1.Revision{ID: revision.ID, Commit: revision.Commit, Cause: revision.Cause, Change: revision.Change, Outcome: revision.Outcome, Kept: revision.Kept}
	}
	if effect.From, effect.To = brief(s.From), brief(s.To); s.Refusal != "" {
		effect.Unknown, effect.Notes = "", nil
	} else if s.From == nil && !s.inPlace && s.against == 0 {
		effect.Notes = append(effect.Notes, "git has removed the app; the pin ends when git has it again")
	}
	return effect
}
