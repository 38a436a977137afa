package serve

import (
	"strings"

	"github.com/spf13/pflag"

	"github.com/hubward/hubward/cmd/internal/cli"
	"github.com/hubward/hubward/internal/identity/oidc"
)

const (
	defaultPrefix = "oidc:"
	// noPrefix is kube-apiserver's word for it. An empty variable would count as not set.
	noPrefix = "-"
)

func addOIDCFlags(flags *pflag.FlagSet, config *oidc.Config) {
	flags.StringVar(&config.Issuer, "oidc-issuer", "", "`URL` of the OpenID Connect provider that people sign in with")
	flags.StringVar(&config.Issuer, "oidc-issuer-url", "", "kube-apiserver's name for --oidc-issuer")
	flags.Lookup("oidc-issuer-url").Hidden = true
	flags.StringVar(&config.ClientID, "oidc-client-id", "", "the principal's client `ID` there, which ID tokens must have as an audience")
	flags.StringVar(&config.ClientSecretFile, "oidc-client-secret-file", "", "`file` with the client's secret, if it has one; read at each use")
	flags.StringVar(&config.CAFile, "oidc-ca-file", "", "PEM `file` that verifies the provider (default: the system's roots)")
	flags.StringVar(&config.RedirectURL, "oidc-redirect-url", "", "`URL` that browsers come back to (default: https://ADDRESS/hubward/v1/sso/callback)")
	flags.StringSliceVar(&config.ExtraScopes, "oidc-extra-scope", nil,
		"a `scope` to ask for besides openid; may be repeated (default: profile, email, groups and offline_access, where the provider has them)")
	flags.StringVar(&config.UsernameClaim, "oidc-username-claim", "email", "`claim` that names the user; an email must be verified")
	flags.StringVar(&config.UsernamePrefix, "oidc-username-prefix", defaultPrefix, "`text` to put before each user's name, or - for none")
	flags.StringVar(&config.GroupsClaim, "oidc-groups-claim", "groups", "`claim` that lists the user's groups")
	flags.StringVar(&config.GroupsPrefix, "oidc-groups-prefix", defaultPrefix, "`text` to put before each group, or - for none")
	flags.StringToStringVar(&config.RequiredClaims, "oidc-required-claim", nil, "`CLAIM=VALUE` that every ID token must have; may be repeated")
}

// settleOIDC turns the flags' conventions into settings, and refuses those that cannot work.
func settleOIDC(flags *pflag.FlagSet, config *oidc.Config) (err error) {
	if config.Issuer == "" {
		flags.Visit(func(flag *pflag.Flag) {
			if strings.HasPrefix(flag.Name, "oidc-") && flag.Value.String() != "" {
				err = cli.Usagef("--%s needs --oidc-issuer", flag.Name)
			}
		})
		return err
	}
	if config.ClientID == "" {
		return cli.Usagef("--oidc-issuer needs --oidc-client-id")
	}
	for _, prefix := range []*string{&config.UsernamePrefix, &config.GroupsPrefix} {
		if *prefix == noPrefix {
			*prefix = ""
		}
	}
	if err := config.Check(); err != nil {
		return cli.Usagef("%w", err)
	}
	return nil
}
