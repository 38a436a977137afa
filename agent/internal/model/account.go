package model

import (
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// nameAccount notes the account of the wanted spec, whether or not that renders or is approved.
func (a *App) nameAccount(account v1alpha1.ServiceAccount) {
	if a.NamedAccount != account {
		a.NamedAccount, a.Unsaved = account, true
	}
}

// noteGrants has the apps with an account try again at once, if a release may have made that or given it rights.
func (c *Cluster) noteGrants(objects []state.Object) {
	if !slices.ContainsFunc(objects, func(o state.Object) bool {
		return o.Group == rbacv1.GroupName || o.Group == "" && o.Kind == rbacv1.ServiceAccountKind
	}) {
		return
	}
	for name, a := range c.Apps {
		if a.Account() == (v1alpha1.ServiceAccount{}) {
			continue
		}
		if a.RenderRetry.Hurry(); a.Progress != nil {
			a.Progress.Retry.Hurry()
		}
		c.Wake(name)
	}
}
