package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/hubward/hubward/cmd/internal/cli"
	"github.com/hubward/hubward/internal/identity/auth"
	"github.com/hubward/hubward/internal/identity/grant"
	"github.com/hubward/hubward/internal/identity/revocation"
	"github.com/hubward/hubward/internal/kube/hub"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func newClusterCommand() *cobra.Command {
	var flags hubFlags
	command := &cobra.Command{
		Use:   "cluster",
		Short: "Let clusters join, list them, and shut them out",
		Long: `Let workload clusters join the hub, list them, and shut them out. These commands use the management
cluster's kubeconfig. What a cluster runs is up to the control repo's cluster map.`,
		Example: `  hubward cluster join-token east-1
  hubward cluster list`,
	}
	flags.addTo(command)
	command.AddCommand(newJoinTokenCommand(&flags), newClusterListCommand(&flags), newRevokeCommand(&flags), newRemoveCommand(&flags))
	return command
}

func newClusterListCommand(flags *hubFlags) *cobra.Command {
	var format cli.Format
	var selector string
	command := &cobra.Command{
		Use:   "list",
		Short: "List the hub's clusters",
		Long:  "List the hub's Cluster objects, with each agent's connection and how long its certificate has left.",
		Example: `  hubward cluster list
  hubward cluster list --selector env=prod -o json`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			client, err := flags.connect()
			if err != nil {
				return err
			}
			clusters, err := listClusters(command.Context(), client, selector)
			if err != nil {
				return err
			}
			if format != "" {
				return format.Print(command.OutOrStdout(), map[string][]v1alpha1.Cluster{"clusters": append([]v1alpha1.Cluster{}, clusters...)})
			}
			if len(clusters) == 0 {
				tell(command, "No clusters found. `hubward cluster join-token NAME` lets one join.")
				return nil
			}
			rows := [][]string{{"NAME", "CONNECTION", "COMMIT", "HEALTHY", "AGENT", "CERTIFICATE", "MESSAGE"}}
			for _, cluster := range clusters {
				status := cluster.Status
				rows = append(rows, []string{
					cluster.Name, string(connection(&cluster)), cmp.Or(status.ShortCommit, "-"), fmt.Sprintf("%d/%d", status.Apps.Healthy, status.Apps.Total),
					cmp.Or(status.AgentVersion, "-"), certificateLeft(cluster.Spec.Agent), cmp.Or(cluster.Spec.Agent.Conflict(cluster.Name), status.Message),
				})
			}
			return printTable(command.OutOrStdout(), rows)
		},
	}
	command.Flags().StringVarP(&selector, "selector", "l", "", "only clusters whose keys match this label `selector`")
	cli.AddFormatFlag(command, &format)
	return command
}

// connection goes by the spec where that decides, since the status lags it while no principal runs.
func connection(cluster *v1alpha1.Cluster) v1alpha1.Connection {
	switch {
	case cluster.Spec.Agent.Revoked:
		return v1alpha1.ConnectionRevoked
	case cluster.Spec.Agent.Key == "":
		return v1alpha1.ConnectionNotJoined
	case cluster.Status.Connection == v1alpha1.ConnectionConnected:
		return v1alpha1.ConnectionConnected
	}
	return v1alpha1.ConnectionDisconnected
}

func certificateLeft(agent v1alpha1.AgentIdentity) string {
	switch {
	case !agent.Joined() || agent.Expires == nil:
		return "-"
	case agent.Expires.After(time.Now()):
		return duration.HumanDuration(time.Until(agent.Expires.Time)) + " left"
	}
	return "expired"
}

func newRevokeCommand(flags *hubFlags) *cobra.Command {
	return &cobra.Command{
		Use:   "revoke NAME...",
		Short: "Shut a cluster's agent out",
		Long: `Refuse a cluster's certificate from now on, end its sessions and tunnels, and cancel its unused join
tokens. Nothing on the cluster is deleted. It can join again with a new token made for it by name.`,
		Example:           "  hubward cluster revoke east-1",
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: flags.completeClusters,
		RunE: shutOut(flags, "revoked", func(ctx context.Context, client *hub.Client, name string) error {
			return client.EditCluster(ctx, name, func(spec *v1alpha1.ClusterSpec) error {
				spec.Agent.Revoked, spec.Agent.NextKey = true, ""
				return nil
			})
		}),
	}
}

func newRemoveCommand(flags *hubFlags) *cobra.Command {
	return &cobra.Command{
		Use:   "remove NAME...",
		Short: "Make the hub forget a cluster",
		Long: `Delete a cluster's Cluster object, which shuts its agent out, and cancel its unused join tokens. The name
is then free, also for reusable tokens. Nothing on the cluster is deleted, and the cluster map is not changed.`,
		Example:           "  hubward cluster remove east-1",
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: flags.completeClusters,
		RunE: shutOut(flags, "removed", func(ctx context.Context, client *hub.Client, name string) error {
			return client.Clusters.Delete(ctx, name, metav1.DeleteOptions{})
		}),
	}
}

// shutOut cancels each cluster's tokens first, so that none can undo what act then does.
func shutOut(flags *hubFlags, done string, act func(ctx context.Context, client *hub.Client, name string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, names []string) error {
		client, err := flags.connect()
		if err != nil {
			return err
		}
		var failed error
		for _, name := range names {
			cancelled, err := revocation.Tokens(command.Context(), client, func(token *grant.Grant) bool {
				return token.Kind == auth.JoinToken && !token.Reusable && token.Subject == name
			})
			if err == nil {
				err = forGood(command.Context(), client, name, act)
			}
			switch {
			case err == nil || apierrors.IsNotFound(err) && len(cancelled) > 0:
				_, _ = fmt.Fprintf(command.OutOrStdout(), "cluster %s %s\n", name, done)
			case apierrors.IsNotFound(err):
				tell(command, "error: %v", errNoCluster(name))
				failed = cli.ErrReported
			default:
				tell(command, "error: cluster %s: %v", name, err)
				failed = cli.ErrReported
			}
		}
		return failed
	}
}

// forGood also records that the agent is out, so that no backup lets it in again.
func forGood(ctx context.Context, client *hub.Client, name string, act func(ctx context.Context, client *hub.Client, name string) error) error {
	cluster, err := client.Clusters.Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	unrecorded := revocation.Agent(ctx, client, cluster.Spec.Agent)
	return errors.Join(act(ctx, client, name), unrecorded)
}

func errNoCluster(name string) error {
	return fmt.Errorf("the hub has no cluster %q: `hubward cluster list` shows those it has", name)
}
