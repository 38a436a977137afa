package resourceproxy

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"

	"github.com/hubward/hubward/internal/kube/apistatus"
	"github.com/hubward/hubward/pkg/api/agentv1"
)

// effectiveUser returns whom the API server is to see. A request can carry only one impersonation, so for
// `--as` the agent first asks, as the person, what the API server would have checked.
func (b *Back) effectiveUser(ctx context.Context, caller *agentv1.ProxyCaller) (*agentv1.ProxyUser, error) {
	if caller.GetActAs() == nil {
		return caller.GetPerson(), nil
	}
	for _, needed := range permissionsToActAs(caller.GetActAs()) {
		verdict, err := b.review(ctx, caller.GetPerson(), needed)
		if err != nil {
			return nil, apistatus.Errorf(http.StatusBadGateway, "the agent could not check the permission to impersonate: %v", err)
		}
		if !verdict.Allowed {
			return nil, mayNotImpersonate(caller.GetPerson().GetName(), needed, verdict.Reason)
		}
	}
	return caller.GetActAs(), nil
}

func permissionsToActAs(user *agentv1.ProxyUser) []authorizationv1.ResourceAttributes {
	needed := []authorizationv1.ResourceAttributes{{Resource: "users", Name: user.GetName()}}
	if namespace, name, err := serviceaccount.SplitUsername(user.GetName()); err == nil {
		needed[0] = authorizationv1.ResourceAttributes{Resource: "serviceaccounts", Namespace: namespace, Name: name}
	}
	for _, group := range user.GetGroups() {
		needed = append(needed, authorizationv1.ResourceAttributes{Resource: "groups", Name: group})
	}
	for _, extra := range user.GetExtra() {
		needed = append(needed, authorizationv1.ResourceAttributes{
			Group: authenticationv1.GroupName, Resource: "userextras", Subresource: extra.GetKey(), Name: extra.GetValue(),
		})
	}
	if user.GetUid() != "" {
		needed = append(needed, authorizationv1.ResourceAttributes{Group: authenticationv1.GroupName, Resource: "uids", Name: user.GetUid()})
	}
	return needed
}

// review asks whether a person may impersonate something, or with no person whether the agent may.
func (b *Back) review(ctx context.Context, person *agentv1.ProxyUser, needed authorizationv1.ResourceAttributes) (*authorizationv1.SubjectAccessReviewStatus, error) {
	needed.Verb = "impersonate"
	review := authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &needed}}
	body, err := json.Marshal(review)
	if err != nil {
		return nil, err
	}
	address := b.upstream.url.JoinPath("apis/authorization.k8s.io/v1/selfsubjectaccessreviews")
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if person != nil {
		impersonate(request.Header, person)
	}

	response, err := b.upstream.plain.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusCreated {
		return nil, fmt.Errorf("the API server answered %s", response.Status)
	}
	if err := json.NewDecoder(response.Body).Decode(&review); err != nil {
		return nil, err
	}
	return &review.Status, nil
}

// mayNotImpersonate words the refusal as the API server does.
func mayNotImpersonate(person string, needed authorizationv1.ResourceAttributes, reason string) error {
	resource, scope := needed.Resource, "at the cluster scope"
	if needed.Subresource != "" {
		resource += "/" + needed.Subresource
	}
	if needed.Namespace != "" {
		scope = fmt.Sprintf("in the namespace %q", needed.Namespace)
	}
	if reason != "" {
		reason = ": " + reason
	}
	return apierrors.NewForbidden(schema.GroupResource{Group: needed.Group, Resource: needed.Resource}, needed.Name,
		fmt.Errorf("User %q cannot impersonate resource %q in API group %q %s%s", //nolint:staticcheck // Kubernetes' own capital.
			person, resource, needed.Group, scope, reason))
}
