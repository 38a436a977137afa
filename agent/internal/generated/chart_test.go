package generated_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hubward/hubward/agent/internal/generated"
	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/kube/apply"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/internal/render"
	"github.com/hubward/hubward/internal/render/appspec"
	"github.com/hubward/hubward/internal/render/bundle"
	"github.com/hubward/hubward/internal/testkit/bundletest"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// chart has files by their paths in it. Those without a directory are templates.
type chart map[string]string

func one(template string) chart { return chart{"all.yaml": template} }

func (c chart) renderer(t *testing.T) generated.Renderer {
	t.Helper()
	tree := map[string]string{"app/Chart.yaml": "{apiVersion: v2, name: app, version: 1.0.0}"}
	for name, text := range c {
		if !strings.Contains(name, "/") {
			name = "templates/" + name
		}
		tree[path.Join("app", name)] = text
	}
	spec := &appspec.Spec{}
	spec.App.Metadata.Name = "app"
	spec.App.Spec = v1alpha1.AppSpec{Destination: v1alpha1.Destination{Namespace: "shop"}, Source: &v1alpha1.Source{Path: "app"}}
	packed, err := bundle.NewPacker().Begin(bundletest.Control(filetree.Files(tree))).Pack(t.Context(), spec.App.Spec.AllSources())
	must(t, err)
	spec.Sources = packed.Sources
	return func(ctx context.Context, answers render.Answers) (*render.Result, error) {
		result, err := render.App(ctx, render.Request{Spec: spec, Bundles: packed.Bundles, Answers: answers})
		if err != nil {
			return nil, err
		}
		for _, object := range objectsOf(result) {
			if manifest.IsSecret(object.Unstructured) {
				apply.FoldStringData(object.Unstructured)
			}
		}
		return result, nil
	}
}

func objectsOf(result *render.Result) (objects []generated.Object) {
	for _, object := range result.Objects {
		objects = append(objects, generated.Object{Unstructured: object})
	}
	for _, hook := range result.Hooks {
		objects = append(objects, generated.Object{Unstructured: hook.Object, Hook: true})
	}
	return objects
}

// release is what an agent has stored.
type release struct {
	t       *testing.T
	objects []generated.Object
	record  generated.Record
}

// fromEachStart tests with a first release that has a record, and with one that has only its objects.
func fromEachStart(t *testing.T, c chart, test func(*testing.T, release)) {
	t.Helper()
	t.Run("recorded", func(t *testing.T) {
		t.Parallel()
		test(t, release{t: t}.then(c))
	})
	t.Run("unrecorded", func(t *testing.T) {
		t.Parallel()
		result, err := c.renderer(t)(t.Context(), nil)
		must(t, err)
		test(t, release{t: t, objects: objectsOf(result)})
	})
}

func (r release) then(c chart) release { r.t.Helper(); return r.settle(c, false, time.Now()) }

func (r release) settle(c chart, again bool, now time.Time) release {
	r.t.Helper()
	trace, err := generated.NewTrace(r.t.Context(), c.renderer(r.t))
	must(r.t, err)
	settled, err := trace.Settle(r.t.Context(), generated.Past{Record: r.record, Release: r.objects, Again: again}, now)
	must(r.t, err)
	next := release{t: r.t, objects: objectsOf(settled.Result)}
	stored, err := json.Marshal(settled.Record)
	must(r.t, err)
	must(r.t, json.Unmarshal(stored, &next.record))
	return next
}

func (r release) object(prefix string) *unstructured.Unstructured {
	r.t.Helper()
	index := slices.IndexFunc(r.objects, func(o generated.Object) bool { return strings.HasPrefix(o.GetName(), prefix) })
	if index < 0 {
		r.t.Fatalf("there is no object %s", prefix)
	}
	return r.objects[index].Unstructured
}

// data returns a key of the object whose name begins so.
func (r release) data(name, key string) string {
	r.t.Helper()
	object := r.object(name)
	text, _, _ := unstructured.NestedString(object.Object, "data", key)
	if text == "" {
		r.t.Fatalf("%s has no %s", name, key)
	} else if manifest.IsSecret(object) {
		decoded, err := base64.StdEncoding.DecodeString(text)
		must(r.t, err)
		return string(decoded)
	}
	return text
}

func (r release) annotation(name, key string) string {
	r.t.Helper()
	text, _, _ := unstructured.NestedString(r.object(name).Object, "spec", "template", "metadata", "annotations", key)
	if text == "" {
		r.t.Fatalf("%s has no %s", name, key)
	}
	return text
}

func (r release) String() string {
	encoded, err := json.Marshal(r.objects)
	must(r.t, err)
	return string(encoded)
}

// requireServes checks the Secret tls against the CA in the ConfigMap trust.
func (r release) requireServes(host string) {
	r.t.Helper()
	pair, err := tls.X509KeyPair([]byte(r.data("tls", "crt")), []byte(r.data("tls", "key")))
	must(r.t, err)
	authority, err := base64.StdEncoding.DecodeString(r.data("trust", "caBundle"))
	must(r.t, err)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(authority)
	_, err = pair.Leaf.Verify(x509.VerifyOptions{DNSName: host, Roots: roots})
	must(r.t, err)
}

func holder(kind, field, name string, lines []string) string {
	return fmt.Sprintf("\n---\napiVersion: v1\nkind: %s\nmetadata:\n  name: %s\n%s:\n  %s\n", kind, name, field, strings.Join(lines, "\n  "))
}

func secret(name string, lines ...string) string    { return holder("Secret", "stringData", name, lines) }
func configMap(name string, lines ...string) string { return holder("ConfigMap", "data", name, lines) }

func deployment(name, env string, annotations ...string) string {
	return fmt.Sprintf(`
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: %s
spec:
  template:
    spec: {containers: [{name: main, env: [%s]}]}
    metadata:
      annotations:
        %s
`, name, env, strings.Join(annotations, "\n        "))
}

func same(t *testing.T, what, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %q, want %q", what, got, want)
	}
}

func differs(t *testing.T, what, got, before string) {
	t.Helper()
	if got == before {
		t.Errorf("%s is still %q", what, got)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
