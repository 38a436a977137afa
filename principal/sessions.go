package principal

import (
	"github.com/hubward/hubward/internal/identity/auth"
	"github.com/hubward/hubward/internal/identity/signin"
	"github.com/hubward/hubward/principal/internal/session"
)

func (p *parts) newSessions(authority *auth.Authority) *session.Keeper {
	keeper := &session.Keeper{Keyring: authority.Keyring, Bearer: p.gate.Authenticate, Records: session.NewRecords(p.hub, p.caches.Secrets, p.config.Log)}
	if p.signIns != nil {
		keeper.Ended = p.signIns.EndWithSession
	}
	return keeper
}

// newSignIns returns nil if there is no identity provider.
func (p *parts) newSignIns(authority *auth.Authority, address string) (*signin.Service, error) {
	if p.provider == nil {
		return nil, nil
	}
	return signin.New(signin.Config{
		Provider: p.provider, Hub: p.hub, Caches: p.caches, Authority: authority, Revocations: p.revoked,
		Address: address, Log: p.config.Log, Metrics: p.config.Metrics,
	})
}
