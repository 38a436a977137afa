package render_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/internal/render"
	"github.com/hubward/hubward/internal/render/appspec"
	"github.com/hubward/hubward/internal/render/bundle"
	"github.com/hubward/hubward/internal/testkit/bundletest"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// request packs the app "web" for namespace "shop", and sends its spec through the encoding that an agent gets.
func request(t testing.TB, files, sources string) render.Request {
	t.Helper()
	spec := &appspec.Spec{}
	spec.App.Metadata.Name = "web"
	spec.App.Spec = v1alpha1.AppSpec{Destination: v1alpha1.Destination{Namespace: "shop"}, Sources: bundletest.Sources(t, sources)}
	packed, err := bundle.NewPacker().Begin(bundletest.Control(filetree.Files(bundletest.Files(files)))).Pack(t.Context(), spec.App.Spec.Sources)
	if err != nil {
		t.Fatal(err)
	}
	spec.Sources = packed.Sources
	encoded, err := spec.Encode()
	if err == nil {
		spec, err = appspec.Decode(encoded)
	}
	if err != nil {
		t.Fatal(err)
	}
	return render.Request{Spec: spec, Bundles: packed.Bundles}
}

func mustRender(t testing.TB, request render.Request) *render.Result {
	t.Helper()
	result, err := isolated.App(t.Context(), request)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func object(apiVersion, kind, metadata string) string {
	return fmt.Sprintf("---\n{apiVersion: %s, kind: %s, metadata: {%s}}\n", apiVersion, kind, metadata)
}

func wantKeys(t *testing.T, objects []*unstructured.Unstructured, want ...string) {
	t.Helper()
	var got []string
	for _, object := range objects {
		got = append(got, manifest.KeyOf(object).String())
	}
	if difference := cmp.Diff(want, got); difference != "" {
		t.Error(difference)
	}
}

func definition(kind, scope string) string {
	return fmt.Sprintf("---\n{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %s}, "+
		"spec: {group: toys.test, scope: %s, names: {kind: %s}}}\n", strings.ToLower(kind), scope, kind)
}

func TestNamespacesFollowTheRealScope(t *testing.T) {
	app := request(t, "-- a/all.yaml --\n"+
		object("v1", "ConfigMap", "name: plain")+
		object("v1", "ConfigMap", "name: own, namespace: other")+
		object("rbac.authorization.k8s.io/v1", "ClusterRole", "name: role, namespace: stray")+
		object("toys.test/v1", "Toy", "name: toy")+
		object("toys.test/v1", "Box", "name: box")+
		object("toys.test/v1", "Shelf", "name: shelf")+
		definition("Toy", "Namespaced")+definition("Box", "Cluster"), "[{path: a}]")
	if !mustRender(t, app).UsesCapabilities {
		t.Error("a guessed scope does not ask for another render when the cluster's APIs change")
	}
	app.Cluster.Scope = func(kind schema.GroupKind) (bool, bool) { return false, kind.Kind == "Shelf" }
	result := mustRender(t, app)
	wantKeys(t, result.Objects, "ConfigMap shop/plain", "ConfigMap other/own", "ClusterRole.rbac.authorization.k8s.io role",
		"Toy.toys.test shop/toy", "Box.toys.test box", "Shelf.toys.test shelf",
		"CustomResourceDefinition.apiextensions.k8s.io toy", "CustomResourceDefinition.apiextensions.k8s.io box")
	if result.UsesCapabilities {
		t.Error("every scope is known, yet the result depends on capabilities")
	}
}

func TestEachObjectComesOnce(t *testing.T) {
	files := "-- a/1.yaml --\n" + object("v1", "ConfigMap", "name: x") + object("v1", "ConfigMap", "name: x, namespace: shop") +
		"-- b/1.yaml --\n" + object("v1", "ConfigMap", "name: x, labels: {from: b}") +
		"-- b/more/2.yaml --\n" + object("v1", "ConfigMap", "name: x")
	objects := mustRender(t, request(t, files, "[{path: a}, {path: b}]")).Objects
	if len(objects) != 1 || objects[0].GetLabels()["from"] != "b" {
		t.Errorf("the later source did not win: %v", objects)
	}
	_, err := isolated.App(t.Context(), request(t, files, "[{path: b, directory: {recurse: true}}]"))
	bundletest.WantError(t, err, "b/more/2.yaml:2", "ConfigMap shop/x is defined twice", "b/1.yaml:2")
}

func TestHooksAreSetApart(t *testing.T) {
	job := func(name, annotations string) string {
		return object("batch/v1", "Job", name+", annotations: {"+annotations+"}")
	}
	result := mustRender(t, request(t, "-- a/jobs.yaml --\n"+
		job("name: plain", "")+
		job("name: plain", `helm.sh/hook: "pre-install, pre-upgrade,pre-rollback", helm.sh/hook-weight: "-5", helm.sh/hook-delete-policy: hook-succeeded`)+
		job("name: test", "helm.sh/hook: test")+
		job("name: back", "helm.sh/hook: post-rollback")+
		job("name: skip", "argocd.argoproj.io/hook: Skip")+
		job("generateName: tell-", `argocd.argoproj.io/hook: "PostSync,SyncFail", argocd.argoproj.io/sync-wave: "2"`), "[{path: a}]"))
	wantKeys(t, result.Objects, "Job.batch shop/plain")
	var got []string
	for _, hook := range result.Hooks {
		got = append(got, fmt.Sprint(hook.Object.GetNamespace(), " ", hook.Phases, hook.Weight, hook.DeletePolicies))
	}
	want := []string{"shop [pre-install pre-upgrade pre-rollback] -5 [hook-succeeded]", "shop [post-rollback] 0 []", "shop [post-install post-upgrade sync-fail] 2 []"}
	if difference := cmp.Diff(want, got); difference != "" {
		t.Error(difference)
	}

	_, err := isolated.App(t.Context(), request(t, "-- a/job.yaml --\n"+job("name: j", "helm.sh/hook: pre-instal"), "[{path: a}]"))
	bundletest.WantError(t, err, "a/job.yaml:2", `"pre-instal"`)
}

func TestPermitBoundsObjectsAndHooks(t *testing.T) {
	for text, want := range map[string]string{
		object("v1", "ConfigMap", "name: a"):                                                     "",
		object("v1", "ConfigMap", "name: a, namespace: team-b"):                                  "",
		object("v1", "ConfigMap", "name: a, namespace: kube-system"):                             `namespace "kube-system" is not permitted`,
		object("v1", "Pod", "name: a, namespace: x, annotations: {helm.sh/hook: post-install}"):  `namespace "x" is not permitted`,
		object("rbac.authorization.k8s.io/v1", "ClusterRoleBinding", "name: a, namespace: shop"): "clusterResources",
	} {
		app := request(t, "-- a/x.yaml --\n"+text, "[{path: a}]")
		app.Spec.Permit = &v1alpha1.Permit{Namespaces: []string{"shop", "team-*"}}
		if want == "" {
			mustRender(t, app)
		} else {
			_, err := isolated.App(t.Context(), app)
			bundletest.WantError(t, err, "a/x.yaml:2", want)
		}
	}
}
