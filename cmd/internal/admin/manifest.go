package admin

import (
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/hubward/hubward/cmd/internal/agentmanifest"
	"github.com/hubward/hubward/cmd/internal/cli"
	"github.com/hubward/hubward/internal/kube/hub"
)

// principalDeployment is the name that the principal's chart gives it.
const principalDeployment = "hubward-principal"

// manifestOptions turn a join token into the manifests of an agent that uses it.
type manifestOptions struct {
	wanted     bool
	valuesFile string
	agent      agentmanifest.Options
}

func (m *manifestOptions) addTo(command *cobra.Command) {
	flags := command.Flags()
	flags.BoolVar(&m.wanted, "manifest", false, "print all that the cluster needs, token included, for kubectl apply")
	flags.StringVar(&m.agent.Image, "image", "", "with --manifest: the agent's `image` (default: the principal's)")
	flags.StringVar(&m.agent.Namespace, "agent-namespace", hub.DefaultNamespace, "with --manifest: the agent's `namespace`")
	flags.StringVar(&m.valuesFile, "values", "", "with --manifest: a `file` of values for the agent's Helm chart")
	command.MarkFlagsMutuallyExclusive("manifest", "output")
}

// prepare finds mistakes before a token is issued.
func (m *manifestOptions) prepare(command *cobra.Command, reusable bool) (err error) {
	if !m.wanted {
		for _, flag := range []string{"image", "agent-namespace", "values"} {
			if command.Flags().Changed(flag) {
				return cli.Usagef("--%s needs --manifest", flag)
			}
		}
		return nil
	}
	if faults := validation.IsDNS1123Label(m.agent.Namespace); len(faults) > 0 {
		return cli.Usagef("--agent-namespace %q: %s", m.agent.Namespace, faults[0])
	}
	if command.Flags().Changed("values") {
		if m.agent.Values, err = os.ReadFile(m.valuesFile); err != nil {
			return cli.Usagef("--values: %w", err)
		}
	}
	if reusable {
		return cli.Usagef("a manifest is for one cluster: drop --reusable, or give the token and each cluster's name to the agent's Helm chart")
	}
	if _, err := agentmanifest.Render(command.Context(), m.agent); err != nil {
		return cli.Usagef("%s: %w", m.valuesFile, err)
	}
	return nil
}

func (m *manifestOptions) print(command *cobra.Command, flags *hubFlags, token string) error {
	m.agent.Token = token
	if m.agent.Image == "" {
		image, err := principalImage(command, flags)
		if m.agent.DefaultImage = image; err != nil && m.valuesFile == "" {
			tell(command, "warning: the agent gets the image that `make image` builds, as the principal's is unknown (%v); --image names another", err)
		}
	}
	manifest, err := agentmanifest.Render(command.Context(), m.agent)
	if err != nil {
		return fmt.Errorf("rendering the agent's chart: %w", err)
	}
	_, err = io.WriteString(command.OutOrStdout(), manifest)
	return err
}

func principalImage(command *cobra.Command, flags *hubFlags) (string, error) {
	client, err := flags.connect()
	if err != nil {
		return "", err
	}
	deployment, err := client.Kube.AppsV1().Deployments(client.Namespace).Get(command.Context(), principalDeployment, metav1.GetOptions{})
	if err != nil {
		return "", err
	}
	for _, container := range deployment.Spec.Template.Spec.Containers {
		if container.Name == "principal" {
			return container.Image, nil
		}
	}
	return "", fmt.Errorf("%s has no container named principal", principalDeployment)
}
