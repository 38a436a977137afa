package cli

import (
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

// RESTConfig loads the context; in a pod with no kubeconfig, its service account.
func (k *Kubeconfig) RESTConfig() (*rest.Config, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = k.Path
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{CurrentContext: k.Context}).ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, Usagef("no kubeconfig found: give --kubeconfig or set KUBECONFIG")
	} else if err != nil {
		return nil, err
	}
	config.UserAgent = "hubward/" + ops.Version()
	return config, nil
}
