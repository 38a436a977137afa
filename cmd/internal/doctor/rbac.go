package doctor

import (
	"context"
	"fmt"
	"path"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	certificatesv1 "k8s.io/api/certificates/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/client-go/kubernetes"

	"github.com/hubward/hubward/internal/identity/issue"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// permission is some verbs on a resource, and what comes of lacking them.
type permission struct {
	verbs       string
	on          authorizationv1.ResourceAttributes
	ifMissing   Verdict
	consequence string
}

func agentPermissions(namespace string) []permission {
	type on = authorizationv1.ResourceAttributes
	return []permission{
		{"get list create update delete", on{Namespace: namespace, Resource: "secrets"}, Failed, "the agent cannot keep its certificate and inventory"},
		{"watch", on{Namespace: namespace, Resource: "secrets"}, Warning, "the agent cannot remove its join token"},
		{"get", on{Resource: "namespaces", Name: metav1.NamespaceSystem}, Warning, "the hub cannot tell this cluster from another"},
		{"impersonate", on{Resource: "users"}, Warning, "the proxy works only for users that the agent's role names"},
		{"impersonate", on{Resource: "groups"}, Warning, "the proxy leaves out a person's groups that the agent's role does not name"},
		{"patch", on{Group: "*", Resource: "*"}, Warning, "apps are limited to what the agent's roles allow"},
	}
}

func principalPermissions(namespace string) []permission {
	type on = authorizationv1.ResourceAttributes
	const cannotStart, cannotJoin, noKubeconfig = "the principal cannot start", "clusters cannot join", "nobody gets a kubeconfig"
	const costlyTeams = "a grant by project costs an access review for each cluster, and is not enough to make a kubeconfig"
	return []permission{
		{"get list watch create update delete", on{Namespace: namespace, Resource: "secrets"}, Failed, cannotStart},
		{"list watch", on{Namespace: namespace, Resource: "configmaps"}, Failed, cannotStart},
		{"list watch", on{Namespace: namespace, Group: v1alpha1.Group, Resource: "appsetstates"}, Failed, cannotStart},
		{"get list watch create update", on{Namespace: namespace, Group: v1alpha1.Group, Resource: "clusters"}, Failed, cannotJoin},
		{"update", on{Namespace: namespace, Group: v1alpha1.Group, Resource: "clusters", Subresource: "status"}, Failed, "clusters show no status"},
		{"create", on{Namespace: namespace, Group: "coordination.k8s.io", Resource: "leases"}, Failed, "no replica can lead"},
		{"create", on{Group: "authorization.k8s.io", Resource: "subjectaccessreviews"}, Failed, "no person is let in"},
		{"watch", on{Group: certificatesv1.GroupName, Resource: "certificatesigningrequests"}, Failed, noKubeconfig},
		{"update", on{Group: certificatesv1.GroupName, Resource: "certificatesigningrequests", Subresource: "status"}, Failed, noKubeconfig},
		{"sign", on{Group: certificatesv1.GroupName, Resource: "signers", Name: issue.SignerName(namespace)}, Failed, noKubeconfig},
		{"list watch", on{Namespace: namespace, Group: rbacv1.GroupName, Resource: "roles"}, Warning, costlyTeams},
		{"list watch", on{Namespace: namespace, Group: rbacv1.GroupName, Resource: "rolebindings"}, Warning, costlyTeams},
		{"list watch", on{Group: rbacv1.GroupName, Resource: "clusterroles"}, Warning, costlyTeams},
		{"list watch", on{Group: rbacv1.GroupName, Resource: "clusterrolebindings"}, Warning, costlyTeams},
		{"create", on{Group: "authentication.k8s.io", Resource: "tokenreviews"}, Warning, "the management cluster's tokens are not accepted"},
	}
}

func (r *Report) examineRBAC(ctx context.Context, kube kubernetes.Interface, namespace, serviceAccount string, permissions []permission) {
	who, allowed := reviewer(ctx, kube, namespace, serviceAccount)
	before := len(r.Findings)
	for _, permission := range permissions {
		var missing []string
		for verb := range strings.FieldsSeq(permission.verbs) {
			permission.on.Verb = verb
			granted, err := allowed(&permission.on)
			if err != nil {
				r.add(RBAC, Failed, "asking what %s may do: %v", who, err)
				return
			}
			if !granted {
				missing = append(missing, verb)
			}
		}
		if len(missing) > 0 {
			r.add(RBAC, permission.ifMissing, "%s may not %s %s, so %s", who, strings.Join(missing, ", "), describe(permission.on), permission.consequence)
		}
	}
	if len(r.Findings) == before {
		r.add(RBAC, OK, "%s has the permissions needed", who)
	}
}

func describe(on authorizationv1.ResourceAttributes) string {
	switch {
	case on.Resource == "*":
		return "every kind of object"
	case on.Namespace != "":
		return fmt.Sprintf("%s in namespace %s", path.Join(on.Resource, on.Subresource), on.Namespace)
	}
	return strings.TrimSpace(path.Join(on.Resource, on.Subresource) + " " + on.Name)
}

// reviewer asks about the service account if the caller can see it, and otherwise about the caller.
func reviewer(ctx context.Context, kube kubernetes.Interface, namespace, account string) (who string, allowed func(*authorizationv1.ResourceAttributes) (bool, error)) {
	reviews := kube.AuthorizationV1()
	if _, err := kube.CoreV1().ServiceAccounts(namespace).Get(ctx, account, metav1.GetOptions{}); err != nil {
		return "this kubeconfig's user", func(on *authorizationv1.ResourceAttributes) (bool, error) {
			review := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: on}}
			review, err := reviews.SelfSubjectAccessReviews().Create(ctx, review, metav1.CreateOptions{})
			return err == nil && review.Status.Allowed, err
		}
	}
	return "service account " + account, func(on *authorizationv1.ResourceAttributes) (bool, error) {
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User:               serviceaccount.MakeUsername(namespace, account),
			Groups:             append(serviceaccount.MakeGroupNames(namespace), user.AllAuthenticated),
			ResourceAttributes: on,
		}}
		review, err := reviews.SubjectAccessReviews().Create(ctx, review, metav1.CreateOptions{})
		return err == nil && review.Status.Allowed, err
	}
}
