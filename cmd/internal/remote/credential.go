package remote

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	credentialv1 "k8s.io/client-go/pkg/apis/clientauthentication/v1"
	"k8s.io/client-go/rest"
	clientcmdv1 "k8s.io/client-go/tools/clientcmd/api/v1"

	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const credentialCommand = "credential"

type credentialFlags struct {
	cache         loginCache
	user, cluster string
	lasting       bool
}

func newCredentialCommand() *cobra.Command {
	var flags credentialFlags
	command := &cobra.Command{
		Use:   credentialCommand + " URL",
		Short: "Give kubectl a token, after hubward login",
		Long: `The kubeconfig that "hubward login" writes runs this command. It prints an ExecCredential with a short token,
and gets a new one from the principal when that is due. It never opens a browser.`,
		Example: "  hubward credential https://hubward.example.test --user oidc:oncall@example.test --cluster east-1",
		Args:    cobra.ExactArgs(1),
		RunE:    func(command *cobra.Command, args []string) error { return flags.run(command, args[0]) },
	}
	flags.cache.addFlag(command)
	command.Flags().StringVar(&flags.user, "user", "", "the `name` under which you signed in")
	command.Flags().StringVar(&flags.cluster, "cluster", "", "the `cluster` that gets requests whose path names none")
	command.Flags().BoolVar(&flags.lasting, "lasting", false, "print the sign-in's own token, which lasts as long as it does")
	_ = command.MarkFlagRequired("user") // It fails only for a flag that does not exist.
	return command
}

func (f *credentialFlags) run(command *cobra.Command, given string) error {
	address, err := principalAddress(given)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(command.Context(), requestTimeout)
	defer cancel()
	var status credentialv1.ExecCredentialStatus
	file := f.cache.file(address, f.user)
	err = withLogin(ctx, file, func(kept *login) error {
		if kept == nil {
			return apierrors.NewUnauthorized("you are not signed in as " + f.user)
		} else if f.lasting {
			status.Token = kept.Token
			return nil
		}
		short, err := kept.shortToken(ctx, file, f.cluster)
		status.Token, status.ExpirationTimestamp = short.Token, new(metav1.NewTime(short.Renew))
		return err
	})
	if apierrors.IsUnauthorized(err) {
		return fmt.Errorf("%w\nRun: hubward login https://%s", err, address)
	} else if err != nil {
		return err
	}
	return json.NewEncoder(command.OutOrStdout()).Encode(credentialv1.ExecCredential{
		TypeMeta: metav1.TypeMeta{APIVersion: credentialv1.SchemeGroupVersion.String(), Kind: "ExecCredential"}, Status: &status,
	})
}

// shortToken returns the token for a cluster, and buys one if that is due.
func (l *login) shortToken(ctx context.Context, file, cluster string) (shortToken, error) {
	now := time.Now()
	maps.DeleteFunc(l.Short, func(_ string, short shortToken) bool { return !now.Before(short.Renew) })
	if short, found := l.Short[cluster]; found {
		return short, nil
	}
	client, err := l.connect()
	if err != nil {
		return shortToken{}, err
	}
	bought, err := post[v1alpha1.SSOToken](ctx, client, v1alpha1.SSOTokenCall{Cluster: cluster}, "sso", "token")
	if err != nil {
		return shortToken{}, err
	}
	if l.Short == nil {
		l.Short = map[string]shortToken{}
	}
	l.Short[cluster] = shortToken{Token: bought.Token, Renew: now.Add(limit.CredentialTime / 2)}
	return l.Short[cluster], l.save(file)
}

// execConfig returns what makes a kubeconfig's user for each cluster.
func (c *loginCache) execConfig(address, user string) (func(cluster string) clientcmdv1.AuthInfo, error) {
	program, err := ownCommand()
	if err != nil {
		return nil, err
	}
	args := []string{credentialCommand, "https://" + address, "--user=" + user}
	if c.dir != "" {
		dir, err := filepath.Abs(c.dir)
		if err != nil {
			return nil, err
		}
		args = append(args, "--"+cacheFlag+"="+dir)
	}
	return func(cluster string) clientcmdv1.AuthInfo {
		return clientcmdv1.AuthInfo{Exec: &clientcmdv1.ExecConfig{
			APIVersion: credentialv1.SchemeGroupVersion.String(), Command: program, Args: append(slices.Clone(args), "--cluster="+cluster),
			InteractiveMode: clientcmdv1.NeverExecInteractiveMode, InstallHint: "Install hubward, and run: hubward login https://" + address,
		}}
	}, nil
}

// ownCommand prefers the path that PATH leads to, which outlasts an upgrade where a link's target would not.
func ownCommand() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	if onPath, err := exec.LookPath("hubward"); err == nil {
		found, foundErr := os.Stat(onPath)
		running, runningErr := os.Stat(self)
		if foundErr == nil && runningErr == nil && os.SameFile(found, running) {
			return onPath, nil
		}
	}
	return self, nil
}

// useLastingToken makes a kubeconfig from `hubward login` send its sign-in's own token, so that what is bought with it lasts too.
func useLastingToken(config *rest.Config) {
	if plugin := config.ExecProvider; plugin != nil && len(plugin.Args) > 2 && plugin.Args[0] == credentialCommand && strings.HasPrefix(plugin.Args[2], "--user=") {
		plugin.Args = append(slices.Clone(plugin.Args), "--lasting")
	}
}
