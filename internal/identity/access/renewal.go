package access

import (
	"context"
	"regexp"
	"strings"

	"github.com/hubward/hubward/internal/identity/auth"
	"github.com/hubward/hubward/internal/identity/grant"
)

// advisedClusters keeps the advice short enough to read.
const advisedClusters = 100

// renewal ends the refusal of an authentic token that will never work again, with the command for one like it. That
// never reaches further than the token did. Only has a scoped token's clusters, if they are still known.
func renewal(claims *auth.Claims, only []string) string {
	command := "hubward kubeconfig --context HUB --merge FILE --user " + shellWord(claims.Subject)
	var flags strings.Builder
	for _, group := range auth.OrdinaryGroups(claims.Groups) {
		flags.WriteString(" --group " + shellWord(group))
	}
	caveat := ""
	if claims.Scoped {
		if len(only) == 0 || len(only) > advisedClusters {
			only, caveat = []string{claims.Cluster}, " and any other clusters that it reached added"
		}
		flags.WriteString(" --cluster " + shellWord(strings.Join(only, ",")))
	}
	return "; with the management cluster's context for HUB" + caveat + ", this makes a new one: " + command + flags.String()
}

// formerScope returns the clusters that an expired token reached, while the hub still has its record.
func (g *Gate) formerScope(ctx context.Context, claims *auth.Claims) []string {
	if _, recorded := g.config.Caches.Secrets.Get(grant.SecretName(claims.ID)); !recorded || !claims.Scoped {
		return nil
	}
	only, _ := g.scope(ctx, claims, true) // The advice can do without them.
	return only
}

var plainWord = regexp.MustCompile(`^[\w@:,./+-]+$`)

// shellWord makes a text one word for a POSIX shell, with nothing in it expanded.
func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
