package remote

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"

	"github.com/spf13/cobra"

	"github.com/hubward/hubward/cmd/internal/cli"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

type approveFlags struct {
	connection
	filter
	format                cli.Format
	plans                 []string
	yes, dryRun, withdraw bool
	reason                string
}

func newApproveCommand() *cobra.Command {
	var flags approveFlags
	command := &cobra.Command{
		Use:   "approve [CLUSTER...]",
		Short: "Show the deletions and manual changes that wait, and approve them",
		Long: `Approve shows each plan that waits for a person, with every object in it, and asks. An approval covers that
exact plan: if the plan changes before the agent acts, it waits again.

Without a terminal, name the plans with --plan, or take all that are shown with --yes. It also lists the waves
of rollouts that await approval, which only 'hubward rollout promote' gives.

An approval for a cluster that is offline waits for its agent. Until that is back, --withdraw takes it back.`,
		Example: `  hubward approve
  hubward approve east-1 --dry-run
  hubward approve --appset streams --yes
  hubward approve east-1 --withdraw`,
		RunE: func(command *cobra.Command, clusters []string) error {
			flags.clusters = append(flags.clusters, clusters...)
			return flags.run(command)
		},
	}
	flags.connection.addFlags(command)
	flags.filter.addFlags(command)
	cli.AddFormatFlag(command, &flags.format)
	command.Flags().StringSliceVar(&flags.plans, "plan", nil, "approve the plans with these `IDs`, without asking")
	command.Flags().BoolVarP(&flags.yes, "yes", "y", false, "approve every plan that is shown, without asking")
	command.Flags().BoolVar(&flags.dryRun, "dry-run", false, "only show the plans")
	command.Flags().BoolVar(&flags.withdraw, "withdraw", false, "take back the approvals that no agent has been sent yet")
	command.Flags().StringVar(&flags.reason, "reason", "", "say why, for the history")
	return command
}

func (f *approveFlags) run(command *cobra.Command) error {
	client, err := f.connect()
	if err != nil {
		return err
	}
	query, err := f.query(false)
	if err != nil {
		return err
	}
	status, err := get[*v1alpha1.FleetStatus](command.Context(), client, "/fleet", query)
	if err != nil {
		return err
	}
	plans, err := f.find(status)
	if err != nil {
		return err
	}
	var waves []v1alpha1.RolloutStatus
	if len(f.plans) == 0 && !f.withdraw {
		waves = awaitingWaves(status.Rollouts)
	}
	out := command.OutOrStdout()
	if f.format == "" {
		shown := newPage(out)
		if len(plans) == 0 && len(waves) > 0 {
			shown.line("There is no plan to approve.")
		} else {
			drawExactPlans(shown, plans)
		}
		drawAwaitingWaves(shown, waves, len(waves))
		if err := shown.writeTo(out); err != nil {
			return err
		}
	}
	if !f.dryRun {
		err = f.decide(command, client, plans)
	}
	if f.format != "" {
		err = errors.Join(err, f.format.Print(out, struct {
			Plans    []clusterPlan            `json:"plans"`
			Rollouts []v1alpha1.RolloutStatus `json:"rollouts,omitempty"`
		}{plans, waves}))
	}
	return err
}

func (f *approveFlags) find(status *v1alpha1.FleetStatus) ([]clusterPlan, error) {
	plans := waitingPlans(status.Clusters)
	for _, id := range f.plans {
		if !slices.ContainsFunc(plans, func(plan clusterPlan) bool { return plan.ID == id }) {
			return nil, fmt.Errorf("no plan %q waits: it has changed or been carried out, so look again", id)
		}
	}
	if len(f.plans) > 0 {
		plans = slices.DeleteFunc(plans, func(plan clusterPlan) bool { return !slices.Contains(f.plans, plan.ID) })
	}
	if f.withdraw {
		if plans = withApproval(plans, true); len(plans) == 0 && !f.dryRun {
			return nil, errors.New("nothing was withdrawn: no approval waits for an agent there")
		}
	}
	return plans, nil
}

