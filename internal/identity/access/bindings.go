package access

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	authenticationv1 "k8s.io/api/authentication/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/hubward/hubward/internal/kube/hub"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Bindings watches the management cluster's roles to learn which names are worth a review. It grants nothing.
//
// A rules review would tell the same, but only about its sender, and a principal that could impersonate people on the
// management cluster would be its administrator.
type Bindings struct {
	roles           *hub.Cache[*rbacv1.Role]
	clusterRoles    *hub.Cache[*rbacv1.ClusterRole]
	bindings        *hub.Cache[*rbacv1.RoleBinding]
	clusterBindings *hub.Cache[*rbacv1.ClusterRoleBinding]
	namespace       string
	filled          atomic.Bool
}

// Mentions is what the roles that a person is bound to say of clusters and projects.
type Mentions struct {
	// Clusters and Projects are the resource names in their rules.
	Clusters, Projects sets.Set[string]
	// OfProjects says that some rule is about projects, with or without names.
	OfProjects bool
}

// NewBindings starts nothing.
func NewBindings(client *hub.Client) *Bindings {
	rbac, namespace := client.Kube.RbacV1(), client.Namespace
	return &Bindings{
		namespace:       namespace,
		roles:           hub.NewCache(rbac.Roles(namespace), new(rbacv1.Role), namespace, ""),
		bindings:        hub.NewCache(rbac.RoleBindings(namespace), new(rbacv1.RoleBinding), namespace, ""),
		clusterRoles:    hub.NewCache(rbac.ClusterRoles(), new(rbacv1.ClusterRole), "", ""),
		clusterBindings: hub.NewCache(rbac.ClusterRoleBindings(), new(rbacv1.ClusterRoleBinding), "", ""),
	}
}

// Start keeps the copies current until ctx ends, and returns once they are filled. Nothing need wait for that.
func (b *Bindings) Start(ctx context.Context) {
	var filling errgroup.Group
	for _, start := range []func(context.Context) error{b.roles.Start, b.bindings.Start, b.clusterRoles.Start, b.clusterBindings.Start} {
		filling.Go(func() error { return start(ctx) })
	}
	b.filled.Store(filling.Wait() == nil)
}

// Of returns what a user's roles mention, or nil if the roles are not known. The receiver may be nil.
func (b *Bindings) Of(user authenticationv1.UserInfo) *Mentions {
	if b == nil || !b.filled.Load() {
		return nil
	}
	mentions := &Mentions{Clusters: sets.New[string](), Projects: sets.New[string]()}
	follow := func(subjects []rbacv1.Subject, namespace string, to rbacv1.RoleRef) {
		if slices.ContainsFunc(subjects, func(subject rbacv1.Subject) bool { return isSubject(user, subject, namespace) }) {
			mentions.add(b.rulesOf(to))
		}
	}
	for _, binding := range b.bindings.List() {
		follow(binding.Subjects, b.namespace, binding.RoleRef)
	}
	for _, binding := range b.clusterBindings.List() {
		follow(binding.Subjects, "", binding.RoleRef)
	}
	return mentions
}

func (b *Bindings) rulesOf(ref rbacv1.RoleRef) []rbacv1.PolicyRule {
	if role, found := b.roles.Get(ref.Name); found && ref.Kind == "Role" {
		return role.Rules
	}
	if role, found := b.clusterRoles.Get(ref.Name); found && ref.Kind == "ClusterRole" {
		return role.Rules
	}
	return nil
}

// isSubject takes the namespace of the binding, which is that of a service account that names none.
func isSubject(user authenticationv1.UserInfo, subject rbacv1.Subject, namespace string) bool {
	switch subject.Kind {
	case rbacv1.GroupKind:
		return slices.Contains(user.Groups, subject.Name)
	case rbacv1.ServiceAccountKind:
		if subject.Namespace != "" {
			namespace = subject.Namespace
		}
		return user.Username == "system:serviceaccount:"+namespace+":"+subject.Name
	}
	return user.Username == subject.Name
}

func (m *Mentions) add(rules []rbacv1.PolicyRule) {
	for _, rule := range rules {
		if !slices.Contains(rule.APIGroups, v1alpha1.Group) && !slices.Contains(rule.APIGroups, rbacv1.APIGroupAll) {
			continue
		}
		for _, written := range rule.Resources {
			resource, _, _ := strings.Cut(written, "/")
			if resource == "clusters" || resource == rbacv1.ResourceAll {
				m.Clusters.Insert(rule.ResourceNames...)
			}
			if resource == "projects" || resource == rbacv1.ResourceAll {
				m.Projects.Insert(rule.ResourceNames...)
			}
			m.OfProjects = m.OfProjects || resource == "projects"
		}
	}
}
