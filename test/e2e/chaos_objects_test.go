package e2e

import (
	"context"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes"
)

const widgetDefinition = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.chaos.example.test}
spec:
  group: chaos.example.test
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions: [{name: v1, served: true, storage: true, subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
`

// valueAnnotation repeats an object's value in one place for all kinds.
const valueAnnotation = "chaos.example.test/value"

type chaosKind struct {
	kind     string
	resource schema.GroupVersionResource
	// body has the object's name and value as the format's two arguments, then the value in base64, then an image's tag.
	body string
	// works is nil for a kind that works once it exists.
	works func(context.Context, kubernetes.Interface, *unstructured.Unstructured) error
}

var (
	configMapKind  = &chaosKind{"ConfigMap", schema.GroupVersionResource{Version: "v1", Resource: "configmaps"}, "data: {value: %[2]q}", nil}
	widgetKind     = &chaosKind{"Widget", schema.GroupVersionResource{Group: "chaos.example.test", Version: "v1", Resource: "widgets"}, "spec: {value: %[2]q}", isBuilt}
	deploymentKind = &chaosKind{"Deployment", schema.GroupVersionResource{Group: "apps", Version: "v1", Resource: "deployments"}, `spec:
  selector: {matchLabels: {name: %[1]s}}
  template:
    metadata: {labels: {name: %[1]s, value: %[2]q}}
    spec: {containers: [{name: main, image: "main:%[4]s"}]}`, hasReadyPod}

	chaosKinds = []*chaosKind{
		configMapKind, widgetKind, deploymentKind,
		{"Secret", schema.GroupVersionResource{Version: "v1", Resource: "secrets"}, "data: {value: %[3]q}", nil},
		{"Service", schema.GroupVersionResource{Version: "v1", Resource: "services"}, "spec: {ports: [{port: 80}], selector: {value: %[2]q}}", nil},
		{
			"Role", schema.GroupVersionResource{Group: "rbac.authorization.k8s.io", Version: "v1", Resource: "roles"},
			"rules: [{apiGroups: [''], resources: [pods], verbs: [get], resourceNames: [%[2]q]}]", nil,
		},
	}
)

// chaosObject is an object as some commit wants it. One with no kind stands for a manifest that cannot be applied.
type chaosObject struct {
	kind        *chaosKind
	name, value string
	order       int
}

func chaosObjectName(object int) string { return fmt.Sprint("object-", object) }

func chaosAppName(app int) string { return fmt.Sprint("app-", app) }

// movingObject gives each numbered object a kind and a place in its app's order.
func movingObject(object int, value string) chaosObject {
	return chaosObject{chaosKinds[object%len(chaosKinds)], chaosObjectName(object), value, object / len(chaosKinds)}
}

// webObjects are those of the app that rolls out.
func webObjects(value string) []chaosObject {
	return []chaosObject{{kind: configMapKind, name: "web", value: value}, {kind: deploymentKind, name: "web-pods", value: value}}
}

func isBad(value string) bool { return strings.HasPrefix(value, "bad-") }

// manifest has the pods of a bad value crash.
func (o chaosObject) manifest() string {
	tag := "1"
	if isBad(o.value) {
		tag = "crash"
	}
	return fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {name: %s, annotations: {hubward.io/order: '%d', %s: %q}}\n%s\n",
		o.kind.resource.GroupVersion(), o.kind.kind, o.name, o.order, valueAnnotation, o.value,
		fmt.Sprintf(o.kind.body, o.name, o.value, base64.StdEncoding.EncodeToString([]byte(o.value)), tag))
}

// chaosSource lays out a numbered app's manifests as a plain directory, a chart or a kustomization.
func chaosSource(app int, manifests files) files {
	dir := "moving/" + chaosAppName(app) + "/"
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
