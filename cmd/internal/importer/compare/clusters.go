package compare

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"

	"github.com/hubward/hubward/internal/data/memo"
	"github.com/hubward/hubward/internal/render"
)

// Reach gives the way to a server, or nil if there is none.
type Reach func(server string) (*rest.Config, error)

// clusters connects to each at most once.
type clusters struct {
	reach  Reach
	opened memo.Cache[string, *cluster]
}

// cluster is what can be read of a destination.
type cluster struct {
	render.Cluster

	// unreached says why nothing can. Charts then see Helm's defaults.
	unreached error
	client    dynamic.Interface
	mapper    meta.RESTMapper
}

func (c *clusters) open(server string) *cluster {
	opened, _ := c.opened.Get(server, func() (*cluster, error) {
		opened, err := connect(c.reach, server)
		if err != nil {
			opened = &cluster{Cluster: render.Cluster{APIVersions: render.BuiltInAPIs()}, unreached: err}
		}
		return opened, nil
	})
	return opened
}

func connect(reach Reach, server string) (*cluster, error) {
	config, err := reach(server)
	if err != nil {
		return nil, err
	} else if config == nil {
		return nil, errors.New("no context of the kubeconfig has the cluster's server")
	}
	c := &cluster{}
	if c.client, err = dynamic.NewForConfig(config); err != nil {
		return nil, err
	}
	client, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, err
	}
	version, err := client.ServerVersion()
	if err != nil {
		return nil, err
	}
	groups, err := restmapper.GetAPIGroupResources(client)
	if err != nil {
		return nil, err
	}
	c.mapper = restmapper.NewDiscoveryRESTMapper(groups)
	c.Cluster = render.Cluster{KubeVersion: version.GitVersion, Scope: c.scope, Lookup: c.get}
	for _, group := range groups {
		for version, resources := range group.VersionedResources {
			api := schema.GroupVersion{Group: group.Group.Name, Version: version}.String()
			c.APIVersions = append(c.APIVersions, api)
			for _, resource := range resources {
				c.APIVersions = append(c.APIVersions, api+"/"+resource.Kind)
			}
		}
	}
	return c, nil
}

func (c *cluster) scope(kind schema.GroupKind) (namespaced, known bool) {
	mapping, err := c.mapper.RESTMapping(kind)
	return err == nil && mapping.Scope.Name() == meta.RESTScopeNameNamespace, err == nil
}

// get is a render.Cluster's Lookup.
func (c *cluster) get(ctx context.Context, kind schema.GroupVersionKind, namespace, name string) (*unstructured.Unstructured, error) {
	mapping, err := c.mapper.RESTMapping(kind.GroupKind(), kind.Version)
	if meta.IsNoMatchError(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if mapping.Scope.Name() != meta.RESTScopeNameNamespace {
		namespace = ""
	}
	objects := c.client.Resource(mapping.Resource).Namespace(namespace)
	if name == "" {
		list, err := objects.List(ctx, metav1.ListOptions{})
		if err != nil {
			return nil, fmt.Errorf("listing %s: %w", mapping.Resource.Resource, err)
		}
		return &unstructured.Unstructured{Object: list.UnstructuredContent()}, nil
	}
	object, err := objects.Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return object, err
}
