// Package volumes finds the objects whose deletion would make the garbage collector delete a PersistentVolumeClaim,
// and the claims that use a PersistentVolume.
package volumes

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/metadata"

	"github.com/hubward/hubward/agent/internal/kinds"
	"github.com/hubward/hubward/agent/internal/state"
)

const pageSize = 500

// Owners says what depends on the objects of one namespace, or of the whole cluster.
type Owners struct {
	claimOf map[types.UID]string
	// claimsIn has, by namespace, the claims that are not being deleted.
	claimsIn map[string][]state.Ref
	// byKind has a claim for each kind that owns one.
	byKind map[schema.GroupKind]string
	// doubt is set when RBAC hid some claim or owner, which any object might then own.
	doubt string
}

// Of returns why deleting an object may delete a claim, as the end of a sentence about it, or "".
func (o *Owners) Of(uid types.UID) string {
	if claim := o.claimOf[uid]; claim != "" {
		return "owns PersistentVolumeClaim " + claim
	}
	return o.doubt
}

// In returns the claims in a namespace that are not being deleted.
func (o *Owners) In(namespace string) []state.Ref { return o.claimsIn[namespace] }

// ByKind returns a claim for each kind of which some object owns one.
func (o *Owners) ByKind() map[schema.GroupKind]string { return o.byKind }

// Find follows the owner references of every claim in a namespace, or in all for "", to their ends.
func Find(ctx context.Context, client metadata.Interface, view *kinds.View, namespace string) (*Owners, error) {
	owners := &Owners{claimOf: map[types.UID]string{}, claimsIn: map[string][]state.Ref{}, byKind: map[schema.GroupKind]string{}}
	search := search{Owners: owners, client: client, view: view}
	claims := client.Resource(corev1.SchemeGroupVersion.WithResource("persistentvolumeclaims")).Namespace(namespace)
	for options := (metav1.ListOptions{Limit: pageSize}); ; {
		page, err := claims.List(ctx, options)
		if apierrors.IsForbidden(err) {
			search.doubt = "might own a PersistentVolumeClaim, and the agent may not list them"
			return search.Owners, nil
		} else if err != nil {
			return nil, fmt.Errorf("listing PersistentVolumeClaims: %w", err)
		}
		for i := range page.Items {
			claim := &page.Items[i]
			if claim.DeletionTimestamp == nil {
				search.claimsIn[claim.Namespace] = append(search.claimsIn[claim.Namespace], claimRef(claim.Namespace, claim.Name))
			}
			if err := search.climb(ctx, claim, claim.Namespace+"/"+claim.Name); err != nil {
				return nil, err
			}
		}
		if options.Continue = page.Continue; options.Continue == "" {
			return search.Owners, nil
		}
	}
}

type search struct {
	*Owners
	client metadata.Interface
	view   *kinds.View
}

func (s search) climb(ctx context.Context, dependent *metav1.PartialObjectMetadata, claim string) error {
	for _, reference := range dependent.OwnerReferences {
		if s.claimOf[reference.UID] != "" {
			continue
		}
		kind := schema.FromAPIVersionAndKind(reference.APIVersion, reference.Kind)
		s.claimOf[reference.UID], s.byKind[kind.GroupKind()] = claim, claim
		resource, known := s.view.Nearest(kind)
		if !known {
			continue
		}
		namespace := ""
		if resource.Namespaced {
			namespace = dependent.Namespace
		}
		owner, err := s.client.Resource(resource.GroupVersionResource).Namespace(namespace).Get(ctx, reference.Name, metav1.GetOptions{})
		switch {
		case apierrors.IsNotFound(err):
		case apierrors.IsForbidden(err):
			s.doubt = fmt.Sprintf("might own PersistentVolumeClaim %s through %s %s, which the agent may not read", claim, reference.Kind, reference.Name)
		case err != nil:
			return fmt.Errorf("reading %s %s, which owns PersistentVolumeClaim %s: %w", reference.Kind, reference.Name, claim, err)
		default:
			if err := s.climb(ctx, owner, claim); err != nil {
				return err
			}
		}
	}
	return nil
}
