package remote

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/hubward/hubward/cmd/internal/cli"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

type approveFlags struct {
	connection
	filter
	format      cli.Format
	plans       []string
	yes, dryRun bool
}

func newApproveCommand() *cobra.Command {
	var flags approveFlags
	command := &cobra.Command{
		Use:   "approve [CLUSTER...]",
		Short: "Show the deletions and manual changes that wait, and approve them",
		Long: `Approve shows each plan that waits for a person, with every object in it, and asks. An approval covers that
exact plan: if the plan changes before the agent acts, it waits again.

Without a terminal, name the plans with --plan, or take all that are shown with --yes.`,
		Example: `  hubward approve
  hubward approve east-1 --dry-run
  hubward approve --appset streams --yes`,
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
	return command
}

func (f *approveFlags) run(command *cobra.Command) error {
	client, err := f.connect()
	if err != nil {
		return err
	}
	plans, err := f.find(command.Context(), client)
	if err != nil {
		return err
	}
	out := command.OutOrStdout()
	if f.format == "" {
		shown := newPage(out)
		drawExactPlans(shown, plans)
		if err := shown.writeTo(out); err != nil {
			return err
		}
	}
	if len(plans) > 0 && !f.dryRun {
		if err = f.confirm(command, len(plans)); err == nil {
			err = f.approve(command, client, plans)
		}
	}
	if f.format != "" {
		err = errors.Join(err, f.format.Print(out, map[string][]clusterPlan{"plans": plans}))
	}
	return err
}

func (f *approveFlags) find(ctx context.Context, client *client) ([]clusterPlan, error) {
	query, err := f.query(false)
	if err != nil {
		return nil, err
	}
	status, err := get[*v1alpha1.FleetStatus](ctx, client, "/fleet", query)
	if err != nil {
		return nil, err
	}
	plans := waitingPlans(status.Clusters)
	if len(f.plans) == 0 {
		return plans, nil
	}
	for _, id := range f.plans {
		if !slices.ContainsFunc(plans, func(plan clusterPlan) bool { return plan.ID == id }) {
			return nil, fmt.Errorf("no plan %q waits: it has changed or been carried out, so look again", id)
		}
	}
	return slices.DeleteFunc(plans, func(plan clusterPlan) bool { return !slices.Contains(f.plans, plan.ID) }), nil
}

func (f *approveFlags) confirm(command *cobra.Command, plans int) error {
	if f.yes || len(f.plans) > 0 {
		return nil
	}
	if f.format != "" {
		return errors.New("nothing was approved: add --plan ID or --yes, or --dry-run only to look")
	}
	if cli.Confirm(command, "\nApprove "+cli.Count(plans, "plan")+"?") {
		return nil
	}
	return errors.New("nothing was approved; to approve without being asked, add --plan ID or --yes")
}

func (f *approveFlags) approve(command *cobra.Command, client *client, plans []clusterPlan) (failures error) {
	approved := 0
	for i, plan := range plans {
		_, err := post[v1alpha1.Approval](command.Context(), client, v1alpha1.ApproveCall{Plan: plan.ID}, "clusters", plan.Cluster, "approve")
		if plans[i].Approved = err == nil; plans[i].Approved {
			approved++
		}
		failures = errors.Join(failures, err)
	}
	if f.format == "" && approved > 0 {
		fmt.Fprintf(command.OutOrStdout(), "\nApproved %s.\n", cli.Count(approved, "plan"))
	}
	return failures
}
