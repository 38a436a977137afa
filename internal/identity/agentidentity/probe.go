package agentidentity

import (
	"cmp"
	"context"
	"time"

	"github.com/hubward/hubward/pkg/api/agentv1"
)

// Probe is the outcome of showing a token or a certificate to the principal. Probing spends no token.
type Probe struct {
	Name, Address string
	// TokenID is the token's, or that of the token which the certificate was first got with.
	TokenID string
	Expires time.Time
	// Err is why the principal gave no answer. It may wrap ErrOtherHub or ErrClock.
	Err error
	// Refusal and Concern are the principal's words.
	Refusal, Concern string
	// ClockAhead is how far this machine's clock is ahead of the principal's.
	ClockAhead time.Duration
}

// ProbeCertificate tries the stored certificate. It returns nil if the agent has not joined.
func (i *Identity) ProbeCertificate(ctx context.Context) (*Probe, error) {
	stored, err := i.load(ctx)
	if err != nil || !stored.joined() {
		return nil, err
	}
	to := i.endpoint(stored)
	to.clusterUID = i.probedCluster(ctx)
	result := probe(ctx, to, new(agentv1.CheckRequest))
	result.Name, result.TokenID, result.Expires = stored.name(), stored.joinToken, stored.certificate.Leaf.NotAfter
	return result, nil
}

// ProbeToken tries the agent's token. It fails if the token is unusable on its face, or with ErrNoToken.
func (i *Identity) ProbeToken(ctx context.Context) (*Probe, error) {
	given, err := i.readToken()
	if err != nil {
		return nil, err
	}
	stored := new(state)
	if i.config.Kube != nil {
		// ProbeCertificate tells of a Secret that cannot be read.
		loaded, _ := i.load(ctx)
		stored = cmp.Or(loaded, stored)
	}
	to := i.joinEndpoint(stored, given)
	to.clusterUID = i.probedCluster(ctx)
	result := probe(ctx, to, &agentv1.CheckRequest{Token: given.token, Name: given.name})
	result.Name, result.TokenID, result.Expires = given.name, given.claims.ID, given.claims.ExpiresAt.Time
	return result, nil
}

// probedCluster is nil unless the cluster's UID can be read, since whoever probes may have fewer rights than the agent.
func (i *Identity) probedCluster(ctx context.Context) *string {
	if i.config.Kube == nil {
		return nil
	}
	if uid, _ := i.ReadClusterUID(ctx); uid != "" {
		return &uid
	}
	return nil
}

// ProbePrincipal tries whether an agent would find a principal at an address, with a CA of the given fingerprints.
func ProbePrincipal(ctx context.Context, address string, authorities []string) *Probe {
	return probe(ctx, endpoint{address: address, authorities: authorities}, new(agentv1.CheckRequest))
}

func probe(ctx context.Context, to endpoint, request *agentv1.CheckRequest) *Probe {
	verdict, err := check(ctx, to, request)
	result := &Probe{Address: to.address, Err: err, Refusal: verdict.GetRefusal(), Concern: verdict.GetConcern()}
	if err == nil {
		result.ClockAhead = time.Since(time.UnixMilli(verdict.GetUnixMilliseconds()))
	}
	return result
}
