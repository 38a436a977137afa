package access

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/hubward/hubward/internal/identity/auth"
	"github.com/hubward/hubward/internal/kube/hub"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Permission is a verb on a hubward.io resource in the principal's namespace. No Name means all of them.
type Permission struct {
	Verb, Resource, Subresource, Name string
}

// Authorize returns nil if a person's token and the management cluster's RBAC give them a permission, a Forbidden that
// names what is missing if not, and a ServiceUnavailable if it cannot say. Under Guard, the request is
// cancelled once the person loses the permission.
func (g *Gate) Authorize(ctx context.Context, person auth.Person, permission Permission) error {
	if err := checkScope(person, permission); err != nil {
		return err
	}
	allowed, err := g.allowed(ctx, person, permission)
	if err != nil {
		return g.unavailable("what this user may do", err)
	}
	if !allowed {
		return g.lacking(person, permission)
	}
	if permission.Verb != "get" && permission.Verb != "list" && g.config.Revocations.Unconfirmed(person.TokenID) {
		return apierrors.NewServiceUnavailable("no agent has connected since this principal started, to say which tokens were revoked, " +
			"so older ones can only read; a kubeconfig made now can do more")
	}
	if guarded, ok := ctx.Value(guardKey{}).(*guardedRequest); ok {
		guarded.relyOn(permission)
	}
	return nil
}

// checkScope keeps a token that was made for some clusters from the others, and from all that concerns the whole fleet.
func checkScope(person auth.Person, permission Permission) error {
	if person.Only == nil || permission.Resource == "clusters" && person.Reaches(permission.Name) {
		return nil
	}
	return apierrors.NewForbidden(schema.GroupResource{Group: v1alpha1.Group, Resource: permission.Resource}, permission.Name,
		errors.New("this kubeconfig reaches only the clusters that it was made for"))
}

// allowed is Allowed, with answers that are remembered briefly.
func (g *Gate) allowed(ctx context.Context, person auth.Person, permission Permission) (bool, error) {
	asked, err := json.Marshal(question(person.Hub, permission.attributes(g.config.Hub.Namespace)))
	if err != nil {
		return false, err
	}
	return g.permissions.Get(ctx, asked, func(ctx context.Context) (bool, error) {
		return Allowed(ctx, g.config.Hub, person, permission)
	})
}

func (g *Gate) lacking(person auth.Person, permission Permission) error {
	return apierrors.NewForbidden(schema.GroupResource{Group: v1alpha1.Group, Resource: permission.Resource}, permission.Name,
		fmt.Errorf("on the management cluster, User %q cannot %s resource %q in API group %q in the namespace %q",
			person.Hub.Username, permission.Verb, path.Join(permission.Resource, permission.Subresource), v1alpha1.Group, g.config.Hub.Namespace))
}

// Allowed asks the management cluster whether a person has a permission.
func Allowed(ctx context.Context, client *hub.Client, person auth.Person, permission Permission) (bool, error) {
	return Review(ctx, client, person.Hub, permission.attributes(client.Namespace))
}

// Review asks the management cluster whether one of its users may do something.
func Review(ctx context.Context, client *hub.Client, user authenticationv1.UserInfo, action authorizationv1.ResourceAttributes) (bool, error) {
	review := &authorizationv1.SubjectAccessReview{Spec: question(user, action)}
	review, err := client.Kube.AuthorizationV1().SubjectAccessReviews().Create(ctx, review, metav1.CreateOptions{})
	return err == nil && review.Status.Allowed, err
}

func (p Permission) attributes(namespace string) authorizationv1.ResourceAttributes {
	return authorizationv1.ResourceAttributes{
		Namespace: namespace, Group: v1alpha1.Group, Version: v1alpha1.Version,
		Verb: p.Verb, Resource: p.Resource, Subresource: p.Subresource, Name: p.Name,
	}
}

func question(user authenticationv1.UserInfo, action authorizationv1.ResourceAttributes) authorizationv1.SubjectAccessReviewSpec {
	extra := make(map[string]authorizationv1.ExtraValue, len(user.Extra))
	for key, values := range user.Extra {
		extra[key] = authorizationv1.ExtraValue(values)
	}
	return authorizationv1.SubjectAccessReviewSpec{User: user.Username, UID: user.UID, Groups: user.Groups, Extra: extra, ResourceAttributes: &action}
}
