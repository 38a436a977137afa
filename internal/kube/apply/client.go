// Package apply writes single objects to an API server: server-side apply under one field manager, taking
// objects over from other tools, and deletion by UID. It decides nothing about what should exist.
package apply

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
)

const (
	// FieldManager is the same for every app, so that renaming one or moving an object strands no field.
	FieldManager = "hubward"
	// LabelAgent holds the namespace of the agent that applied an object. It narrows watches, and is never
	// proof of ownership.
	LabelAgent = "hubward.io/agent"
)

// Target is where an object lives.
type Target struct {
	Resource  schema.GroupVersionResource
	Namespace string
	Name      string
}

// Client writes to one cluster.
type Client struct {
	dynamic dynamic.Interface
	// around lists the neighbours that bear on how an object is applied.
	around dynamic.Interface
	// dry says that its connection makes every write a dry run.
	dry bool
}

// NewClient returns a client that writes through the given one.
func NewClient(client dynamic.Interface) *Client { return &Client{dynamic: client, around: client} }

// LookingAround returns a client that looks for autoscalers and clashes through another. A writer that may not list
// autoscalers would otherwise fight them.
func (c *Client) LookingAround(client dynamic.Interface) *Client {
	return &Client{dynamic: c.dynamic, around: client}
}

// Dry returns a client for a connection that makes every write a dry run, so that no request builds on an earlier one.
func (c *Client) Dry() *Client { return &Client{dynamic: c.dynamic, around: c.around, dry: true} }

func (c *Client) resource(target Target) dynamic.ResourceInterface {
	return c.dynamic.Resource(target.Resource).Namespace(target.Namespace)
}

// Get reads an object, and gives nil if there is none.
func (c *Client) Get(ctx context.Context, target Target) (*unstructured.Unstructured, error) {
	object, err := c.resource(target).Get(ctx, target.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return object, err
}

// List reads a page of a kind's objects, in all namespaces.
func (c *Client) List(ctx context.Context, resource schema.GroupVersionResource, options metav1.ListOptions) (*unstructured.UnstructuredList, error) {
	return c.dynamic.Resource(resource).List(ctx, options)
}

// Create makes an object that must not exist yet.
func (c *Client) Create(ctx context.Context, target Target, object *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	return c.resource(target).Create(ctx, object, metav1.CreateOptions{FieldManager: FieldManager})
}

// Delete removes the object with that UID, and no other of its name. It reports whether the object is gone,
// rather than held back by a finalizer. Deleting what is already gone succeeds.
func (c *Client) Delete(ctx context.Context, target Target, uid types.UID) (gone bool, err error) {
	if uid == "" {
		return false, fmt.Errorf("refusing to delete %s without its UID", target.Name)
	}
	refusal := c.resource(target).Delete(ctx, target.Name, metav1.DeleteOptions{
		Preconditions:     &metav1.Preconditions{UID: &uid},
		PropagationPolicy: new(metav1.DeletePropagationBackground),
	})
	// A webhook's refusal may carry any status code, so only a read tells whether the object is gone.
	object, err := c.Get(ctx, target)
	if err != nil {
		return false, err
	}
	if object == nil || object.GetUID() != uid {
		return true, nil
	}
	return false, refusal
}
