package repotoken_test

import (
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/hubward/hubward/internal/source/repotoken"
	"github.com/hubward/hubward/internal/testkit/gittest"
)

// app returns an identity that no other test shares, and a way to get its token or the error.
func app(t *testing.T) (*gittest.GitHub, repotoken.Identity, func(owner string) string) {
	t.Parallel()
	github := gittest.NewGitHub(t)
	identity := repotoken.Identity{GitHub: repotoken.GitHubApp{
		ID: 7, Key: github.Secret["githubAppPrivateKey"] + t.Name(), API: github.Secret["githubAppEnterpriseBaseUrl"],
	}}
	return github, identity, func(owner string) string {
		token, err := identity.Token(t.Context(), owner, github.Client().Transport)
		if err != nil {
			return err.Error()
		}
		return token.Value
	}
}

func TestTheReposOfOneOwnerShareAToken(t *testing.T) {
	_, identity, tokenOf := app(t)
	var group sync.WaitGroup
	for _, owner := range []string{"org", "ORG", "org", "Org"} {
		group.Go(func() {
			if got := tokenOf(owner); got != "MARKER-42-1" {
				t.Errorf("%s got %s", owner, got)
			}
		})
	}
	group.Wait()
	if got := tokenOf("other"); got != "MARKER-41-2" || !slices.Contains(identity.Secrets(), got) {
		t.Errorf("another owner got %s, and %v are masked", got, identity.Secrets())
	}
	if got := tokenOf("stranger"); !strings.Contains(got, `not installed for "stranger"`) {
		t.Errorf("got %s", got)
	}
}
