package health

import (
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func TestNothingIsHealthyBeforeItsPresentSpecHasWorked(t *testing.T) {
	const (
		toy = "apiVersion: toys.test/v1, kind: Toy, metadata: {generation: 2}, "
		job = "apiVersion: batch/v1, kind: Job, "
		pod = "apiVersion: v1, kind: Pod, spec: {restartPolicy: Never}, "
		api = "apiVersion: apiregistration.k8s.io/v1, kind: APIService, "
	)
	for manifest, want := range map[string]v1alpha1.Health{
		toy + `status: {conditions: [{type: Ready, status: "True", observedGeneration: 1}]}`: v1alpha1.HealthProgressing,
		toy + `status: {conditions: [{type: Ready, status: "True", observedGeneration: 2}]}`: v1alpha1.HealthHealthy,
		toy + `status: {observedGeneration: 1}`:                                              v1alpha1.HealthProgressing,
		toy + `status: {conditions: [{type: Stalled, status: "True"}]}`:                      v1alpha1.HealthDegraded,
		job + `status: {startTime: "2025-01-01T00:00:00Z", active: 1}`:                       v1alpha1.HealthProgressing,
		job + `status: {conditions: [{type: Complete, status: "True"}]}`:                     v1alpha1.HealthHealthy,
		pod + `status: {phase: Running, conditions: [{type: Ready, status: "True"}]}`:        v1alpha1.HealthProgressing,
		pod + `status: {phase: Failed}`:                                                      v1alpha1.HealthDegraded,
		api + `status: {conditions: [{type: Available, status: "False"}]}`:                   v1alpha1.HealthProgressing,
	} {
		object := &unstructured.Unstructured{}
		if err := yaml.Unmarshal([]byte("{"+manifest+"}"), object); err != nil {
			t.Fatal(err)
		}
		if got := new(Rules).Of(object); got.Health != want {
			t.Errorf("%s is %+v, want %s", manifest, got, want)
		}
	}
}
