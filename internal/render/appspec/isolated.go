package appspec

import (
	"slices"

	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// KeepFromAgent takes the agent's namespace, which has every project's keys, out of an isolated app's permit.
func (s *Spec) KeepFromAgent(namespace string) {
	if !s.Isolated || s.Permit == nil {
		return
	}
	permit := *s.Permit
	permit.DeniedNamespaces = append(slices.Clip(permit.DeniedNamespaces), namespace)
	permit.ClusterKinds.Deny = append(slices.Clip(permit.ClusterKinds.Deny), v1alpha1.KindPattern{Kind: "Namespace", Name: namespace})
	s.Permit = &permit
}

// Isolation returns the permit of an isolated app, and nil for any other.
func (s *Spec) Isolation() *v1alpha1.Permit {
	if !s.Isolated {
		return nil
	}
	return s.Permit
}
