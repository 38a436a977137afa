package apply_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/dynamic"

	"github.com/hubward/hubward/internal/kube/apply"
	"github.com/hubward/hubward/internal/testkit/testcluster"
)

func TestMain(m *testing.M) { testcluster.Main(m) }

// cluster is one test's namespace, with the client under test and another for everybody else.
type cluster struct {
	*apply.Client
	t         *testing.T
	namespace string
	admin     dynamic.Interface
	// methods are those of the client's requests.
	methods []string
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

func newCluster(t *testing.T) *cluster {
	config := testcluster.Config(t)
	c := &cluster{t: t, namespace: testcluster.Namespace(t), admin: dynamic.NewForConfigOrDie(config)}
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(request *http.Request) (*http.Response, error) {
			c.methods = append(c.methods, request.Method)
			return next.RoundTrip(request)
		})
	})
	c.Client = apply.NewClient(dynamic.NewForConfigOrDie(config))
	return c
}

func parse(t *testing.T, text string) *unstructured.Unstructured {
	t.Helper()
	object := &unstructured.Unstructured{}
	must(t, yaml.Unmarshal([]byte(text), &object.Object))
	return object
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func configMap(data string) string {
	return `{apiVersion: v1, kind: ConfigMap, metadata: {name: web}, data: {` + data + `}}`
}

func deployment(spec, container string) string {
	return `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {selector: {matchLabels: {app: web}},
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, ` + container + `}]}}, ` + spec + `}}`
}

func (c *cluster) request(manifest string) apply.Request {
	c.t.Helper()
	object := parse(c.t, manifest)
	encoded, err := object.MarshalJSON()
	must(c.t, err)
	resource, _ := meta.UnsafeGuessKindToResource(object.GroupVersionKind())
	return apply.Request{Target: apply.Target{Resource: resource, Namespace: c.namespace, Name: object.GetName()}, Manifest: encoded}
}

func (c *cluster) apply(request apply.Request) apply.Result {
	c.t.Helper()
	result, err := c.Apply(c.t.Context(), request)
	must(c.t, err)
	return result
}

// refusal returns the error of an apply that must fail.
func (c *cluster) refusal(request apply.Request) error {
	c.t.Helper()
	_, err := c.Apply(c.t.Context(), request)
	if err == nil {
		c.t.Fatalf("%s was accepted", request.Manifest)
	}
	return err
}

func (c *cluster) createAs(manager, manifest string) *unstructured.Unstructured {
	c.t.Helper()
	created, err := c.admin.Resource(c.request(manifest).Resource).Namespace(c.namespace).
		Create(c.t.Context(), parse(c.t, manifest), metav1.CreateOptions{FieldManager: manager})
	must(c.t, err)
	return created
}

func (c *cluster) patchAs(manager string, target apply.Target, patch string) *unstructured.Unstructured {
	c.t.Helper()
	encoded, err := parse(c.t, patch).MarshalJSON()
	must(c.t, err)
	patched, err := c.admin.Resource(target.Resource).Namespace(c.namespace).
		Patch(c.t.Context(), target.Name, types.StrategicMergePatchType, encoded, metav1.PatchOptions{FieldManager: manager})
	must(c.t, err)
	return patched
}

func (c *cluster) differs(request apply.Request) bool {
	c.t.Helper()
	differs, _, err := c.Differs(c.t.Context(), request)
	must(c.t, err)
	return differs
}

func (c *cluster) wantField(object *unstructured.Unstructured, path, want string) {
	c.t.Helper()
	value, _, _ := unstructured.NestedFieldNoCopy(object.Object, strings.Split(path, ".")...)
	if got := fmt.Sprint(value); got != want {
		c.t.Errorf("%s is %s, want %s", path, got, want)
	}
}
