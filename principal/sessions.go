package principal

import (
	"github.com/hubward/hubward/internal/identity/auth"
	"github.com/hubward/hubward/principal/internal/session"
)

func (p *parts) newSessions(authority *auth.Authority) *session.Keeper {
	return &session.Keeper{Keyring: authority.Keyring, Bearer: p.gate.Authenticate, Records: session.NewRecords(p.hub, p.caches.Secrets, p.config.Log)}
}
