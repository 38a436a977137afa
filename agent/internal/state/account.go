package state

import (
	"cmp"

	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Account returns the service account that the app acts as, or zero for the agent itself. A new account counts as
// soon as a spec names it. The agent's own rights come back only with a release that has none, so they never serve
// content that was an account's.
func (a *App) Account() v1alpha1.ServiceAccount {
	account := a.NamedAccount
	if latest := a.Latest(); latest != nil {
		account = cmp.Or(account, latest.ServiceAccount)
	}
	if a.Departure != nil && a.Applied != nil {
		// The delete hooks are the applied content's.
		account = cmp.Or(account, a.Applied.ServiceAccount)
	}
	return account
}
