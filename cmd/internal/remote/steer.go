package remote

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/hubward/hubward/cmd/internal/cli"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// brakeTries is how often a pause or an abort looks again at a rollout that moves on under it.
const brakeTries = 5

// steerFlags are those of one action on a rollout.
type steerFlags struct {
	connection
	action    v1alpha1.RolloutAction
	appSet    string
	format    cli.Format
	call      v1alpha1.RolloutCall
	yes, wait bool
	timeout   time.Duration
}

func newRolloutAction(action v1alpha1.RolloutAction, short, more string) *cobra.Command {
	f := steerFlags{action: action}
	if !action.IsBrake() {
		more += "\nOn a terminal it shows the rollout and asks, and is refused if the rollout changes meanwhile."
	}
	command := &cobra.Command{
		Use:     string(action) + " APPSET",
		Short:   short,
		Long:    short + ".\n" + more,
		Example: "  hubward rollout " + string(action) + " streams",
		Args:    cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if command.Flags().Changed("state") && f.call.State == "" {
				return cli.Usagef("--state is empty; take it from 'hubward rollout status -o json'")
			}
			f.appSet = args[0]
			return f.run(command)
		},
	}
	f.addFlags(command)
	cli.AddFormatFlag(command, &f.format)
	flags := command.Flags()
	flags.StringVar(&f.call.State, "state", "", "refuse unless the rollout still has this `state`, as 'hubward rollout status' showed it")
	flags.BoolVarP(&f.yes, "yes", "y", false, "never ask")
	flags.StringVar(&f.call.Reason, "reason", "", "say why, for the history")
	switch action {
	case v1alpha1.RolloutPromote:
		flags.BoolVar(&f.call.Force, "force", false, "pass the wave even if it is not healthy")
		flags.StringVar(&f.call.Wave, "wave", "", "refuse unless it is this wave's turn, and it has not been approved already")
	case v1alpha1.RolloutAbort:
		flags.BoolVar(&f.wait, "wait", false, "exit 0 only once every cluster is back and healthy")
		flags.DurationVar(&f.timeout, "timeout", 10*time.Minute, "how long --wait waits")
	default:
	}
	return command
}

func (f *steerFlags) run(command *cobra.Command) error {
	client, err := f.connect()
	if err != nil {
		return err
	}
	status, err := f.steer(command, client)
	if f.wait && apierrors.IsConflict(err) {
		// An abort that is in force is the one to follow, whoever asked for it.
		if now, _ := f.read(command.Context(), client); now != nil && now.Phase == v1alpha1.RolloutAborted {
			status, err = *now, nil
		}
	}
	if err != nil {
		return err
	}
	switch {
	case f.wait:
		err = f.awaitReturn(command.Context(), client, &status)
	case status.Phase == v1alpha1.RolloutHalted && !f.action.IsBrake():
		err = errors.New("the rollout has halted again")
	}
	return errors.Join(err, show(&screen{out: command.OutOrStdout(), format: f.format}, status, func(p *page) {
		if drawRollout(p, status); status.Returning > 0 && !f.wait {
			p.line("\nFollow the clusters with 'hubward rollout status %s --watch'.", oneLine(status.AppSet))
		}
	}))
}

// steer sends the request with the state that the person gave, or was shown, or else that the rollout has now.
func (f *steerFlags) steer(command *cobra.Command, client *client) (status v1alpha1.RolloutStatus, err error) {
	ctx, call := command.Context(), f.call
	send := func() (v1alpha1.RolloutStatus, error) {
		return post[v1alpha1.RolloutStatus](ctx, client, call, "rollouts", f.appSet, string(f.action))
	}
	if call.State != "" {
		return send()
	}
	read, err := f.read(ctx, client)
	if err != nil {
		return status, err
	} else if read == nil {
		return send()
	}

	call.Rollout, call.State = read.ID, read.State
	if question := f.question(read); question != "" && f.mayAsk(command) {
		shown := newPage(command.OutOrStdout())
		drawRollout(shown, *read)
		if err := shown.writeTo(command.OutOrStdout()); err != nil {
			return status, err
		}
		if !cli.Confirm(command, "\n"+question) {
			return status, errors.New("nothing was done; to go on without being asked, add --yes or --state")
		}
	} else if call.Wave != "" && read.Phase == v1alpha1.RolloutSoaking && !call.Force {
		// Nobody has seen this state, so it must not vouch for ending the soak of a wave that another has just approved.
		call.State = ""
	}

	status, err = send()
	for try := 1; try < brakeTries && f.action.IsBrake() && apierrors.IsConflict(err); try++ {
		// A brake that was pulled without a look is meant for this rollout, however far it has got.
		again, readErr := f.read(ctx, client)
		if readErr != nil || again == nil || again.ID != call.Rollout || again.State == call.State {
			break
		}
		call.State = again.State
		status, err = send()
	}
	return status, err
}

