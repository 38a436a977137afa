package api

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/sirupsen/logrus"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"

	"github.com/hubward/hubward/internal/kube/apistatus"
	"github.com/hubward/hubward/internal/ops/wake"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/summary"
	"github.com/hubward/hubward/principal/internal/wanted"
	"github.com/hubward/hubward/principal/internal/waves"
)

const (
	keptRequests = 10
	// leaderPatience outlasts a change of leader.
	leaderPatience = 20 * time.Second
)

var (
	errSecond = errors.New("another request about the rollout as it was shown came first; look again")
	// racing lets each of as many people as the record has room for lose to all the others.
	racing = wait.Backoff{Steps: keptRequests, Duration: 10 * time.Millisecond, Factor: 1.5, Jitter: 1}
)

func (s *Server) getRollouts(c *call) error {
	return answerOrWatch(s, c, func() (*v1alpha1.RolloutList, error) {
		rights := s.rights(c)
		view := rights.view
		filter, err := rights.filter(false)
		if err != nil {
			return nil, err
		}
		if filter.Visible != nil {
			// The status has just the AppSets on the clusters that the person may see.
			return &v1alpha1.RolloutList{Rollouts: view.Status(filter, time.Now()).Rollouts}, nil
		}
		rollouts := view.Rollouts(func(r *wanted.Rollout) bool { return summary.Matches(filter.AppSets, r.AppSet) }, time.Now())
		if filter.MarkRollouts != nil {
			filter.MarkRollouts(rollouts)
		}
		return &v1alpha1.RolloutList{Rollouts: rollouts}, nil
	})
}

// steer returns nil if the person may steer an AppSet's rollout, and their team if that is by its projects.
func (r *rights) steer(appSet string) (*summary.Team, error) {
	denied := r.server.allow(r.call, "create", "appsetstates", "rollout", appSet)
	if !apierrors.IsForbidden(denied) || r.call.person.Only != nil {
		return nil, denied
	}
	var projects []string
	if rollout := r.view.State.Rollout(appSet); rollout != nil {
		projects = r.view.Steerers(rollout)
	}
	team := &summary.Team{Projects: map[string]bool{}}
	for _, project := range projects {
		team.Projects[project] = true
	}
	return team, r.operate(projects, denied, "no rollout of that name is only about projects which they may operate")
}

// actOnRollout leaves a request for the leader, which alone may change a rollout, and waits until it has.
func (s *Server) actOnRollout(c *call) error {
	appSet, rights := c.PathValue("appSet"), s.rights(c)
	team, err := rights.steer(appSet)
	if err != nil {
		return err
	}
	body, err := readBody[v1alpha1.RolloutCall](c)
	if err != nil {
		return err
	}
	state := rights.view.State
	rollout := state.Rollout(appSet)
	if rollout == nil {
		return apistatus.Errorf(http.StatusNotFound, "there is no AppSet %q with a rollout", appSet)
	}
	request := v1alpha1.RolloutRequest{
		Serial: max(time.Now().UnixMilli(), rollout.Progress.Handled+1), Action: v1alpha1.RolloutAction(c.PathValue("action")), By: c.person.Name,
	}
	if err := rollout.Progress.Bind(&request, body, waves.ForRequests(state, rollout, s.Roster, time.Now())); err != nil {
		return refusal(appSet, request, err.Error())
	}
	if err := s.leaveRequest(c.Context(), appSet, &request, rollout.Progress.Handled); errors.Is(err, errSecond) {
		return refusal(appSet, request, err.Error())
	} else if err != nil {
		return hubFailure(err)
	}
	s.audit(c, "rollout "+string(request.Action), logrus.Fields{"appSet": appSet, "wave": request.Wave})
	status, err := s.awaitLeader(c, appSet, request, team)
	if err := s.recordSteering(c, rights.view, rollout, request, body, err); err != nil {
		return err
	}
	return answer(c, status)
}

func refusal(appSet string, request v1alpha1.RolloutRequest, cause string) error {
	return apistatus.Errorf(http.StatusConflict, "cannot %s %s: %s", request.Action, appSet, cause)
}

// leaveRequest adds a request to the hub's record, unless one that the leader has not handled was made about the same state.
// The leader would refuse the second too, but has nowhere to say so if the first ends the rollout of a set that is being removed.
func (s *Server) leaveRequest(ctx context.Context, appSet string, request *v1alpha1.RolloutRequest, handled int64) error {
	raced := func(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }
	return retry.OnError(racing, raced, func() error {
		record, err := s.Hub.AppSetStates.Get(ctx, appSet, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			record, err = s.Hub.AppSetStates.Create(ctx, &v1alpha1.AppSetState{ObjectMeta: metav1.ObjectMeta{Name: appSet}}, metav1.CreateOptions{})
		}
		if err != nil {
			return err
		}
		requests := record.Spec.Requests
		if request.State != "" && slices.ContainsFunc(requests, func(other v1alpha1.RolloutRequest) bool {
			return other.Serial > handled && other.State == request.State
		}) {
			return errSecond
		}
		if len(requests) > 0 {
			request.Serial = max(request.Serial, requests[len(requests)-1].Serial+1)
		}
		requests = append(requests, *request)
		record.Spec.Requests = requests[max(0, len(requests)-keptRequests):]
		_, err = s.Hub.AppSetStates.Update(ctx, record, metav1.UpdateOptions{})
		return err
	})
}

// answerEnded is for a rollout that has ended with its AppSet or its waves, which no brake that was carried out leads to.
func answerEnded(appSet string, request v1alpha1.RolloutRequest) (*v1alpha1.RolloutStatus, error) {
	if request.Action.IsBrake() {
		return nil, refusal(appSet, request, "the rollout has ended since")
	}
	return &v1alpha1.RolloutStatus{
		AppSet: appSet, ID: request.Rollout, Phase: v1alpha1.RolloutComplete, Message: "No wave is left, so every cluster is sent the latest content",
	}, nil
}

func (s *Server) awaitLeader(c *call, appSet string, request v1alpha1.RolloutRequest, team *summary.Team) (*v1alpha1.RolloutStatus, error) {
	ctx, cancel := context.WithTimeout(c.Context(), leaderPatience)
	defer cancel()
	changed := wake.NewKeys()
	s.Feed.Changes.Subscribe(ctx, changed)
	for {
		view := s.view()
		state := view.State
		rollout := state.Rollout(appSet)
		if renamed := slices.IndexFunc(state.Rollouts, func(r *wanted.Rollout) bool { return r.GoesBy(appSet) }); rollout == nil && renamed >= 0 {
			rollout = state.Rollouts[renamed]
		}
		if rollout == nil && state.Evaluated() {
			return answerEnded(appSet, request)
		}
		if rollout != nil {
			switch cause, answered := rollout.Progress.Answer(request.Serial); {
			case answered && cause != "":
				return nil, refusal(appSet, request, cause)
			case answered:
				return view.RolloutFor(team, rollout, time.Now()), nil
			}
		}
		select {
		case <-ctx.Done():
			return nil, apierrors.NewTimeoutError("the request is recorded, but no leading principal has carried it out yet", 0)
		case <-changed.Signal:
		}
	}
}
