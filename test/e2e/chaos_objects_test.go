package e2e

import (
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

const widgetDefinition = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.chaos.example.test}
spec:
  group: chaos.example.test
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
`

// chaosKind is a kind of object that is healthy with no controller manager.
type chaosKind struct {
	kind     string
	resource schema.GroupVersionResource
	body     func(value string) string
}

var chaosKinds = []chaosKind{
	{"ConfigMap", schema.GroupVersionResource{Version: "v1", Resource: "configmaps"}, func(value string) string {
		return fmt.Sprintf("data: {value: %q}", value)
	}},
	{"Secret", schema.GroupVersionResource{Version: "v1", Resource: "secrets"}, func(value string) string {
		return fmt.Sprintf("data: {value: %q}", base64.StdEncoding.EncodeToString([]byte(value)))
	}},
	{"Service", schema.GroupVersionResource{Version: "v1", Resource: "services"}, func(value string) string {
		return fmt.Sprintf("spec: {ports: [{port: 80}], selector: {value: %q}}", value)
	}},
	{"Role", schema.GroupVersionResource{Group: "rbac.authorization.k8s.io", Version: "v1", Resource: "roles"}, func(value string) string {
		return fmt.Sprintf("rules: [{apiGroups: [''], resources: [pods], verbs: [get], resourceNames: [%q]}]", value)
	}},
	{"Widget", schema.GroupVersionResource{Group: "chaos.example.test", Version: "v1", Resource: "widgets"}, func(value string) string {
		return fmt.Sprintf("spec: {value: %q}", value)
	}},
}

func chaosObjectName(object int) string { return fmt.Sprint("object-", object) }

// chaosManifest gives each numbered object a kind and a place in its app's order.
func chaosManifest(object int, value string) string {
	kind := chaosKinds[object%len(chaosKinds)]
	return fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {name: %s, annotations: {hubward.io/order: '%d'}}\n%s\n",
		kind.resource.GroupVersion(), kind.kind, chaosObjectName(object), object%3, kind.body(value))
}

// chaosSource lays out a numbered app's manifests as a plain directory, a chart or a kustomization.
func chaosSource(app int, manifests files) files {
	dir := fmt.Sprintf("moving/app-%d/", app)
	source := files{}
	switch app % 3 {
	case 1:
		source[dir+"Chart.yaml"] = "{apiVersion: v2, name: moving, version: 1.0.0}\n"
		dir += "templates/"
	case 2:
		source[dir+"kustomization.yaml"] = "resources: [" + strings.Join(slices.Sorted(maps.Keys(manifests)), ", ") + "]\n"
	}
	for name, manifest := range manifests {
		source[dir+name] = manifest
	}
	return source
}