// read returns nil if there is no such rollout, or the person may steer it and not see it. The request's answer says which.
func (f *steerFlags) read(ctx context.Context, client *client) (*v1alpha1.RolloutStatus, error) {
	list, err := get[v1alpha1.RolloutList](ctx, client, "/rollouts", url.Values{"appSet": {f.appSet}})
	if err != nil && !apierrors.IsForbidden(err) {
		return nil, err
	}
	return f.find(list), nil
}

func (f *steerFlags) find(list v1alpha1.RolloutList) *v1alpha1.RolloutStatus {
	for i := range list.Rollouts {
		if list.Rollouts[i].AppSet == f.appSet {
			return &list.Rollouts[i]
		}
	}
	return nil
}

// mayAsk reports whether a person is there. Some CI systems give a job a terminal that nobody reads.
func (f *steerFlags) mayAsk(command *cobra.Command) bool {
	in, isFile := command.InOrStdin().(*os.File)
	return !f.yes && f.format == "" && os.Getenv("CI") == "" && isFile && cli.IsTerminal(in) && cli.IsTerminal(command.OutOrStdout())
}

// question says what the action would do. There is none for a brake, nor for what would be refused or change nothing.
func (f *steerFlags) question(rollout *v1alpha1.RolloutStatus) string {
	wave, promote := oneLine(rollout.Wave), f.action == v1alpha1.RolloutPromote
	switch phase := rollout.Phase; {
	case f.action.IsBrake(), f.call.Wave != "" && f.call.Wave != rollout.Wave:
	case promote && phase == v1alpha1.RolloutAwaitingApproval:
		return fmt.Sprintf("Approve wave %s?", wave)
	case promote && phase == v1alpha1.RolloutSoaking && isBeingChecked(*rollout) && f.call.Force:
		return fmt.Sprintf("Pass wave %s, whatever its checks would say?", wave)
	case promote && phase == v1alpha1.RolloutSoaking && isBeingChecked(*rollout):
		return fmt.Sprintf("End the soak of wave %s, and go on to the next if its checks pass?", wave)
	case promote && phase == v1alpha1.RolloutSoaking:
		return fmt.Sprintf("End the soak of wave %s, and go on to the next?", wave)
	case promote && f.call.Force && (phase == v1alpha1.RolloutProgressing || phase == v1alpha1.RolloutHalted):
		return fmt.Sprintf("Pass wave %s, though it is not healthy?", wave)
	case !promote && phase == v1alpha1.RolloutAborted:
		return fmt.Sprintf("Roll the aborted commit %s out again, from the first wave?", shortCommit(rollout.Commit))
	case !promote && (phase == v1alpha1.RolloutPaused || phase == v1alpha1.RolloutHalted):
		return fmt.Sprintf("Go on at wave %s?", wave)
	}
	return ""
}

// awaitReturn follows an aborted rollout until no cluster is on its way, and keeps status current.
func (f *steerFlags) awaitReturn(ctx context.Context, client *client, status *v1alpha1.RolloutStatus) error {
	ctx, cancel := context.WithTimeout(ctx, f.timeout)
	defer cancel()
	aborted := status.ID
	f.appSet = status.AppSet
	err := watch(ctx, client, "/rollouts", url.Values{"appSet": {f.appSet}}, func(list v1alpha1.RolloutList) (bool, error) {
		now := f.find(list)
		if now != nil && now.ID != aborted && strings.HasPrefix(aborted, now.ID) {
			// This replica has yet to hear of the abort, which adds to the ID.
			return false, nil
		}
		if now != nil {
			*status = *now
		}
		if now == nil || now.ID != aborted {
			return false, errors.New("the abort has ended before every cluster was seen back")
		}
		return now.Returning == 0, nil
	})
	switch {
	case err != nil && !errors.Is(err, context.DeadlineExceeded):
		return err
	case status.NotBackCount > 0:
		return fmt.Errorf("the rollout is aborted, with %s not back", cli.Count(status.NotBackCount, "cluster"))
	case status.UnhealthyCount > 0:
		return fmt.Errorf("the rollout is aborted, with %s not healthy", cli.Count(status.UnhealthyCount, "cluster"))
	}
	return nil
}
