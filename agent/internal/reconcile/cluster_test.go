package reconcile

import (
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/yaml"

	"github.com/hubward/hubward/internal/testkit/wait"
)

var resources = map[string]schema.GroupVersionResource{
	"cm":      {Version: "v1", Resource: "configmaps"},
	"secret":  {Version: "v1", Resource: "secrets"},
	"svc":     {Version: "v1", Resource: "services"},
	"pvc":     {Version: "v1", Resource: "persistentvolumeclaims"},
	"pv":      {Version: "v1", Resource: "persistentvolumes"},
	"sa":      {Version: "v1", Resource: "serviceaccounts"},
	"pod":     {Version: "v1", Resource: "pods"},
	"rs":      {Group: "apps", Version: "v1", Resource: "replicasets"},
	"ns":      {Version: "v1", Resource: "namespaces"},
	"deploy":  {Group: "apps", Version: "v1", Resource: "deployments"},
	"job":     {Group: "batch", Version: "v1", Resource: "jobs"},
	"hpa":     {Group: "autoscaling", Version: "v2", Resource: "horizontalpodautoscalers"},
	"role":    {Group: "rbac.authorization.k8s.io", Version: "v1", Resource: "roles"},
	"binding": {Group: "rbac.authorization.k8s.io", Version: "v1", Resource: "rolebindings"},
	"crole":   {Group: "rbac.authorization.k8s.io", Version: "v1", Resource: "clusterroles"},
	"crd":     {Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"},
	"quota":   {Version: "v1", Resource: "resourcequotas"},
	"webhook": {Group: "admissionregistration.k8s.io", Version: "v1", Resource: "validatingwebhookconfigurations"},
	"hr":      {Group: "helm.toolkit.fluxcd.io", Version: "v2", Resource: "helmreleases"},
	"api":     {Group: "apiregistration.k8s.io", Version: "v1", Resource: "apiservices"},

	"statefulset":    {Group: "apps", Version: "v1", Resource: "statefulsets"},
	"workflow":       {Group: "argoproj.io", Version: "v1", Resource: "workflows"},
	"externalsecret": {Group: "external-secrets.io", Version: "v1", Resource: "externalsecrets"},
}

// at resolves "cm/name", in the apps' namespace, or "cm/namespace/name".
func (w *world) at(path string) (dynamic.ResourceInterface, string) {
	parts := strings.Split(w.expand(path), "/")
	resource, namespace := resources[parts[0]], w.ns
	switch parts[0] {
	case "toy":
		resource = schema.GroupVersionResource{Group: w.ns + ".test", Version: "v1", Resource: "toys"}
	case "ns", "pv", "crole", "crd", "api", "webhook":
		namespace = ""
	}
	if len(parts) == 3 {
		namespace = parts[1]
	}
	return w.admin.Resource(resource).Namespace(namespace), parts[len(parts)-1]
}

// find gives nil for an object that does not exist.
func (w *world) find(path string) *unstructured.Unstructured {
	w.t.Helper()
	client, name := w.at(path)
	object, err := client.Get(w.t.Context(), name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	}
	must(w.t, err)
	return object
}

// get requires that the object is there and is not being deleted.
func (w *world) get(path string) *unstructured.Unstructured {
	w.t.Helper()
	object := w.find(path)
	if object == nil || object.GetDeletionTimestamp() != nil {
		w.t.Fatalf("%s is missing or being deleted", path)
	}
	return object
}

// field returns a dotted field as text, or "" if the object or the field is missing.
func (w *world) field(path, field string) string {
	w.t.Helper()
	if object := w.find(path); object != nil {
		if value, found, _ := unstructured.NestedFieldNoCopy(object.Object, strings.Split(field, ".")...); found {
			return fmt.Sprint(value)
		}
	}
	return ""
}

func (w *world) requireField(path, field, wanted string) {
	w.t.Helper()
	if got := w.field(path, field); got != wanted {
		w.t.Fatalf("%s has %s %q, want %q", path, field, got, wanted)
	}
}

func (w *world) requireImage(path, image string) {
	w.t.Helper()
	if got := w.field(path, "spec.template.spec.containers"); !strings.Contains(got, "image:"+image+" ") {
		w.t.Fatalf("%s has the containers %s, want the image %s", path, got, image)
	}
}

func (w *world) waitField(path, field, wanted string) {
	w.t.Helper()
	wait.For(w.t, fmt.Sprintf("%s to have %s %q", path, field, wanted), func() error {
		if got := w.field(path, field); got != wanted {
			return fmt.Errorf("it has %q; the status is %+v", got, w.Status())
		}
		return nil
	})
}

func (w *world) waitThere(path string) {
	w.t.Helper()
	_, name := w.at(path)
	w.waitField(path, "metadata.name", name)
}

// waitDeleted accepts an object that is terminating, since no controller is there to remove finalizers.
func (w *world) waitDeleted(path string) {
	w.t.Helper()
	wait.For(w.t, path+" to be deleted", func() error {
		if object := w.find(path); object != nil && object.GetDeletionTimestamp() == nil {
			return fmt.Errorf("it is there; the status is %+v", w.Status())
		}
		return nil
	})
}

func (w *world) requireAbsent(paths ...string) {
	w.t.Helper()
	for _, path := range paths {
		if w.find(path) != nil {
			w.t.Fatalf("%s exists", path)
		}
	}
}

// pin returns a check that the objects are still the very ones that are there now.
func (w *world) pin(paths ...string) (requireSame func()) {
	w.t.Helper()
	uids := map[string]types.UID{}
	for _, path := range paths {
		uids[path] = w.get(path).GetUID()
	}
	return func() {
		w.t.Helper()
		for path, uid := range uids {
			if w.get(path).GetUID() != uid {
				w.t.Fatalf("%s was deleted and made again", path)
			}
		}
	}
}

func (w *world) toJSON(text string) []byte {
	w.t.Helper()
	encoded, err := yaml.YAMLToJSON([]byte(w.expand(text)))
	must(w.t, err)
	return encoded
}

// edit sends a merge patch, as a person with kubectl would.
func (w *world) edit(path, patch string, subresource ...string) {
	w.t.Helper()
	client, name := w.at(path)
	_, err := client.Patch(w.t.Context(), name, types.MergePatchType, w.toJSON(patch), metav1.PatchOptions{FieldManager: "editor"}, subresource...)
	must(w.t, err)
}

// create makes an object as another tool would.
func (w *world) create(path, manager, manifest string) *unstructured.Unstructured {
	w.t.Helper()
	client, _ := w.at(path)
	object := &unstructured.Unstructured{}
	must(w.t, object.UnmarshalJSON(w.toJSON(manifest)))
	object, err := client.Create(w.t.Context(), object, metav1.CreateOptions{FieldManager: manager})
	must(w.t, err)
	return object
}

func (w *world) applyAs(path, manager, manifest string) {
	w.t.Helper()
	client, name := w.at(path)
	_, err := client.Patch(w.t.Context(), name, types.ApplyPatchType, w.toJSON(manifest), metav1.PatchOptions{FieldManager: manager})
	must(w.t, err)
}

func (w *world) delete(path string) {
	w.t.Helper()
	client, name := w.at(path)
	must(w.t, client.Delete(w.t.Context(), name, metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}))
}

