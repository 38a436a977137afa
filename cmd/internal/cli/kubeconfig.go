package cli

import (
	"maps"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/hubward/hubward/internal/ops"
)

// Kubeconfig is the flags that pick a context, with kubectl's defaults.
type Kubeconfig struct {
	Path    string
	Context string
}

// AddFlags adds --kubeconfig and --context; target says what the context should reach.
func (k *Kubeconfig) AddFlags(flags *pflag.FlagSet, target string) {
	flags.StringVar(&k.Path, "kubeconfig", "", "kubeconfig `file` that reaches "+target+" (default: as kubectl)")
	flags.StringVar(&k.Context, "context", "", "kubeconfig context (default: the current one)")
}

func (k *Kubeconfig) rules() *clientcmd.ClientConfigLoadingRules {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = k.Path
	return rules
}

// ContextFor names the first context whose cluster has a server, or none.
func (k *Kubeconfig) ContextFor(server string) (string, error) {
	file, err := k.rules().Load()
	if err != nil {
		return "", err
	}
	for _, name := range slices.Sorted(maps.Keys(file.Contexts)) {
		if cluster := file.Clusters[file.Contexts[name].Cluster]; cluster != nil && strings.TrimRight(cluster.Server, "/") == server {
			return name, nil
		}
	}
	return "", nil
}

// RESTConfig loads the context; in a pod with no kubeconfig, its service account.
func (k *Kubeconfig) RESTConfig() (*rest.Config, error) {
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(k.rules(), &clientcmd.ConfigOverrides{CurrentContext: k.Context}).ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, Usagef("no kubeconfig found: give --kubeconfig or set KUBECONFIG")
	} else if err != nil {
		return nil, err
	}
	config.UserAgent = "hubward/" + ops.Version()
	return config, nil
}
