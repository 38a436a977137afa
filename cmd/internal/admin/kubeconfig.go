package admin

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/spf13/cobra"
	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clientcmdv1 "k8s.io/client-go/tools/clientcmd/api/v1"
	certutil "k8s.io/client-go/util/cert"

	"github.com/hubward/hubward/cmd/internal/cli"
	"github.com/hubward/hubward/internal/identity/access"
	"github.com/hubward/hubward/internal/identity/auth"
	"github.com/hubward/hubward/internal/identity/grant"
	"github.com/hubward/hubward/internal/kube/hub"
)

// principalContext names the one context of a kubeconfig for a hub that has no clusters yet.
const principalContext = "hubward"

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
		Long: `Print a kubeconfig with a context for each cluster, or for those named or selected. kubectl reaches the
clusters with it, and "hubward status" and its kin reach the principal.

The kubeconfig says who its holder is, and grants nothing: the management cluster's RBAC decides which
clusters they reach, and each cluster's own RBAC what they may do there. Without --user it is for whoever
you are on the management cluster. "hubward token" lists and revokes what was issued.`,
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
	ctx := command.Context()
	client, keyring, err := o.hub.connectWithKeys(ctx)
	if err != nil {
		return err
	}
	person, err := o.holder(command, client)
	if err != nil {
		return err
	}
	names, err := o.chooseClusters(ctx, client)
	if err != nil {
		return err
	}
	record := grant.New(keyring, auth.PersonToken, person.Name, o.lifetime)
	record.Groups = person.Groups
	config, err := o.build(keyring, record, names)
	if err != nil {
		return err
	}
	store := grant.NewStore(client)
	if err := store.Save(ctx, record); err != nil {
		return err
	}
	if err := o.deliver(command, config); err != nil {
		// Nobody has the tokens, so a record that stays behind does no harm.
		_ = store.Delete(ctx, record.ID)
		return err
	}
	warnIfPowerless(command, client, person, names[0])
	return nil
}

func (o *kubeconfigOptions) holder(command *cobra.Command, client *hub.Client) (auth.Person, error) {
	for _, group := range o.groups {
		if len(auth.OrdinaryGroups([]string{group})) == 0 {
			tell(command, "warning: group %q is left out: system: groups and malformed names count on no cluster", group)
		}
	}
	if o.user != "" {
		return auth.PersonNamed(o.user, o.groups)
	}
	review, err := client.Kube.AuthenticationV1().SelfSubjectReviews().Create(command.Context(), new(authenticationv1.SelfSubjectReview), metav1.CreateOptions{})
	if err != nil {
		return auth.Person{}, fmt.Errorf("asking the management cluster who you are (or give --user): %w", err)
	}
	person, err := auth.PersonNamed(review.Status.UserInfo.Username, slices.Concat(review.Status.UserInfo.Groups, o.groups))
	if err != nil {
		return person, cli.Usagef("give --user, since your own name will not do: %w", err)
	}
	return person, nil
}

// chooseClusters returns at least one name; "" stands for the principal alone.
func (o *kubeconfigOptions) chooseClusters(ctx context.Context, client *hub.Client) ([]string, error) {
	clusters, err := listClusters(ctx, client, o.selector)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, cluster := range clusters {
		if len(o.clusters) == 0 || slices.Contains(o.clusters, cluster.Name) {
			names = append(names, cluster.Name)
		}
	}
	missing := slices.IndexFunc(o.clusters, func(name string) bool { return !slices.Contains(names, name) })
	switch {
	case missing >= 0 && o.selector != "":
		return nil, fmt.Errorf("no cluster %q matches the selector %q", o.clusters[missing], o.selector)
	case missing >= 0:
		return nil, errNoCluster(o.clusters[missing])
	case len(names) > 0:
		return names, nil
	case o.selector != "":
		return nil, fmt.Errorf("no cluster matches the selector %q", o.selector)
	}
	return []string{""}, nil
}

// build makes the kubeconfig. Its clusters and users are named after the address, so that they collide with no others.
func (o *kubeconfigOptions) build(keyring *auth.Keyring, record *grant.Grant, names []string) (*clientcmdv1.Config, error) {
	trust, err := o.trust(keyring)
	if err != nil {
		return nil, err
	}
	address := cmp.Or(o.address, keyring.Address)
	config := &clientcmdv1.Config{APIVersion: "v1", Kind: "Config", CurrentContext: cmp.Or(names[0], principalContext)}
	for _, name := range names {
		claims := record.Claims()
		claims.Cluster = name
		token, err := keyring.Sign(auth.PersonToken, claims)
		if err != nil {
			return nil, err
		}
		server := trust
		if server.Server = "https://" + address; name != "" {
			server.Server += "/clusters/" + name
		}
		contextName := cmp.Or(name, principalContext)
		entry := contextName + "@" + address
		config.Clusters = append(config.Clusters, clientcmdv1.NamedCluster{Name: entry, Cluster: server})
		config.AuthInfos = append(config.AuthInfos, clientcmdv1.NamedAuthInfo{Name: entry, AuthInfo: clientcmdv1.AuthInfo{Token: token}})
		config.Contexts = append(config.Contexts, clientcmdv1.NamedContext{Name: contextName, Context: clientcmdv1.Context{Cluster: entry, AuthInfo: entry}})
	}
	return config, nil
}

func (o *kubeconfigOptions) trust(keyring *auth.Keyring) (server clientcmdv1.Cluster, err error) {
	if o.authoritiesFile != "" {
		authorities, err := certutil.CertsFromFile(o.authoritiesFile)
		server.CertificateAuthorityData = auth.EncodeCertificates(authorities...)
		return server, err
	}
	if !keyring.PubliclyTrusted {
		server.CertificateAuthorityData = slices.Concat(auth.EncodeCertificates(keyring.Authorities()...), keyring.ServingAuthorities)
	}
	if o.address != "" && o.address != keyring.Address {
		// The certificate is for the published address, whichever way leads to it.
		server.TLSServerName, _, err = net.SplitHostPort(keyring.Address)
	}
	return server, err
}

func (o *kubeconfigOptions) deliver(command *cobra.Command, config *clientcmdv1.Config) error {
	if o.mergeInto == "" {
		return cmp.Or(o.format, cli.YAML).Print(command.OutOrStdout(), config)
	}
	renamed, err := mergeKubeconfig(o.mergeInto, config)
	if err != nil {
		return err
	}
	for _, context := range config.Contexts {
		if name, taken := renamed[context.Name]; taken {
			tell(command, "warning: the file has another context called %s, so Hubward's is called %s", context.Name, name)
		}
	}
	_, err = fmt.Fprintf(command.OutOrStdout(), "%s merged into %s\n", cli.Count(len(config.Contexts), "context"), o.mergeInto)
	return err
}

// warnIfPowerless heads off the surprise of a kubeconfig that is refused everything.
func warnIfPowerless(command *cobra.Command, client *hub.Client, person auth.Person, cluster string) {
	for _, permission := range []access.Permission{
		{Verb: "list", Resource: "clusters"},
		{Verb: "get", Resource: "clusters", Subresource: "proxy", Name: cluster},
	} {
		if allowed, err := access.Allowed(command.Context(), client, person, permission); allowed || err != nil {
			return
		}
	}
	tell(command, "note: the management cluster's RBAC does not yet let %q list clusters or reach them (clusters/proxy).\n"+
		"Bind a role in namespace %s, such as the chart's hubward-viewer or hubward-operator.", person.Name, client.Namespace)
}
