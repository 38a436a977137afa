package admin

import (
	"cmp"
	"maps"
	"net"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"
	clientcmdv1 "k8s.io/client-go/tools/clientcmd/api/v1"
	certutil "k8s.io/client-go/util/cert"

	"github.com/hubward/hubward/cmd/internal/cli"
	"github.com/hubward/hubward/cmd/internal/kubefile"
	"github.com/hubward/hubward/internal/identity/auth"
	"github.com/hubward/hubward/internal/identity/grant"
	"github.com/hubward/hubward/internal/identity/issue"
)

type kubeconfigOptions struct {
	hub             hubFlags
	user            string
	groups          []string
	lifetime        time.Duration
	clusters        []string
	selector        string
	address         string
	authoritiesFile string
	mergeInto       string
	format          cli.Format
}

func newKubeconfigCommand() *cobra.Command {
	var options kubeconfigOptions
	command := &cobra.Command{
		Use:   "kubeconfig [CLUSTER...]",
		Short: "Make a kubeconfig that reaches the clusters through the principal",
		Long: `Print a kubeconfig with a context for each cluster. kubectl reaches the clusters with it, and "hubward status"
and its kin reach the principal. One made for some clusters, by name or selector, reaches no others.

The kubeconfig says who its holder is, and grants nothing: the management cluster's RBAC decides which
clusters they reach, and each cluster's own RBAC what they may do there. Without --user it is for whoever
you are on the management cluster; for any other name or group, you must be allowed to impersonate it there.
A running principal issues it. "hubward token" lists and revokes what was issued.`,
		Example: `  hubward kubeconfig --user oncall --group sre --ttl 8h > fleet.kubeconfig
  hubward kubeconfig --selector env=prod --merge ~/.kube/config`,
		ValidArgsFunction: options.hub.completeClusters,
		RunE: func(command *cobra.Command, names []string) error {
			options.clusters = append(options.clusters, names...)
			return options.run(command)
		},
	}
	options.hub.addTo(command)
	flags := command.Flags()
	flags.StringVar(&options.user, "user", "", "the holder's user `name` (default: yours on the management cluster, with your groups)")
	flags.StringArrayVar(&options.groups, "group", nil, "a `group` of the holder; may be repeated")
	flags.DurationVar(&options.lifetime, "ttl", 24*time.Hour, "how long the kubeconfig works")
	flags.StringSliceVar(&options.clusters, "cluster", nil, "only this `cluster`; may be repeated")
	flags.StringVarP(&options.selector, "selector", "l", "", "only clusters whose keys match this label `selector`")
	flags.StringVar(&options.address, "address", "", "`HOST:PORT` at which the holder reaches the principal (default: the principal's --address)")
	flags.StringVar(&options.authoritiesFile, "certificate-authority", "", "PEM `file` that verifies the server (default: what the principal publishes)")
	flags.StringVar(&options.mergeInto, "merge", "", "add the contexts to this kubeconfig `file` instead of printing them")
	cli.AddFormatFlag(command, &options.format)
	command.MarkFlagsMutuallyExclusive("merge", "output")
	return command
}

func (o *kubeconfigOptions) run(command *cobra.Command) error {
	if err := checkIssuingFlags(o.lifetime, o.address); err != nil {
		return err
	}
	if err := auth.CheckUser(o.user); err != nil && command.Flags().Changed("user") {
		return cli.Usagef("--user: %w", err)
	}
	if err := o.checkChoice(command); err != nil {
		return err
	}
	for _, group := range o.groups {
		if len(auth.OrdinaryGroups([]string{group})) == 0 {
			tell(command, "warning: group %q is left out: system: groups and malformed names count on no cluster", group)
		}
	}
	var authorities []byte
	if o.authoritiesFile != "" {
		certificates, err := certutil.CertsFromFile(o.authoritiesFile)
		if err != nil {
			return err
		}
		authorities = auth.EncodeCertificates(certificates...)
	}
	client, err := o.hub.connect()
	if err != nil {
		return err
	}
	ctx := command.Context()
	answer, err := issue.Ask(ctx, client, issue.Request{User: o.user, Groups: o.groups, Lifetime: o.lifetime, Clusters: o.clusters, Selector: o.selector})
	if err != nil {
		return err
	}
	if err := o.deliver(command, o.build(answer, authorities)); err != nil {
		// Nobody has the tokens, so a record that stays behind does no harm.
		_ = grant.NewStore(client).Delete(ctx, answer.ID)
		return err
	}
	if answer.Powerless {
		tell(command, "note: the management cluster's RBAC does not yet let %q list clusters or reach them (clusters/proxy).\n"+
			"Bind a role in namespace %s, such as the chart's hubward-viewer or hubward-operator.", answer.User, client.Namespace)
	}
	return nil
}

// checkChoice keeps a script's empty variable from giving a kubeconfig for every cluster.
func (o *kubeconfigOptions) checkChoice(command *cobra.Command) error {
	if command.Flags().Changed("cluster") && len(o.clusters) == 0 {
		return cli.Usagef("--cluster names no cluster")
	}
	selector, err := labels.Parse(o.selector)
	if err != nil {
		return cli.Usagef("--selector: %w", err)
	}
	if command.Flags().Changed("selector") && selector.Empty() {
		return cli.Usagef("--selector is empty; leave it out for a kubeconfig that reaches every cluster")
	}
	return nil
}

func (o *kubeconfigOptions) build(answer *issue.Answer, authorities []byte) *clientcmdv1.Config {
	address := cmp.Or(o.address, answer.Address)
	trust := clientcmdv1.Cluster{CertificateAuthorityData: authorities}
	if authorities == nil {
		trust.CertificateAuthorityData = answer.Authorities
		if address != answer.Address {
			// The certificate is for the published address, whichever way leads to it. The principal has checked its form.
			trust.TLSServerName, _, _ = net.SplitHostPort(answer.Address)
		}
	}
	return kubefile.Build(address, trust, slices.Sorted(maps.Keys(answer.Tokens)), func(cluster string) clientcmdv1.AuthInfo {
		return clientcmdv1.AuthInfo{Token: answer.Tokens[cluster]}
	})
}

func (o *kubeconfigOptions) deliver(command *cobra.Command, config *clientcmdv1.Config) error {
	if o.mergeInto == "" {
		return cmp.Or(o.format, cli.YAML).Print(command.OutOrStdout(), config)
	}
	_, err := kubefile.Merge(command, o.mergeInto, config)
	return err
}
