package handback

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"

	"github.com/hubward/hubward/internal/kube/apply"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const pageSize = 200

type object struct {
	ref    v1alpha1.ObjectRef
	target apply.Target
}

// find returns the objects that the agent in a namespace has written, in order, and why some kinds could not be searched.
func find(ctx context.Context, kinds discovery.DiscoveryInterface, client *apply.Client, agent string) (objects []object, failures error) {
	lists, failures := discovery.ServerPreferredResources(kinds)
	for _, list := range discovery.FilteredBy(discovery.SupportsAllVerbs{Verbs: []string{"list", "patch"}}, lists) {
		api, err := schema.ParseGroupVersion(list.GroupVersion)
		if err != nil {
			return nil, err
		}
		for _, resource := range list.APIResources {
			found, err := findOf(ctx, client, api.WithResource(resource.Name), agent)
			objects, failures = append(objects, found...), errors.Join(failures, err)
		}
	}
	slices.SortFunc(objects, func(a, b object) int { return cmp.Compare(describe(a.ref), describe(b.ref)) })
	return objects, failures
}

func findOf(ctx context.Context, client *apply.Client, resource schema.GroupVersionResource, agent string) (objects []object, _ error) {
	options := metav1.ListOptions{LabelSelector: labels.Set{apply.LabelAgent: agent}.String(), Limit: pageSize}
	for more := true; more; more = options.Continue != "" {
		page, err := client.List(ctx, resource, options)
		if err != nil {
			return objects, fmt.Errorf("listing %s: %w", resource.GroupResource(), err)
		}
		for i := range page.Items {
			// Controllers copy labels, as from a Service to its Endpoints.
			if live := &page.Items[i]; apply.WrittenBy(agent, live) {
				objects = append(objects, object{
					ref:    v1alpha1.ObjectRef{Group: resource.Group, Version: resource.Version, Kind: live.GetKind(), Namespace: live.GetNamespace(), Name: live.GetName()},
					target: apply.Target{Resource: resource, Namespace: live.GetNamespace(), Name: live.GetName()},
				})
			}
		}
		options.Continue = page.GetContinue()
	}
	return objects, nil
}
