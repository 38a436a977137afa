package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/cmd/internal/cli"
	"github.com/hubward/hubward/cmd/internal/doctor"
	"github.com/hubward/hubward/internal/identity/agentidentity"
	"github.com/hubward/hubward/internal/identity/auth"
	"github.com/hubward/hubward/internal/kube/hub"
)

// The service accounts that the Helm charts make.
const (
	agentAccount     = "hubward-agent"
	principalAccount = "hubward-principal"
)

type doctorOptions struct {
	cluster        hubFlags
	agent          agentidentity.Config
	serviceAccount string
	format         cli.Format
}

func newDoctorCommand() *cobra.Command {
	var options doctorOptions
	command := &cobra.Command{
		Use:   "doctor [NAME]",
		Short: "Say why an agent cannot join or connect",
		Long: `Check the name, address, certificate, token, clock and RBAC that an agent depends on. No token is spent.

With a workload cluster's kubeconfig, or a token, it tries what the agent would, from this machine. With the
management cluster's it checks the principal, and the hub's record of cluster NAME or of every cluster that
is not connected. It exits 1 if a check fails. Like the agent, it reads each flag from HUBWARD_FLAG_NAME too.`,
		Example: `  hubward doctor --context east-1 --token-file east-1.token
  hubward doctor east-1 --context hub
  kubectl -n hubward exec deploy/hubward-agent -- hubward doctor --token-file /etc/hubward/join/token`,
		Args:    cobra.MaximumNArgs(1),
		PreRunE: cli.ReadEnvironment,
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) > 0 {
				options.agent.Name = args[0]
			}
			report, err := options.examine(command.Context())
			if err != nil {
				return err
			}
			if options.format != "" {
				err = options.format.Print(command.OutOrStdout(), report)
			} else {
				err = printReport(command.OutOrStdout(), report)
			}
			if err == nil && report.Failed() {
				return cli.ErrReported
			}
			return err
		},
	}
	flags := command.Flags()
	options.cluster.kubeconfig.AddFlags(flags, "a workload cluster or the management cluster")
	flags.StringVarP(&options.cluster.namespace, "namespace", "n", hub.DefaultNamespace, "the agent's or the principal's namespace")
	flags.StringVar(&options.agent.Token, "token", "", "join `token` to check")
	flags.StringVar(&options.agent.TokenFile, "token-file", "", "`file` with a join token to check")
	flags.StringVar(&options.agent.Name, "name", "", "the cluster's `name`; the same as NAME")
	flags.StringVar(&options.agent.Address, "principal", "", "`HOST:PORT` of the principal, if not the one on record")
	flags.StringVar(&options.serviceAccount, "service-account", "", "service `account` whose RBAC to check (default: the chart's if it exists, else the kubeconfig's user)")
	cli.AddFormatFlag(command, &options.format)
	return command
}

func (o *doctorOptions) examine(ctx context.Context) (*doctor.Report, error) {
	hasToken := o.agent.Token != "" || o.agent.TokenFile != ""
	client, err := o.cluster.connect()
	if hasToken && errors.As(err, new(cli.UsageError)) {
		// There is no kubeconfig, and the token can be checked without one.
		return doctor.Agent(ctx, o.agent, ""), nil
	} else if err != nil {
		return nil, err
	}
	if o.serviceAccount != "" {
		if _, err := client.Kube.CoreV1().ServiceAccounts(client.Namespace).Get(ctx, o.serviceAccount, metav1.GetOptions{}); err != nil {
			return nil, fmt.Errorf("--service-account: %w", err)
		}
	}
	if !hasToken && isHub(ctx, client) {
		return doctor.Hub(ctx, doctor.HubConfig{
			Hub: client, Cluster: o.agent.Name, Address: o.agent.Address, ServiceAccount: cmp.Or(o.serviceAccount, principalAccount),
		}), nil
	}
	o.agent.Kube, o.agent.Namespace = client.Kube, client.Namespace
	return doctor.Agent(ctx, o.agent, cmp.Or(o.serviceAccount, agentAccount)), nil
}

// isHub also recognises a principal that was installed and could never start.
func isHub(ctx context.Context, client *hub.Client) bool {
	core := client.Kube.CoreV1()
	_, keysErr := core.Secrets(client.Namespace).Get(ctx, auth.SecretName, metav1.GetOptions{})
	_, accountErr := core.ServiceAccounts(client.Namespace).Get(ctx, principalAccount, metav1.GetOptions{})
	return keysErr == nil || accountErr == nil
}

func printReport(out io.Writer, report *doctor.Report) error {
	palette := cli.PaletteFor(out)
	paint := map[doctor.Verdict]func(string) string{doctor.OK: palette.Green, doctor.Warning: palette.Yellow, doctor.Failed: palette.Red}
	for _, finding := range report.Findings {
		verdict := paint[finding.Verdict](fmt.Sprintf("%-7s", finding.Verdict))
		if _, err := fmt.Fprintf(out, "%s  %-11s  %s\n", verdict, finding.Check, cli.Printable(finding.Message)); err != nil {
			return err
		}
	}
	return nil
}