// decide asks, and then approves the plans or withdraws their approvals. It notes in each plan what came of that.
func (f *approveFlags) decide(command *cobra.Command, client *client, plans []clusterPlan) (failures error) {
	open := withApproval(plans, f.withdraw)
	if len(open) == 0 {
		return nil
	}
	own := len(slices.DeleteFunc(slices.Clone(open), func(plan clusterPlan) bool { return plan.ReadOnly }))
	// A plan that was named, or that is all there is, is sent for the principal to say why not.
	sendsAll := len(f.plans) > 0 || own == 0
	if sendsAll {
		own = len(open)
	}
	if err := f.confirm(command, own); err != nil {
		return err
	}
	var decided []clusterPlan
	for i := range plans {
		if plans[i].Approved != f.withdraw || plans[i].ReadOnly && !sendsAll {
			continue
		}
		if err := f.send(command.Context(), client, &plans[i]); err != nil {
			failures = errors.Join(failures, err)
		} else {
			decided = append(decided, plans[i])
		}
	}
	if f.format == "" && len(decided) > 0 {
		fmt.Fprintf(command.OutOrStdout(), "\n%s\n", f.outcome(decided))
		if left := len(open) - own; left > 0 {
			fmt.Fprintf(command.OutOrStdout(), "Left %s that you may not decide on.\n", cli.Count(left, "plan"))
		}
	}
	return failures
}

func (f *approveFlags) confirm(command *cobra.Command, plans int) error {
	// Withdrawing loses nothing, so only doing it to more than the named clusters asks.
	if f.yes || len(f.plans) > 0 || f.withdraw && len(f.clusters) > 0 {
		return nil
	}
	question, verb, done := "Approve "+cli.Count(plans, "plan"), "approve", "approved"
	if f.withdraw {
		question, verb, done = "Withdraw "+cli.Count(plans, "approval"), "withdraw", "withdrawn"
	}
	if f.format != "" {
		return fmt.Errorf("nothing was %s: add --plan ID or --yes, or --dry-run only to look", done)
	}
	if cli.Confirm(command, "\n"+question+"?") {
		return nil
	}
	return fmt.Errorf("nothing was %s; to %s without being asked, add --plan ID or --yes", done, verb)
}

func (f *approveFlags) send(ctx context.Context, client *client, plan *clusterPlan) error {
	if f.withdraw {
		route := "/clusters/" + url.PathEscape(plan.Cluster) + "/approve/" + url.PathEscape(plan.ID)
		_, err := exchange[v1alpha1.Approval](ctx, client, http.MethodDelete, route, url.Values{"reason": {f.reason}}, nil)
		if err == nil {
			plan.Approved, plan.Approval = false, nil
		}
		return err
	}
	approval, err := post[v1alpha1.Approval](ctx, client, v1alpha1.ApproveCall{Plan: plan.ID, Reason: f.reason}, "clusters", plan.Cluster, "approve")
	if err == nil {
		plan.Approved, plan.Approval = true, &approval
	}
	return err
}

// outcome says what was asked for, and not that it was done, which only an agent can say.
func (f *approveFlags) outcome(decided []clusterPlan) string {
	if f.withdraw {
		return "Withdrew " + cli.Count(len(decided), "approval") + "."
	}
	var away []string
	for _, plan := range decided {
		if plan.Approval.Unsent {
			away = append(away, plan.Cluster)
		}
	}
	text := "Approved " + cli.Count(len(decided), "plan") + "."
	if away = slices.Compact(away); len(away) == 0 {
		return text + " 'hubward wait' tells when the work is carried out."
	}
	return fmt.Sprintf("%s\nWaiting for the agent of %s, which is not connected. Until it is back, --withdraw undoes this.", text, someOf(away, len(away)))
}
