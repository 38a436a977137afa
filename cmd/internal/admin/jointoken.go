package admin

import (
	"cmp"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/cmd/internal/cli"
	"github.com/hubward/hubward/internal/identity/auth"
	"github.com/hubward/hubward/internal/identity/grant"
)

type joinTokenOptions struct {
	hub      *hubFlags
	lifetime time.Duration
	reusable bool
	replace  bool
	address  string
	format   cli.Format
	manifest manifestOptions
}

// joinToken is what `cluster join-token -o json` prints.
type joinToken struct {
	Token string `json:"token"`
	ID    string `json:"id"`
	// Name is a pattern if the token is Reusable.
	Name     string    `json:"name"`
	Reusable bool      `json:"reusable"`
	Address  string    `json:"address"`
	Expires  time.Time `json:"expires"`
}

func newJoinTokenCommand(flags *hubFlags) *cobra.Command {
	options := joinTokenOptions{hub: flags}
	command := &cobra.Command{
		Use:   "join-token NAME",
		Short: "Make a token with which a cluster joins",
		Long: `Print a token that one agent can swap, once, for the certificate of cluster NAME. It carries the name, the
principal's address and the fingerprint of the hub's CA, so the agent needs nothing else.

If NAME has joined, the token works only on that same cluster, connected or not. To give the name and its apps
to another cluster, such as one that was rebuilt, add --replace.

With --reusable, NAME is a pattern, and any number of agents can join with the token until it expires, each
under a matching --name. Such a token never takes over a name that has joined.`,
		Example: `  hubward cluster join-token east-1
  hubward cluster join-token east-1 --manifest | kubectl --context east-1 apply -f -
  hubward cluster join-token east-1 --replace
  hubward cluster join-token 'edge-*' --reusable --ttl 720h`,
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if err := options.manifest.prepare(command, options.reusable); err != nil {
				return err
			}
			issued, err := options.issue(command, args[0])
			if err != nil {
				return err
			}
			if options.manifest.wanted {
				return options.manifest.print(command, flags, issued.Token)
			}
			if options.format != "" {
				return options.format.Print(command.OutOrStdout(), issued)
			}
			_, err = fmt.Fprintln(command.OutOrStdout(), issued.Token)
			return err
		},
	}
	command.Flags().DurationVar(&options.lifetime, "ttl", time.Hour, "how long the token can be used")
	command.Flags().BoolVar(&options.reusable, "reusable", false, "let any number of clusters join whose names match NAME, a pattern with * and ?")
	command.Flags().BoolVar(&options.replace, "replace", false, "let another cluster take the name, and the apps, of the one that has joined as NAME")
	command.MarkFlagsMutuallyExclusive("reusable", "replace")
	command.Flags().StringVar(&options.address, "address", "", "`HOST:PORT` at which the agent reaches the principal (default: the principal's --address)")
	cli.AddFormatFlag(command, &options.format)
	options.manifest.addTo(command)
	return command
}

func (o *joinTokenOptions) check(name string) error {
	err := auth.CheckNamePattern(name)
	if nameErr := auth.CheckClusterName(name); !o.reusable && nameErr != nil {
		if err == nil {
			return cli.Usagef("%q is a pattern, which needs --reusable", name)
		}
		err = nameErr
	}
	if err != nil {
		return cli.Usagef("%w", err)
	}
	return checkIssuingFlags(o.lifetime, o.address)
}

func (o *joinTokenOptions) issue(command *cobra.Command, name string) (*joinToken, error) {
	if err := o.check(name); err != nil {
		return nil, err
	}
	ctx := command.Context()
	client, keyring, err := o.hub.connectWithKeys(ctx)
	if err != nil {
		return nil, err
	}
	record := grant.New(keyring, auth.JoinToken, name, o.lifetime)
	if record.Reusable = o.reusable; !o.reusable {
		cluster, err := client.Clusters.Get(ctx, name, metav1.GetOptions{})
		if err != nil && !apierrors.IsNotFound(err) {
			return nil, fmt.Errorf("reading cluster %s: %w", name, err)
		}
		if err == nil && cluster.Spec.Agent.Joined() {
			record.Replaces, record.AnyCluster = cluster.Spec.Agent.JoinKey, o.replace
			if o.replace {
				tell(command, "note: the cluster that uses this token takes the name and apps of %s, whose present agent is then shut out", name)
			} else {
				tell(command, "note: cluster %s has already joined, so this token works only on that same cluster; --replace makes one for another", name)
			}
		}
	}

	claims := record.Claims()
	claims.Address = cmp.Or(o.address, keyring.Address)
	token, err := keyring.Sign(auth.JoinToken, claims)
	if err != nil {
		return nil, err
	}
	issued := &joinToken{Token: token, ID: record.ID, Name: name, Reusable: o.reusable, Address: claims.Address, Expires: record.Expires}
	return issued, grant.NewStore(client).Save(ctx, record)
}
