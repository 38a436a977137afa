package remote

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdv1 "k8s.io/client-go/tools/clientcmd/api/v1"
	certutil "k8s.io/client-go/util/cert"

	"github.com/hubward/hubward/cmd/internal/cli"
	"github.com/hubward/hubward/cmd/internal/kubefile"
	"github.com/hubward/hubward/internal/identity/auth"
	"github.com/hubward/hubward/internal/ops"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

type loginFlags struct {
	cache           loginCache
	kubeconfig      string
	authoritiesFile string
	port            uint16
	skipBrowser     bool
}

func newLoginCommand() *cobra.Command {
	var flags loginFlags
	command := &cobra.Command{
		Use:   "login URL",
		Short: "Sign in through a browser, and get a kubeconfig",
		Long: `Login signs you in with the principal's identity provider, and adds a context to your kubeconfig for each cluster
that you may reach. kubectl, "hubward status" and its kin work with those for as long as the provider vouches
for you. Run it again to add clusters that have joined since.

It opens a browser, or the program that BROWSER names, and prints the address as well. The browser must be able
to reach this machine's 127.0.0.1: over SSH, choose a --port and forward it.`,
		Example: `  hubward login https://hubward.example.test
  hubward login https://hubward.example.test --certificate-authority hubward-ca.crt --kubeconfig fleet.kubeconfig`,
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error { return flags.run(command, args[0]) },
	}
	set := command.Flags()
	set.StringVar(&flags.kubeconfig, "kubeconfig", "", "kubeconfig `file` to add the contexts to (default: as kubectl)")
	set.StringVar(&flags.kubeconfig, "merge", "", "the same as --kubeconfig `file`")
	set.StringVar(&flags.authoritiesFile, "certificate-authority", "", "PEM `file` that verifies the principal (default: what the kubeconfig already has for it, or the system's roots)")
	set.Uint16Var(&flags.port, "port", 0, "`port` on 127.0.0.1 that the browser comes back to (default: any free one)")
	set.BoolVar(&flags.skipBrowser, "skip-open-browser", false, "only print the address")
	flags.cache.addFlag(command)
	command.MarkFlagsMutuallyExclusive("kubeconfig", "merge")
	return command
}

// principalAddress returns the HOST:PORT of a URL, which may be that of any view of the page.
func principalAddress(given string) (string, error) {
	if !strings.Contains(given, "://") {
		given = "https://" + given
	}
	parsed, err := url.Parse(given)
	if err != nil || parsed.Scheme != "https" || parsed.Hostname() == "" || parsed.User != nil {
		return "", cli.Usagef("the principal's URL must be https://HOST or https://HOST:PORT")
	}
	return net.JoinHostPort(strings.ToLower(parsed.Hostname()), cmp.Or(parsed.Port(), "443")), nil
}

func (f *loginFlags) run(command *cobra.Command, given string) error {
	address, err := principalAddress(given)
	if err != nil {
		return err
	}
	f.kubeconfig = cmp.Or(f.kubeconfig, clientcmd.NewDefaultPathOptions().GetDefaultFilename())
	kept := &login{Address: address}
	if kept.Authorities, kept.ServerName, err = f.trust(address); err != nil {
		return err
	}
	ctx := command.Context()
	if err := kept.checkPrincipal(ctx); err != nil {
		return err
	}
	if kept.Token, err = f.signIn(command, kept); err != nil {
		return err
	}
	client, err := kept.connect()
	if err != nil {
		return err
	}
	person, err := get[v1alpha1.Session](ctx, client, "/session", nil)
	if err != nil {
		return err
	}
	if err := f.cache.replace(ctx, person.User, kept); err != nil {
		return err
	}
	fmt.Fprintln(command.OutOrStdout(), cli.Printable(fmt.Sprintf("Signed in as %s, in %s", person.User, groupsPhrase(person.Groups))))
	reachable, err := get[v1alpha1.SSOClusters](ctx, client, "/sso/clusters", nil)
	if err != nil {
		return err
	}
	return f.writeKubeconfig(command, kept, person.User, reachable.Clusters)
}

