package render_test

import (
	"testing"

	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/internal/render"
	"github.com/hubward/hubward/internal/render/appspec"
	"github.com/hubward/hubward/internal/testkit/bundletest"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func TestAPermitsListsBoundObjectsHooksAndLookups(t *testing.T) {
	permit := &v1alpha1.Permit{
		Namespaces: []string{"*"}, DeniedNamespaces: []string{"kube-*"}, ClusterResources: true,
		NamespacedKinds: v1alpha1.KindFilter{Allow: []v1alpha1.KindPattern{{Kind: "*"}}, Deny: []v1alpha1.KindPattern{{Kind: "Secret"}}},
		ClusterKinds: v1alpha1.KindFilter{
			Allow: []v1alpha1.KindPattern{{Kind: "Namespace", Name: "team-*"}, {Kind: "Node"}}, Deny: []v1alpha1.KindPattern{{Kind: "Node", Name: "main"}},
		},
	}
	const byKind = "lists of kinds"
	file := func(apiVersion, kind, metadata string) string {
		return "-- charts/web/x.yaml --\n" + object(apiVersion, kind, metadata)
	}
	lookup := func(arguments string) string { return chart(`x{{ (lookup "v1" ` + arguments + `).found }}`) }
	for files, want := range map[string]string{
		file("v1", "ConfigMap", "name: a"):                                                  "",
		file("v1", "ConfigMap", "name: a, namespace: kube-system"):                          "denies it",
		file("v1", "Secret", "name: a"):                                                     byKind,
		file("batch/v1", "Job", "generateName: a, annotations: {helm.sh/hook: pre-delete}"): byKind,
		file("v1", "Namespace", "name: team-a"):                                             "",
		file("v1", "Namespace", "name: other"):                                              byKind,
		file("v1", "PersistentVolume", "name: a"):                                           byKind,
		lookup(`"ConfigMap" "shop" ""`):                                                     "",
		lookup(`"ConfigMap" "" ""`):                                                         "every namespace",
		lookup(`"Secret" "shop" "db"`):                                                      byKind,
		lookup(`"Node" "" "other"`):                                                         "",
		lookup(`"Node" "" ""`):                                                              byKind,
		lookup(`"Namespace" "" ""`):                                                         byKind,
	} {
		app := request(t, files, "[{path: charts/web}]")
		if app.Spec.Permit = permit; want == "" {
			mustRender(t, app)
		} else {
			_, err := isolated.App(t.Context(), app)
			bundletest.WantError(t, err, "charts/web/", want)
		}
	}
}

func TestTheDestinationNamespaceGetsItsMetadata(t *testing.T) {
	for text, want := range map[string]string{
		object("v1", "ConfigMap", "name: a"):                              `{"a":"spec","b":"spec"}`,
		object("v1", "Namespace", "name: shop, labels: {b: own, c: own}"): `{"a":"spec","b":"own","c":"own"}`,
	} {
		app := request(t, "-- a/x.yaml --\n"+text, "[{path: a}]")
		before := app.Spec.ContentID()
		app.Spec.NamespaceMetadata = &appspec.NamespaceMetadata{Labels: map[string]string{"a": "spec", "b": "spec"}, Annotations: map[string]string{"note": "x"}}
		if app.Spec.ContentID() == before {
			t.Error("an agent would not render the app again")
		}
		objects := mustRender(t, app).Objects
		namespace, added := objects[0], len(objects) == 2
		if got := values.JSON(namespace.GetLabels()); namespace.GetName() != "shop" || got != want || namespace.GetAnnotations()["note"] != "x" {
			t.Errorf("the namespace is %v, want the labels %s", namespace.Object, want)
		}
		if manifest.IsMetadataOnly(namespace) != added || manifest.DirectivesOf(namespace).Keep != added {
			t.Errorf("only a namespace that the app has no manifest for is marked: %v", namespace.Object)
		}
	}
}

func TestADenialIgnoresCaseAndAnAllowanceDoesNot(t *testing.T) {
	lower, all := []v1alpha1.KindPattern{{Kind: "configmap"}}, []string{"*"}
	for name, permit := range map[string]*v1alpha1.Permit{
		"a denied kind":      {Namespaces: all, NamespacedKinds: v1alpha1.KindFilter{Deny: lower}},
		"an allowed kind":    {Namespaces: all, NamespacedKinds: v1alpha1.KindFilter{Allow: lower}},
		"a denied namespace": {Namespaces: all, DeniedNamespaces: []string{"Sh*"}},
	} {
		if render.PermitsObject(permit, manifest.Key{Kind: "ConfigMap", Namespace: "shop", Name: "a"}) == nil {
			t.Errorf("%s: the object is permitted", name)
		}
	}
}
