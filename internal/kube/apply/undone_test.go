package apply

import (
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

func TestUndoneNamesTheFieldsAndWhoLostThem(t *testing.T) {
	object := func(text string) *unstructured.Unstructured {
		decoded := new(unstructured.Unstructured)
		if err := yaml.Unmarshal([]byte(text), &decoded.Object); err != nil {
			t.Fatal(err)
		}
		return decoded
	}
	const bystander = `{manager: controller, fieldsV1: {"f:metadata": {}}}`
	result := Result{
		OtherManagers: []string{"kubectl-edit", "controller"},
		Before: object(`{metadata: {resourceVersion: "1", managedFields: [` + bystander + `, {manager: kubectl-edit, fieldsV1: {"f:spec": {}}}]},
spec: {replicas: 9, args: [a], containers: [{name: web, image: hot}]}, status: {ready: 1}}`),
		Live: object(`{metadata: {resourceVersion: "2", labels: {app: web}, managedFields: [` + bystander + `]},
spec: {replicas: 2, args: [a, b], containers: [{name: web, image: cold}]}, status: {ready: 0}}`),
	}
	fields, managers := result.Undone()
	if want := []string{"metadata.labels.app", "spec.args", "spec.containers[0].image", "spec.replicas"}; !slices.Equal(fields, want) {
		t.Errorf("got fields %q, want %q", fields, want)
	}
	if !slices.Equal(managers, []string{"kubectl-edit"}) {
		t.Errorf("got managers %q", managers)
	}
}