// makeAvailable does what the Deployment controller would once the pods of the present spec are ready.
func (w *world) makeAvailable(name string) {
	w.t.Helper()
	w.waitThere("deploy/" + name)
	w.edit("deploy/"+name, fmt.Sprintf(`status: {observedGeneration: %s, replicas: %[2]s, updatedReplicas: %[2]s, readyReplicas: %[2]s, availableReplicas: %[2]s,
  conditions: [{type: Available, status: "True"}, {type: Progressing, status: "True", reason: NewReplicaSetAvailable}]}`,
		w.field("deploy/"+name, "metadata.generation"), w.field("deploy/"+name, "spec.replicas")), "status")
}

func (w *world) completeJob(name string) {
	w.t.Helper()
	w.waitThere("job/" + name)
	w.edit("job/"+name, `status: {startTime: "2025-01-01T00:00:00Z", completionTime: "2025-01-01T00:00:01Z", succeeded: 1,
  conditions: [{type: SuccessCriteriaMet, status: "True"}, {type: Complete, status: "True"}]}`, "status")
}

func (w *world) failJob(name string) {
	w.t.Helper()
	w.waitThere("job/" + name)
	w.edit("job/"+name, `status: {startTime: "2025-01-01T00:00:00Z", failed: 1,
  conditions: [{type: FailureTarget, status: "True"}, {type: Failed, status: "True"}]}`, "status")
}

// object returns a manifest. Metadata and body are members of flow mappings.
func object(apiVersion, kind, name, metadata, body string) string {
	return fmt.Sprintf("---\n{apiVersion: %s, kind: %s, metadata: {name: %s, %s}, %s}\n", apiVersion, kind, name, metadata, body)
}

func annotated(annotations []string) string {
	return "annotations: {" + strings.Join(annotations, ", ") + "}"
}

func configMap(name, value string, annotations ...string) string {
	return object("v1", "ConfigMap", name, annotated(annotations), fmt.Sprintf("data: {value: %q}", value))
}

// deployment leaves replicas out when it is "".
func deployment(name, replicas, image string, annotations ...string) string {
	if replicas != "" {
		replicas = "replicas: " + replicas + ", "
	}
	return object("apps/v1", "Deployment", name, annotated(annotations), fmt.Sprintf(
		"spec: {%sselector: {matchLabels: {app: %[2]s}}, template: {metadata: {labels: {app: %[2]s}}, spec: {containers: [{name: web, image: %q}]}}}", replicas, name, image))
}

func job(name, image string, annotations ...string) string {
	return object("batch/v1", "Job", name, annotated(annotations), "spec: {template: {spec: {restartPolicy: Never, containers: [{name: task, image: "+image+"}]}}}")
}

// withSpec adds members to a manifest's spec.
func withSpec(manifest, members string) string {
	return strings.Replace(manifest, "spec: {", "spec: {"+members+", ", 1)
}

func volumeClaim(name, size, metadata string) string {
	return object("v1", "PersistentVolumeClaim", name, metadata, "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: "+size+"}}}")
}

func autoscaler(target string) string {
	return object("autoscaling/v2", "HorizontalPodAutoscaler", target, "", "spec: {maxReplicas: 9, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: "+target+"}}")
}

// toyDefinition defines Toy in the test's own API group, with the given fields of type string.
func toyDefinition(scope string, fields ...string) string {
	schema := "{openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {" + strings.Join(fields, ": {type: string}, ") + ": {type: string}}}}}}"
	return object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "toys.$ns.test", "",
		"spec: {group: $ns.test, scope: "+scope+", names: {kind: Toy, plural: toys}, versions: [{name: v1, served: true, storage: true, schema: "+schema+"}, "+
			"{name: v1beta1, served: true, storage: false, schema: "+schema+"}]}")
}

func toy(version, spec string) string {
	return object("$ns.test/"+version, "Toy", "toy", "", "spec: {"+spec+"}")
}
