package kubeschema

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/hubward/hubward/internal/kube/apply"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/internal/testkit/testcluster"
)

func TestMain(m *testing.M) { testcluster.Main(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func parse(t *testing.T, text string) *unstructured.Unstructured {
	t.Helper()
	objects, err := manifest.ParseSaved("case.yaml", []byte(text))
	must(t, err)
	return objects[0].Object
}

func kites(t *testing.T) *unstructured.Unstructured {
	t.Helper()
	text, err := os.ReadFile("testdata/kites.yaml")
	must(t, err)
	return parse(t, string(text))
}

func definitionOf(object *unstructured.Unstructured) *Definition {
	return NewDefinition([]byte(canonical(object.Object["spec"])))
}

// serversChecker is for the version of the tests' API server.
func serversChecker(t *testing.T) *Checker {
	t.Helper()
	version, err := testcluster.Client(t).Discovery().ServerVersion()
	must(t, err)
	return New(version.GitVersion, nil)
}

// offline takes the definition for any kind that is not built in, if there is one.
func offline(checker *Checker, definition *Definition, object *unstructured.Unstructured) Result {
	object = object.DeepCopy()
	apply.DropUnsent(object)
	switch kind := object.GroupVersionKind(); {
	case IsBuiltIn(kind):
		return checker.BuiltIn(kind, object.Object)
	case definition == nil:
		return checker.Undefined(kind)
	default:
		return checker.Custom(definition, kind.Version, object.Object)
	}
}

// told has a line for each fault, and one for the gap.
func told(result Result) string {
	var lines []string
	for _, fault := range result.Faults {
		line := fault.Path.String() + ": " + fault.Text
		if fault.Warning {
			line = "warning: " + line
		}
		lines = append(lines, line)
	}
	if result.Gap != "" {
		lines = append(lines, "gap: "+string(result.Gap))
	}
	return strings.Join(lines, "\n")
}

// asAgent applies an object with an agent's own code.
func asAgent(t *testing.T, namespace string, object *unstructured.Unstructured) error {
	t.Helper()
	object = object.DeepCopy()
	if apply.DropServerSet(object); manifest.IsSecret(object) {
		apply.FoldStringData(object)
	}
	encoded, err := json.Marshal(object.Object)
	must(t, err)
	resource, _ := meta.UnsafeGuessKindToResource(object.GroupVersionKind())
	switch resource.GroupResource() {
	case schema.ParseGroupResource("customresourcedefinitions.apiextensions.k8s.io"), schema.ParseGroupResource("apiservices.apiregistration.k8s.io"),
		schema.ParseGroupResource("clusterroles.rbac.authorization.k8s.io"):
		namespace = ""
	}
	config := testcluster.Config(t)
	config.WarningHandler = rest.NoWarnings{}
	client := apply.NewClient(dynamic.NewForConfigOrDie(config))
	_, err = client.Apply(t.Context(), apply.Request{Target: apply.Target{Resource: resource, Namespace: namespace, Name: object.GetName()}, Manifest: encoded})
	return err
}
