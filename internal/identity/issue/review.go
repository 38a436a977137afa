package issue

import (
	"context"
	"errors"
	"fmt"
	"slices"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/internal/identity/access"
	"github.com/hubward/hubward/internal/identity/auth"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// need is something that the management cluster must let a requester do, and what to tell them if it does not.
type need struct {
	action authorizationv1.ResourceAttributes
	advice string
}

// holder returns whom a request is for, and what its requester must be allowed. Nobody gets a name or a group that
// they could not already act as, nor keeps their own for long after the management cluster has stopped vouching for it.
func holder(namespace string, requester authenticationv1.UserInfo, request Request) (auth.Person, []need, error) {
	if request.Lifetime <= 0 {
		return auth.Person{}, nil, errors.New("a kubeconfig's lifetime must be above zero")
	}
	name, groups := request.User, request.Groups
	if name == "" {
		name, groups = requester.Username, slices.Concat(requester.Groups, groups)
	}
	person, err := auth.PersonNamed(name, groups)
	if err != nil && request.User == "" {
		return person, nil, fmt.Errorf("give --user, since your own name will not do: %w", err)
	} else if err != nil {
		return person, nil, err
	}

	needs := []need{{authorizationv1.ResourceAttributes{Verb: "create", Group: v1alpha1.Group, Resource: "kubeconfigs", Namespace: namespace, Name: namespace}, roleAdvice(namespace)}}
	own, advice := name == requester.Username, "a kubeconfig is only for a name and groups that you can already act as"
	if own && request.Lifetime > limit.OwnKubeconfigTime {
		own, advice = false, fmt.Sprintf("without that, a kubeconfig of your own lasts at most %s", limit.OwnKubeconfigTime)
	}
	if !own {
		needs = append(needs, need{authorizationv1.ResourceAttributes{Verb: "impersonate", Resource: "users", Name: name}, advice})
	}
	for _, group := range person.Groups {
		if !own || !slices.Contains(requester.Groups, group) {
			needs = append(needs, need{authorizationv1.ResourceAttributes{Verb: "impersonate", Resource: "groups", Name: group}, advice})
		}
	}
	return person, needs, nil
}

func (i *Issuer) require(ctx context.Context, requester authenticationv1.UserInfo, needs []need) error {
	for _, need := range needs {
		allowed, err := access.Review(ctx, i.config.Hub, requester, need.action)
		if err != nil {
			return fmt.Errorf("the principal could not review your access: %w", err)
		}
		if action := need.action; !allowed {
			return fmt.Errorf("on the management cluster, User %q cannot %s %s %q; %s", requester.Username, action.Verb, action.Resource, action.Name, need.advice)
		}
	}
	return nil
}

// chooseClusters returns the names that a request comes to, sorted. They tell a requester nothing that RBAC keeps from them.
func (i *Issuer) chooseClusters(ctx context.Context, requester authenticationv1.UserInfo, request Request) ([]string, error) {
	person := auth.Person{Hub: requester}
	if err := i.checkVisible(ctx, person, request.Clusters); err != nil {
		if len(request.Clusters) > 0 || request.Selector != "" {
			return nil, err
		}
		// A team needs a way to the principal, and no cluster's name.
		if inTeam, _ := i.allowedAny(ctx, person, i.getProjects(person)...); inTeam {
			err = nil
		}
		return nil, err
	}
	list, err := i.config.Hub.Clusters.List(ctx, metav1.ListOptions{LabelSelector: request.Selector})
	if err != nil {
		return nil, fmt.Errorf("listing clusters on the management cluster: %w", err)
	}
	var names []string
	for _, cluster := range list.Items {
		if len(request.Clusters) == 0 || slices.Contains(request.Clusters, cluster.Name) {
			names = append(names, cluster.Name)
		}
	}
	slices.Sort(names)
	missing := slices.IndexFunc(request.Clusters, func(name string) bool { return !slices.Contains(names, name) })
	switch {
	case missing >= 0 && request.Selector != "":
		return nil, fmt.Errorf("no cluster %q matches the selector %q", request.Clusters[missing], request.Selector)
	case missing >= 0:
		return nil, fmt.Errorf("the hub has no cluster %q: `hubward cluster list` shows those it has", request.Clusters[missing])
	case len(names) == 0 && request.Selector != "":
		return nil, fmt.Errorf("no cluster matches the selector %q", request.Selector)
	}
	return names, nil
}

func (i *Issuer) checkVisible(ctx context.Context, requester auth.Person, named []string) error {
	if all, err := i.allowedAny(ctx, requester, listClusters); all || err != nil {
		return err
	}
	if len(named) == 0 {
		return fmt.Errorf("on the management cluster, User %q cannot list clusters, so name those that you need", requester.Hub.Username)
	}
	for _, name := range named {
		if allowed, err := i.allowedAny(ctx, requester, getCluster(name, ""), getCluster(name, "proxy")); err != nil {
			return err
		} else if !allowed {
			return fmt.Errorf("on the management cluster, User %q cannot get cluster %q", requester.Hub.Username, name)
		}
	}
	return nil
}

var listClusters = access.Permission{Verb: "list", Resource: "clusters"}

func getCluster(name, subresource string) access.Permission {
	return access.Permission{Verb: "get", Resource: "clusters", Subresource: subresource, Name: name}
}

// getProjects returns the grants on projects that a person may have.
func (i *Issuer) getProjects(person auth.Person) []access.Permission {
	permissions := []access.Permission{{Verb: "get", Resource: "projects"}}
	if mentions := i.config.Bindings.Of(person.Hub); mentions != nil {
		for project := range mentions.Projects {
			permissions = append(permissions, access.Permission{Verb: "get", Resource: "projects", Name: project})
		}
	}
	return permissions
}

func (i *Issuer) allowedAny(ctx context.Context, person auth.Person, permissions ...access.Permission) (bool, error) {
	for _, permission := range permissions {
		if allowed, err := access.Allowed(ctx, i.config.Hub, person, permission); allowed || err != nil {
			return allowed, err
		}
	}
	return false, nil
}
