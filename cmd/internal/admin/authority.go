package admin

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/hubward/hubward/cmd/internal/cli"
	"github.com/hubward/hubward/internal/identity/auth"
	"github.com/hubward/hubward/internal/identity/grant"
	"github.com/hubward/hubward/internal/identity/revocation"
	"github.com/hubward/hubward/internal/kube/hub"
)

const rotationPoll = 500 * time.Millisecond

func newAuthorityCommand() *cobra.Command {
	var flags hubFlags
	command := &cobra.Command{
		Use:   "authority",
		Short: "Show the hub's CA, and rotate it and the signing key",
		Long: `Replace the hub's certificate authority and token signing key, in two steps, with no agent dropping out.
These commands use the management cluster's kubeconfig.`,
		Example: `  hubward authority rotate   # add new keys; agents move to them by themselves
  hubward authority status   # see who still needs the old ones
  hubward authority finish   # drop the old keys`,
	}
	flags.addTo(command)
	command.AddCommand(newRotateCommand(&flags), newAuthorityStatusCommand(&flags), newFinishCommand(&flags), newCertificateCommand(&flags))
	return command
}

func newCertificateCommand(flags *hubFlags) *cobra.Command {
	return &cobra.Command{
		Use:   "certificate",
		Short: "Print the CA that people verify the principal with",
		Long: `Print what "hubward login --certificate-authority" takes. It is no secret, but people must get it by a way that
they trust. During a rotation it has both CAs.`,
		Example: "  hubward authority certificate > hubward-ca.crt",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			_, keyring, err := flags.connectWithKeys(command.Context())
			if err != nil {
				return err
			}
			if keyring.PubliclyTrusted {
				tell(command, "The system's roots verify the principal's certificate, so nobody needs a CA.")
			}
			_, err = command.OutOrStdout().Write(keyring.ClientAuthorities())
			return err
		},
	}
}

func newRotateCommand(flags *hubFlags) *cobra.Command {
	return &cobra.Command{
		Use:   "rotate",
		Short: "Start a rotation",
		Long: `Add a new CA and signing key beside the old ones. Connected agents get new certificates within seconds, and
the others when they come back. Tokens are signed with the new key from now on; old ones work until
"hubward authority finish".`,
		Example: "  hubward authority rotate",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			client, err := flags.connect()
			if err != nil {
				return err
			}
			if _, err := auth.EditKeyring(command.Context(), client, (*auth.Keyring).StartRotation); err != nil {
				return err
			}
			_, err = fmt.Fprintln(command.OutOrStdout(), "Rotation started. Issue people new kubeconfigs, then run `hubward authority finish`.")
			return err
		},
	}
}

// rotation is what `authority status -o json` prints.
type rotation struct {
	Rotating bool `json:"rotating"`
	// Authorities are fingerprints, oldest first.
	Authorities []string `json:"authorities"`
	// Clusters and Tokens are those that still need the old keys.
	Clusters []string `json:"clustersOnOldKeys"`
	Tokens   []string `json:"tokensOnOldKeys"`
}

func readRotation(ctx context.Context, client *hub.Client, keyring *auth.Keyring) (*rotation, error) {
	state := &rotation{Rotating: keyring.Rotating(), Authorities: auth.Fingerprints(keyring.Authorities()), Clusters: []string{}, Tokens: []string{}}
	clusters, err := listClusters(ctx, client, "")
	if err != nil {
		return nil, err
	}
	for _, cluster := range clusters {
		if cluster.Spec.Agent.Joined() && cluster.Spec.Agent.Issuer != keyring.Issuer() {
			state.Clusters = append(state.Clusters, cluster.Name)
		}
	}
	tokens, err := grant.NewStore(client).List(ctx)
	for _, token := range tokens {
		if token.Issuer != keyring.Issuer() && time.Now().Before(token.Expires) {
			state.Tokens = append(state.Tokens, token.ID)
		}
	}
	return state, err
}

func newAuthorityStatusCommand(flags *hubFlags) *cobra.Command {
	var format cli.Format
	command := &cobra.Command{
		Use:     "status",
		Short:   "Show how far a rotation has come",
		Long:    "Show the fingerprint of the hub's CA and, during a rotation, which clusters and tokens still need the old keys.",
		Example: "  hubward authority status",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			client, keyring, err := flags.connectWithKeys(command.Context())
			if err != nil {
				return err
			}
			state, err := readRotation(command.Context(), client, keyring)
			if err != nil {
				return err
			}
			if format != "" {
				return format.Print(command.OutOrStdout(), state)
			}
			rows := [][]string{{"CA:", keyring.Issuer()}, {"Rotation:", "none under way"}}
			if state.Rotating {
				rows[1] = []string{"Rotating from:", state.Authorities[0]}
			}
			if state.Rotating || len(state.Clusters) > 0 {
				rows = append(rows, []string{"Clusters on the old keys:", someNames(state.Clusters)}, []string{"Tokens on the old keys:", someNames(state.Tokens)})
			}
			return printTable(command.OutOrStdout(), rows)
		},
	}
	cli.AddFormatFlag(command, &format)
	return command
}

func newFinishCommand(flags *hubFlags) *cobra.Command {
	var timeout time.Duration
	var force bool
	command := &cobra.Command{
		Use:   "finish",
		Short: "Finish a rotation",
		Long: `Wait until every agent has a certificate from the new CA, then drop the old CA and signing key. Kubeconfigs
and join tokens from before the rotation stop working.`,
		Example: "  hubward authority finish --timeout 5m",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			ctx := command.Context()
			client, keyring, err := flags.connectWithKeys(ctx)
			if err != nil {
				return err
			}
			if keyring.Rotating() && !force {
				if err := awaitAgents(ctx, client, keyring, timeout); err != nil {
					return err
				}
			}
			if keyring, err = auth.EditKeyring(ctx, client, (*auth.Keyring).FinishRotation); err != nil {
				return err
			}
			ended, err := revocation.Tokens(ctx, client, func(token *grant.Grant) bool { return token.Issuer != keyring.Issuer() })
			_, _ = fmt.Fprintf(command.OutOrStdout(), "Rotation finished; %s from before it ended.\n", cli.Count(len(ended), "token"))
			return err
		},
	}
	command.Flags().DurationVar(&timeout, "timeout", time.Minute, "how long to wait for agents")
	command.Flags().BoolVar(&force, "force", false, "do not wait; agents on the old CA will need new join tokens")
	return command
}

func awaitAgents(ctx context.Context, client *hub.Client, keyring *auth.Keyring, timeout time.Duration) error {
	// The timeout is not the context's, so that it cuts off no read and the last one names the clusters.
	deadline := time.Now().Add(timeout)
	return wait.PollUntilContextCancel(ctx, rotationPoll, true, func(ctx context.Context) (bool, error) {
		state, err := readRotation(ctx, client, keyring)
		if err != nil || len(state.Clusters) == 0 {
			return true, err
		}
		if time.Now().After(deadline) {
			return true, fmt.Errorf("the old keys are kept, as these clusters still need them: %s. Bring them back, revoke them, or give --force", someNames(state.Clusters))
		}
		return false, nil
	})
}

func someNames(names []string) string { return cmp.Or(cli.SomeOf(names, len(names)), "none") }
