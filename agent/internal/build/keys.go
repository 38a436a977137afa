package build

import (
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hubward/hubward/internal/kube/apply"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// checkKeys keeps an app with a permit from the key Secrets. One without may write them, and so hand out the teams' keys.
func (j *job) checkKeys(object *unstructured.Unstructured) error {
	if j.spec.Permit == nil || object.GetNamespace() != j.Agent {
		return nil
	} else if j.access.IsKeys(object) {
		return errors.New("an app with a permit may not write the agent's key Secrets")
	}
	for field, value := range object.Object {
		if field != "metadata" && namesKeys(value) {
			return fmt.Errorf("an app with a permit may not refer to the agent's key Secrets, as its %s does", field)
		}
	}
	return nil
}

// namesKeys finds the name of a key Secret, as in a pod's volume or a role's rule.
func namesKeys(value any) bool {
	switch value := value.(type) {
	case string:
		return v1alpha1.IsKeySecretName(value)
	case []any:
		return slices.ContainsFunc(value, namesKeys)
	case map[string]any:
		for _, member := range value {
			if namesKeys(member) {
				return true
			}
		}
	}
	return false
}

// refusal makes the failure of a request with one of the app's manifests fit for a status.
func (j *job) refusal(err error) error {
	if j.content.Sensitive {
		return apply.Withhold(err)
	}
	return err
}
