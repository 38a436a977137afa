package argo

import (
	"slices"
	"strings"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/evaluate/tenancy"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// bounds is what the apps of one project may do on one cluster.
type bounds struct {
	// permit is nil if they may do anything.
	permit *v1alpha1.Permit
	// namespaces are those of the destinations that concern the cluster.
	namespaces []tenancy.Glob
	// hash is equal for bounds that say the same.
	hash values.Hash
}

type boundsKey struct {
	project *project
	place   *place
}

// boundsOf takes nil for a project that restricts nothing.
func (all *projects) boundsOf(p *project, to *place) *bounds {
	found, _ := all.bounds.Get(boundsKey{p, to}, func() (*bounds, error) {
		b := &bounds{permit: &v1alpha1.Permit{Namespaces: []string{"*"}, ClusterResources: true}}
		if p != nil {
			b.namespaces = p.namespacesOn(to)
			b.permit = p.permit(b.namespaces)
		}
		if len(to.namespaces) > 0 {
			b.permit.Namespaces = slices.DeleteFunc(slices.Clone(to.namespaces), func(name string) bool { return p != nil && !b.allows(name) })
			b.permit.ClusterResources = b.permit.ClusterResources && to.clusterResources
		}
		b.permit = tenancy.UnlessOpen(b.permit)
		b.hash = values.HashOf(values.JSON(b.permit))
		return b, nil
	})
	return found
}

func (b *bounds) allows(namespace string) bool {
	return slices.ContainsFunc(b.namespaces, func(g tenancy.Glob) bool { return g.Allows(namespace) }) &&
		!slices.ContainsFunc(b.namespaces, func(g tenancy.Glob) bool { return g.Forbids(namespace) })
}

// grant is the tenancy.Project's.
func (all *projects) grant(p *project, to *place, namespace string) (tenancy.Grant, error) {
	within := all.boundsOf(p, to)
	grant := tenancy.Grant{Permit: within.permit, Hash: within.hash}
	if !within.allows(namespace) {
		return grant, document.FieldErrorf("spec.destination", "namespace %q on this cluster is not among the destinations of the %s", namespace, p)
	}
	var err error
	grant.ServiceAccount, err = p.accountFor(to, namespace)
	return grant, err
}

// accountFor takes the first of destinationServiceAccounts that fits. As in Argo CD, one must if the project has any.
func (p *project) accountFor(to *place, namespace string) (*v1alpha1.ServiceAccount, error) {
	if len(p.DestinationServiceAccounts) == 0 {
		return nil, nil
	}
	at := slices.IndexFunc(p.DestinationServiceAccounts, func(one serviceAccount) bool {
		return one.Server.Fits(to.servers...) && one.Namespace.Fits(namespace)
	})
	if at < 0 {
		return nil, document.FieldErrorf(projectField, "none of the destinationServiceAccounts of the %s is for the app's destination", p)
	}
	account := &v1alpha1.ServiceAccount{Namespace: namespace, Name: p.DestinationServiceAccounts[at].DefaultServiceAccount}
	if its, name, qualified := strings.Cut(account.Name, ":"); qualified {
		account.Namespace, account.Name = its, name
	}
	if err := tenancy.CheckAccount(account); err != nil {
		return nil, document.FieldErrorf(projectField, "the destinationServiceAccounts of the %s give the app no usable account: %v", p, err)
	}
	return account, nil
}

// scopeWith returns what a refused app may want. That includes its own namespace, since it may be the project
// that is mended.
func (b *bounds) scopeWith(namespace string) *v1alpha1.Permit {
	if b.permit == nil {
		return nil
	}
	scope := &v1alpha1.Permit{Namespaces: b.permit.Namespaces, ClusterResources: b.permit.ClusterResources}
	if namespace != "" && !slices.Contains(scope.Namespaces, namespace) {
		scope.Namespaces = append(slices.Clip(scope.Namespaces), namespace)
	}
	return tenancy.UnlessOpen(scope)
}

// everyNamespace is what a cluster that belongs to a project adds to its destinations.
var everyNamespace, _ = tenancy.NewGlob("*")

// namespacesOn returns the namespaces of the destinations that concern a cluster. A denial wins wherever it stands.
func (p *project) namespacesOn(to *place) (namespaces []tenancy.Glob) {
	if to.project == p.name {
		namespaces = append(namespaces, everyNamespace)
	} else if p.PermitOnlyProjectScopedClusters {
		return nil
	}
	for _, one := range p.Destinations {
		switch namespace := one.Namespace; {
		case one.Name.Forbids(to.names...), one.Server.Forbids(to.servers...) && namespace.Denies:
			return nil
		case one.Server.Forbids(to.servers...):
			namespace.Denies, namespace.Only = true, true
			namespaces = append(namespaces, namespace)
		case one.Name.Allows(to.names...), one.Server.Allows(to.servers...):
			namespaces = append(namespaces, namespace)
		}
	}
	return namespaces
}

func (p *project) permit(namespaces []tenancy.Glob) *v1alpha1.Permit {
	filter := func(allow, deny []v1alpha1.KindPattern) (f v1alpha1.KindFilter) {
		if !slices.Contains(allow, tenancy.EveryKind) && !slices.Contains(allow, v1alpha1.KindPattern{Group: "*", Kind: "*", Name: "*"}) {
			f.Allow = append(f.Allow, allow...)
		}
		f.Deny = append(f.Deny, deny...)
		return f
	}
	permit := &v1alpha1.Permit{NamespacedKinds: filter(p.NamespaceResourceWhitelist, p.NamespaceResourceBlacklist)}
	if p.NamespaceResourceWhitelist != nil && len(p.NamespaceResourceWhitelist) == 0 {
		permit.NamespacedKinds.Deny = []v1alpha1.KindPattern{tenancy.EveryKind}
	}
	if len(p.ClusterResourceWhitelist) > 0 {
		permit.ClusterResources, permit.ClusterKinds = true, filter(p.ClusterResourceWhitelist, p.ClusterResourceBlacklist)
	}
	for _, one := range namespaces {
		if glob := one.Allowed(); glob != "" && !slices.Contains(permit.Namespaces, glob) {
			permit.Namespaces = append(permit.Namespaces, glob)
		}
		if one.Denies && one.Text != "" {
			permit.DeniedNamespaces = append(permit.DeniedNamespaces, one.Text)
		}
	}
	return permit
}

// allowsNamespaceObject reports whether a permit lets an app apply a Namespace.
func allowsNamespaceObject(permit *v1alpha1.Permit, name string) bool {
	return permit == nil || permit.ClusterResources && permit.ClusterKinds.Allows("", "Namespace", name)
}
