package admin

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/hubward/hubward/cmd/internal/cli"
	"github.com/hubward/hubward/internal/identity/auth"
	"github.com/hubward/hubward/internal/identity/grant"
	"github.com/hubward/hubward/internal/identity/revocation"
	"github.com/hubward/hubward/internal/kube/hub"
)

func newTokenCommand() *cobra.Command {
	var flags hubFlags
	command := &cobra.Command{
		Use:   "token",
		Short: "List and revoke kubeconfigs, sign-ins and join tokens",
		Long: `List and revoke what "hubward kubeconfig", "hubward cluster join-token" and single sign-on have issued. All
the tokens in one kubeconfig share one ID. These commands use the management cluster's kubeconfig.`,
		Example: `  hubward token list
  hubward token revoke --user oncall`,
	}
	flags.addTo(command)
	command.AddCommand(newTokenListCommand(&flags), newTokenRevokeCommand(&flags))
	return command
}

func newTokenListCommand(flags *hubFlags) *cobra.Command {
	var format cli.Format
	command := &cobra.Command{
		Use:     "list",
		Short:   "List the tokens that still work",
		Long:    "List the kubeconfigs, sign-ins and join tokens that have not expired, been spent or been revoked. The tokens themselves are not stored.",
		Example: "  hubward token list -o json",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			client, err := flags.connect()
			if err != nil {
				return err
			}
			tokens, err := grant.NewStore(client).List(command.Context())
			if err != nil {
				return err
			}
			tokens = slices.DeleteFunc(tokens, func(token *grant.Grant) bool { return time.Now().After(token.Expires) })
			if format != "" {
				return format.Print(command.OutOrStdout(), map[string][]*grant.Grant{"tokens": tokens})
			}
			if len(tokens) == 0 {
				tell(command, "No tokens found.")
				return nil
			}
			rows := [][]string{{"ID", "KIND", "FOR", "GROUPS", "ISSUED", "EXPIRES", "CLUSTERS"}}
			for _, token := range tokens {
				kind := string(token.Kind)
				if token.Reusable {
					kind += " (reusable)"
				} else if token.SignIn != nil {
					kind += " (sign-in)"
				}
				rows = append(rows, []string{
					token.ID, kind, token.Subject, cmp.Or(strings.Join(token.Groups, ","), "-"), formatTime(token.Issued), formatTime(token.Expires), reach(token),
				})
			}
			return printTable(command.OutOrStdout(), rows)
		},
	}
	cli.AddFormatFlag(command, &format)
	return command
}

func reach(token *grant.Grant) string {
	if token.Kind != auth.PersonToken {
		return "-"
	}
	return cmp.Or(cli.SomeOf(token.Clusters, len(token.Clusters)), "all")
}

func newTokenRevokeCommand(flags *hubFlags) *cobra.Command {
	var user string
	command := &cobra.Command{
		Use:   "revoke [ID...]",
		Short: "Revoke tokens",
		Long: `Revoke tokens by ID, or all of one user's. They stop working at once, and open watches, logs and terminals
end. Restoring the hub from a backup does not bring them back. Clusters that joined with a token stay joined.`,
		Example: `  hubward token revoke k7wq2mzv4xh3n5ra
  hubward token revoke --user oncall`,
		RunE: func(command *cobra.Command, ids []string) error {
			if len(ids) == 0 && user == "" {
				return cli.Usagef("give the IDs of tokens, or --user")
			}
			client, err := flags.connect()
			if err != nil {
				return err
			}
			isUsers := func(token *grant.Grant) bool { return token.Kind == auth.PersonToken && token.Subject == user }
			for i, id := range ids {
				ids[i] = tokenID(id)
			}
			revoked, err := revocation.Tokens(command.Context(), client, func(token *grant.Grant) bool {
				return isUsers(token) || slices.Contains(ids, token.ID)
			})
			for _, token := range revoked {
				_, _ = fmt.Fprintf(command.OutOrStdout(), "token %s for %s revoked\n", token.ID, cli.Printable(token.Subject))
				ids = slices.DeleteFunc(ids, func(id string) bool { return id == token.ID })
			}
			if err != nil {
				return err
			}
			if user != "" {
				err = revokeIDTokens(command, client, user, slices.ContainsFunc(revoked, isUsers))
			}
			if len(ids) > 0 {
				err = errors.Join(err, fmt.Errorf("there is no token %s: `hubward token list` shows those there are", strings.Join(ids, ", ")))
			}
			return err
		},
	}
	command.Flags().StringVar(&user, "user", "", "revoke every kubeconfig, sign-in and ID token of this `user`")
	return command
}

// revokeIDTokens cuts off what the identity provider has given a user, of which the hub has no record.
func revokeIDTokens(command *cobra.Command, client *hub.Client, user string, hadTokens bool) error {
	keyring, err := auth.LoadKeyring(command.Context(), client)
	if err != nil {
		return err
	}
	switch provider := keyring.Provider; {
	case provider.Issuer != "" && strings.HasPrefix(user, provider.UserPrefix):
	case hadTokens:
		return nil
	case provider.Issuer != "":
		return fmt.Errorf("user %q has no tokens; the names of those who sign in with %s start with %q", user, provider.Issuer, provider.UserPrefix)
	default:
		return fmt.Errorf("user %q has no tokens", user)
	}
	if err := revocation.IDTokens(command.Context(), client, user); err != nil {
		return err
	}
	_, _ = fmt.Fprintf(command.OutOrStdout(), "ID tokens issued to %s until now revoked\n", cli.Printable(user))
	if !hadTokens {
		tell(command, "warning: that user had no sign-in and no kubeconfig; check the name against `hubward token list`")
	}
	tell(command, "note: whoever %s still knows can sign in again", keyring.Provider.Issuer)
	return nil
}

// tokenID lets a whole token stand for its ID, as that is what one has in hand after a leak.
func tokenID(text string) string {
	for _, kind := range []auth.TokenKind{auth.PersonToken, auth.JoinToken} {
		if claims, err := auth.ReadToken(kind, text); err == nil {
			return claims.ID
		}
	}
	return text
}
