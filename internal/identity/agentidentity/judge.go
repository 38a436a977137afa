package agentidentity

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hubward/hubward/internal/identity/auth"
	"github.com/hubward/hubward/pkg/api/agentv1"
)

// tokenJudge decides which tokens are of no use to an agent that has joined.
type tokenJudge struct {
	identity *Identity
	// failure is why the principal gave no answer. Once there is one, tokens that need an answer stay.
	failure error
}

// unwantedIn judges the tokens in one Secret. Outside the chart's own, a token for other clusters is not the agent's.
func (j *tokenJudge) unwantedIn(ctx context.Context, secret string) unwanted {
	stored := j.identity.current.Load()
	// One Secret can have a token many times, and all its copies get one verdict.
	verdicts := map[string]bool{}
	return func(token string, claims *auth.Claims) bool {
		if claims.ID == stored.joinToken {
			return true
		}
		ourHubs := slices.ContainsFunc(claims.Authorities, func(one string) bool { return slices.Contains(stored.authorities, one) })
		if !claims.Reusable || !ourHubs {
			return false
		}
		name := cmp.Or(j.identity.config.Name, stored.name())
		if _, misfit := claims.ClusterName(name); misfit != nil && !strings.HasPrefix(secret, tokenSecretName) {
			return false
		}
		if _, asked := verdicts[token]; !asked && j.failure == nil {
			verdicts[token], j.failure = isUseless(ctx, j.identity.endpoint(stored), token, name)
		}
		return verdicts[token]
	}
}

// isUseless asks afresh, since the name may have been freed a moment ago, with the token meant to take it again.
func isUseless(ctx context.Context, hub endpoint, token, name string) (bool, error) {
	verdict, err := check(ctx, hub, new(agentv1.CheckRequest))
	if err == nil && verdict.GetRefusal() == "" {
		return true, nil
	}
	if err == nil {
		verdict, err = check(ctx, hub, &agentv1.CheckRequest{Token: token, Name: name})
	}
	if err != nil {
		return false, fmt.Errorf("asking whether a reusable token is still of use: %w", err)
	}
	return verdict.GetRefusal() != "", nil
}
