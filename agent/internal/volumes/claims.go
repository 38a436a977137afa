package volumes

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/hubward/hubward/agent/internal/state"
)

// ClaimsOn returns the claims that are bound to a PersistentVolume, or wait for it, and are not being deleted. Where RBAC
// hides them it returns the one that the volume names, or else one without a name.
func ClaimsOn(ctx context.Context, client corev1client.CoreV1Interface, name string) (claims []state.Ref, err error) {
	volume, err := client.PersistentVolumes().Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("reading PersistentVolume %s: %w", name, err)
	}
	named := claimRef("", "")
	if ref := volume.Spec.ClaimRef; ref != nil {
		named = claimRef(ref.Namespace, ref.Name)
	}
	for options := (metav1.ListOptions{Limit: pageSize}); ; {
		page, err := client.PersistentVolumeClaims(named.Namespace).List(ctx, options)
		if apierrors.IsForbidden(err) {
			return []state.Ref{named}, nil
		} else if err != nil {
			return nil, fmt.Errorf("listing PersistentVolumeClaims: %w", err)
		}
		for i := range page.Items {
			if claim := &page.Items[i]; claim.DeletionTimestamp == nil && uses(claim, volume) {
				claims = append(claims, claimRef(claim.Namespace, claim.Name))
			}
		}
		if options.Continue = page.Continue; options.Continue == "" {
			return claims, nil
		}
	}
}

func uses(claim *corev1.PersistentVolumeClaim, volume *corev1.PersistentVolume) bool {
	if claim.Spec.VolumeName != "" {
		return claim.Spec.VolumeName == volume.Name
	}
	return volume.Spec.ClaimRef != nil && volume.Spec.ClaimRef.Name == claim.Name
}

func claimRef(namespace, name string) state.Ref {
	return state.Ref{Version: "v1", Kind: state.PVCKind.Kind, Namespace: namespace, Name: name}
}
