package access

import (
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/agent/internal/withheld"
	"github.com/hubward/hubward/internal/data/sops"
	"github.com/hubward/hubward/internal/identity/agentidentity"
	"github.com/hubward/hubward/internal/kube/apply"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/internal/kube/secretstore"
	"github.com/hubward/hubward/internal/render/appspec"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Keys returns those for an app's encrypted files. They are its project's and are read as the agent, so its account need not see them.
func (a *Access) Keys(ctx context.Context, spec *appspec.Spec) (sops.Keys, error) {
	return a.keys.KeysFor(ctx, spec)
}

// IsKeys reports whether an object is one of the agent's key Secrets.
func (a *Access) IsKeys(object *unstructured.Unstructured) bool {
	return manifest.IsSecret(object) && object.GetNamespace() == a.agent && v1alpha1.IsKeySecretName(object.GetName())
}

// Withholds reports whether no chart may see an object. In the agent's namespace, which a principal may share, a chart
// sees only the Secrets that apps have put there, and never keys.
func (a *Access) Withholds(object *unstructured.Unstructured) bool {
	return manifest.IsSecret(object) && object.GetNamespace() == a.agent &&
		(a.IsHubwards(object) || a.IsKeys(object) || !apply.WrittenBy(a.agent, object) || object.Object["type"] == string(corev1.SecretTypeServiceAccountToken))
}

// IsHubwards reports whether an object is a Secret that holds, or would take the place of, an agent's identity or state.
func (a *Access) IsHubwards(object *unstructured.Unstructured) bool {
	if !manifest.IsSecret(object) || object.GetNamespace() != a.agent {
		return false
	}
	secretType, _ := object.Object["type"].(string)
	_, inStore := object.GetLabels()[secretstore.LabelStore]
	return inStore || strings.HasPrefix(secretType, "hubward.io/") ||
		object.GetName() == agentidentity.SecretName || object.GetName() == withheld.SecretName || strings.HasPrefix(object.GetName(), state.StoreName)
}
