// Package admin holds the commands that work on the management cluster itself, with its kubeconfig:
// letting clusters and people in, shutting them out, and finding out why one cannot get in.
package admin

import (
	"context"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/cmd/internal/cli"
	"github.com/hubward/hubward/internal/identity/auth"
	"github.com/hubward/hubward/internal/kube/hub"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const requestTimeout = 30 * time.Second

// Commands returns the top-level commands of this package.
func Commands() []*cobra.Command {
	return []*cobra.Command{newClusterCommand(), newKubeconfigCommand(), newTokenCommand(), newAuthorityCommand(), newDoctorCommand()}
}

// hubFlags find the principal's namespace on the management cluster.
type hubFlags struct {
	kubeconfig cli.Kubeconfig
	namespace  string
}

func (f *hubFlags) addTo(command *cobra.Command) {
	f.kubeconfig.AddFlags(command.PersistentFlags(), "the management cluster")
	command.PersistentFlags().StringVarP(&f.namespace, "namespace", "n", hub.DefaultNamespace, "the principal's namespace")
}

func (f *hubFlags) connect() (*hub.Client, error) {
	config, err := f.kubeconfig.RESTConfig()
	if err != nil {
		return nil, err
	}
	config.Timeout = requestTimeout
	return hub.NewClient(config, f.namespace)
}

func (f *hubFlags) connectWithKeys(ctx context.Context) (*hub.Client, *auth.Keyring, error) {
	client, err := f.connect()
	if err != nil {
		return nil, nil, err
	}
	keyring, err := auth.LoadKeyring(ctx, client)
	return client, keyring, err
}

// completeClusters offers the names of the hub's clusters to the shell.
func (f *hubFlags) completeClusters(command *cobra.Command, given []string, _ string) (names []string, _ cobra.ShellCompDirective) {
	if client, err := f.connect(); err == nil {
		clusters, _ := listClusters(command.Context(), client, "")
		for _, cluster := range clusters {
			if !slices.Contains(given, cluster.Name) {
				names = append(names, cluster.Name)
			}
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

func listClusters(ctx context.Context, client *hub.Client, selector string) ([]v1alpha1.Cluster, error) {
	list, err := client.Clusters.List(ctx, metav1.ListOptions{LabelSelector: selector})
	if err != nil {
		return nil, fmt.Errorf("listing clusters on the management cluster: %w", err)
	}
	slices.SortFunc(list.Items, func(a, b v1alpha1.Cluster) int { return strings.Compare(a.Name, b.Name) })
	return list.Items, nil
}

func checkIssuingFlags(lifetime time.Duration, address string) error {
	if lifetime <= 0 {
		return cli.Usagef("--ttl must be above zero")
	}
	if host, port, err := net.SplitHostPort(address); address != "" && (err != nil || host == "" || port == "" || strings.Contains(address, "/")) {
		return cli.Usagef("--address must be HOST:PORT, not %q", address)
	}
	return nil
}

// tell writes a line for the person, apart from the output that a script would capture.
func tell(command *cobra.Command, format string, args ...any) {
	_, _ = fmt.Fprintln(command.ErrOrStderr(), cli.Printable(fmt.Sprintf(format, args...)))
}

func printTable(out io.Writer, rows [][]string) error {
	table := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = cli.Printable(strings.Join(strings.Fields(cell), " "))
		}
		if _, err := fmt.Fprintln(table, strings.TrimRight(strings.Join(cells, "\t"), " ")); err != nil {
			return err
		}
	}
	return table.Flush()
}

func formatTime(at time.Time) string { return at.UTC().Format(time.RFC3339) }
