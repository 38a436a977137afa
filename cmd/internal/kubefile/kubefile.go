// Package kubefile builds the kubeconfigs that reach clusters through a principal, and merges them into people's files.
package kubefile

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"
	clientcmdv1 "k8s.io/client-go/tools/clientcmd/api/v1"

	"github.com/hubward/hubward/cmd/internal/cli"
)

// principalContext names the one context of a kubeconfig that has no cluster to reach.
const principalContext = "hubward"

// Build gives each cluster a context; the name "" stands for the principal alone. Clusters and users are named after
// the address, so that they collide with no others.
func Build(address string, trust clientcmdv1.Cluster, clusters []string, credential func(cluster string) clientcmdv1.AuthInfo) *clientcmdv1.Config {
	config := &clientcmdv1.Config{APIVersion: "v1", Kind: "Config"}
	for _, name := range clusters {
		server := trust
		if server.Server = "https://" + address; name != "" {
			server.Server += "/clusters/" + name
		}
		contextName := cmp.Or(name, principalContext)
		entry := contextName + "@" + address
		config.CurrentContext = cmp.Or(config.CurrentContext, contextName)
		config.Clusters = append(config.Clusters, clientcmdv1.NamedCluster{Name: entry, Cluster: server})
		config.AuthInfos = append(config.AuthInfos, clientcmdv1.NamedAuthInfo{Name: entry, AuthInfo: credential(name)})
		config.Contexts = append(config.Contexts, clientcmdv1.NamedContext{Name: contextName, Context: clientcmdv1.Context{Cluster: entry, AuthInfo: entry}})
	}
	return config
}

// Merge adds a kubeconfig to a file and tells the person. It returns what the first context is called there.
func Merge(command *cobra.Command, file string, config *clientcmdv1.Config) (first string, err error) {
	renamed, err := mergeKubeconfig(file, config)
	if err != nil {
		return "", err
	}
	for _, context := range config.Contexts {
		if name, taken := renamed[context.Name]; taken {
			fmt.Fprintln(command.ErrOrStderr(), cli.Printable(fmt.Sprintf("warning: the file has another context called %s, so Hubward's is called %s", context.Name, name)))
		}
	}
	_, err = fmt.Fprintf(command.OutOrStdout(), "%s merged into %s\n", cli.Count(len(config.Contexts), "context"), file)
	return cmp.Or(renamed[config.CurrentContext], config.CurrentContext), err
}
