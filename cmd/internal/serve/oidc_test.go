package serve

import (
	"fmt"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/hubward/hubward/internal/identity/oidc"
)

func TestOIDCFlags(t *testing.T) {
	const provider = "--oidc-issuer=https://id.example.test --oidc-client-id=hubward "
	for line, want := range map[string]string{
		provider:                                          `<nil> "oidc:" "oidc:"`,
		provider + "--oidc-groups-prefix=-":               `<nil> "oidc:" ""`,
		provider + "--oidc-groups-prefix=system:":         "cannot be an OIDC prefix",
		provider + "--oidc-issuer=http://id.example.test": "must be an https:// URL",
		"--oidc-issuer-url=https://id.example.test":       "needs --oidc-client-id",
		"--oidc-client-id=hubward":                        "--oidc-client-id needs --oidc-issuer",
	} {
		var config oidc.Config
		flags := pflag.NewFlagSet("", pflag.ContinueOnError)
		addOIDCFlags(flags, &config)
		if err := flags.Parse(strings.Fields(line)); err != nil {
			t.Fatal(err)
		}
		err := settleOIDC(flags, &config)
		if got := fmt.Sprintf("%v %q %q", err, config.UsernamePrefix, config.GroupsPrefix); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", line, got, want)
		}
	}
}