func groupsPhrase(groups []string) string {
	if len(groups) == 0 {
		return "no group"
	}
	return cli.Count(len(groups), "group") + ": " + cli.SomeOf(groups, len(groups))
}

// trust takes only what the person has chosen, now or earlier. Nothing that the server shows is ever trusted for that alone.
func (f *loginFlags) trust(address string) (authorities []byte, serverName string, err error) {
	file, err := (&clientcmd.ClientConfigLoadingRules{Precedence: []string{f.kubeconfig}}).Load()
	if err != nil {
		// Better now than after the trip through the browser.
		return nil, "", err
	}
	if f.authoritiesFile != "" {
		certificates, err := certutil.CertsFromFile(f.authoritiesFile)
		return auth.EncodeCertificates(certificates...), "", err
	}
	var all []byte
	seen := map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(file.Clusters)) {
		cluster := file.Clusters[name]
		if theirs, _ := principalAddress(cluster.Server); theirs == address && !seen[string(cluster.CertificateAuthorityData)] {
			seen[string(cluster.CertificateAuthorityData)] = true
			all, serverName = append(all, cluster.CertificateAuthorityData...), cmp.Or(serverName, cluster.TLSServerName)
		}
	}
	// Entries from before and after a rotation have different CAs, and some in common.
	if certificates, err := certutil.ParseCertsPEM(all); err == nil {
		slices.SortFunc(certificates, func(a, b *x509.Certificate) int { return bytes.Compare(a.Raw, b.Raw) })
		authorities = auth.EncodeCertificates(slices.CompactFunc(certificates, (*x509.Certificate).Equal)...)
	}
	return authorities, serverName, nil
}

func (l *login) connect() (*client, error) {
	return newClient(&rest.Config{
		Host: "https://" + l.Address, BearerToken: l.Token, UserAgent: "hubward/" + ops.Version(),
		TLSClientConfig: rest.TLSClientConfig{CAData: l.Authorities, ServerName: l.ServerName},
	})
}

// checkPrincipal fails before a browser is opened in vain.
func (l *login) checkPrincipal(ctx context.Context) error {
	client, err := l.connect()
	if err != nil {
		return err
	}
	described, err := get[v1alpha1.SSO](ctx, client, "/sso", nil)
	switch {
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return fmt.Errorf("%w\nIf the principal shows a certificate from its own CA, give that CA with --certificate-authority. "+
			"An administrator gets it from `hubward authority certificate`", err)
	case apierrors.IsNotFound(err), err == nil && described.Issuer == "":
		return fmt.Errorf("the principal at %s has no identity provider: it needs --oidc-issuer. Until then, `hubward kubeconfig` makes a kubeconfig", client.origin)
	}
	return err
}

func (f *loginFlags) writeKubeconfig(command *cobra.Command, kept *login, user string, clusters []string) error {
	if len(clusters) == 0 {
		clusters = []string{""}
		fmt.Fprintln(command.ErrOrStderr(), "note: there is no cluster that you may reach with kubectl (get on clusters/proxy), so the one context is for the principal")
	}
	credential, err := f.cache.execConfig(kept.Address, user)
	if err != nil {
		return err
	}
	config := kubefile.Build(kept.Address, clientcmdv1.Cluster{CertificateAuthorityData: kept.Authorities, TLSServerName: kept.ServerName}, clusters, credential)
	first, err := kubefile.Merge(command, f.kubeconfig, config)
	if err != nil {
		return err
	}
	if current, err := (&cli.Kubeconfig{Path: f.kubeconfig}).RESTConfig(); err != nil || !strings.HasPrefix(current.Host+"/", "https://"+kept.Address+"/") {
		fmt.Fprintln(command.ErrOrStderr(), cli.Printable("note: the current context is as it was; try `hubward status --context "+first+"`"))
	}
	return nil
}
