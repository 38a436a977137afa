package apply_test

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"reflect"
	"slices"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/hubward/hubward/internal/kube/apply"
	"github.com/hubward/hubward/internal/kube/ignore"
	"github.com/hubward/hubward/internal/testkit/devtool"
	"github.com/hubward/hubward/internal/testkit/testcluster"
	"github.com/hubward/hubward/internal/testkit/wait"
)

// tracked is one object that is applied again and again, as an agent would.
type tracked struct {
	*cluster
	last apply.Request
	live *unstructured.Unstructured
}

func track(t *testing.T) *tracked { return &tracked{cluster: newCluster(t)} }

func (o *tracked) next(manifest string) apply.Request {
	request := o.request(strings.Replace(manifest, "metadata: {name: web", "metadata: {labels: {hubward.io/agent: agent}, name: web", 1))
	if request.Ignore = o.last.Ignore; o.live != nil {
		request.UID, request.Previous = o.live.GetUID(), o.last.Manifest
		live, err := o.Get(o.t.Context(), request.Target)
		must(o.t, err)
		request.Drifted = apply.OwnershipOf(live, request.Ignore).Fingerprint != apply.OwnershipOf(o.live, request.Ignore).Fingerprint
	}
	o.methods = nil
	return request
}

func (o *tracked) commit(manifest string) *unstructured.Unstructured {
	o.t.Helper()
	request := o.next(manifest)
	o.last, o.live = request, o.apply(request).Live
	return o.live
}

// edit sends a JSON patch of one operation.
func (o *tracked) edit(manager, operation string) {
	o.t.Helper()
	patch, err := json.Marshal([]any{parse(o.t, operation).Object})
	must(o.t, err)
	_, err = o.admin.Resource(o.last.Resource).Namespace(o.namespace).Patch(o.t.Context(), "web", types.JSONPatchType, patch, metav1.PatchOptions{FieldManager: manager})
	must(o.t, err)
}

// wantFresh checks that the spec is what a create would give, in all but a Service's addresses.
func (o *tracked) wantFresh(manifest string) {
	o.t.Helper()
	fresh, err := o.admin.Resource(o.last.Resource).Namespace("default").Create(o.t.Context(), parse(o.t, manifest), metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	must(o.t, err)
	o.wantSpec(fresh)
}

func (o *tracked) wantSpec(other *unstructured.Unstructured) {
	o.t.Helper()
	live := o.live.DeepCopy()
	for _, object := range []*unstructured.Unstructured{live, other} {
		unstructured.RemoveNestedField(object.Object, "spec", "clusterIP")
		unstructured.RemoveNestedField(object.Object, "spec", "clusterIPs")
	}
	if !reflect.DeepEqual(live.Object["spec"], other.Object["spec"]) {
		o.t.Errorf("the spec is\n%v, want\n%v", live.Object["spec"], other.Object["spec"])
	}
}

// wantRefusal checks that a manifest is refused with the phrase, and that nothing is written.
func (o *tracked) wantRefusal(manifest, phrase string) {
	o.t.Helper()
	request := o.next(manifest)
	before, err := o.Get(o.t.Context(), request.Target)
	must(o.t, err)
	if err := o.refusal(request); !strings.Contains(err.Error(), phrase) || !apply.IsLasting(err) {
		o.t.Errorf("the refusal is %q, want a lasting one with %q", err, phrase)
	}
	if after, err := o.Get(o.t.Context(), request.Target); err != nil || !reflect.DeepEqual(before, after) {
		o.t.Errorf("the object has become %v (%v)", after, err)
	}
}

func webService(spec string) string {
	return "{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {" + spec + "}}"
}

func withPod(members, container string) string {
	return strings.Replace(deployment("", "image: a, "+container), "spec: {containers", "spec: {"+members+", containers", 1)
}

const webContainer = "/spec/template/spec/containers/0"

func TestEachManifestInTurnGivesWhatKubectlMakesOfIt(t *testing.T) {
	statefulSet := func(spec string) string {
		return strings.Replace(deployment(spec, "image: a"), "Deployment", "StatefulSet", 1)
	}
	for name, manifests := range map[string][]string{
		"variables": {
			deployment("", `image: a, env: [{name: A, value: "1"}, {name: B, value: $(A)}, {name: A, value: $(A)2}]`),
			deployment("", `image: a, env: [{name: A, value: "3"}, {name: B, value: b}, {name: B, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]`),
			deployment("", "image: a"),
		},
		"other lists": {
			withPod("imagePullSecrets: [{name: a}, null, {name: a}], hostAliases: [{ip: 10.0.0.1, hostnames: [a]}, {ip: 10.0.0.1, hostnames: [b]}]",
				"ports: [{name: http, containerPort: 80}, {name: metrics, containerPort: 80, protocol: TCP}, {containerPort: 80, protocol: UDP}]"),
			deployment("", "image: a, ports: [{name: metrics, containerPort: 80}]"),
		},
		"blanks": {
			deployment("replicas: null, misplaced: null", "image: a, ports: [{containerPort: 80, protocol: null}], env: null"),
			deployment("", "image: b, ports: [{containerPort: 80, protocol: null}]"),
		},
		"recreate":  {deployment("", "image: a"), deployment("strategy: {type: Recreate}", "image: a"), deployment("", "image: a")},
		"on delete": {statefulSet(""), statefulSet("updateStrategy: {type: OnDelete}")},
		"account":   {withPod("serviceAccountName: admin", ""), deployment("", "image: a")},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			o := track(t)
			for _, manifest := range manifests {
				o.commit(manifest)
				kubectl := exec.CommandContext(t.Context(), devtool.Kubectl.Require(t), "--kubeconfig", testcluster.Cluster(t).Kubeconfig,
					"--cache-dir", t.TempDir(), "-n", "default", "apply", "--dry-run=server", "-o", "json", "-f", "-")
				kubectl.Stdin = strings.NewReader("---\n" + manifest)
				made, err := kubectl.Output()
				must(t, err)
				o.wantSpec(parse(t, string(made)))
			}
		})
	}
}

func TestAfterARewriteAppliesAndTheFingerprintWorkAsEver(t *testing.T) {
	o := track(t)
	o.commit(deployment("minReadySeconds: 5", container))
	manifest := deployment("minReadySeconds: 5, strategy: {type: Recreate}", container)
	rewritten := o.commit(manifest)
	if got, want := apply.OwnershipOf(rewritten, ignore.Rules{}).Fingerprint, apply.OwnershipOf(track(t).commit(manifest), ignore.Rules{}).Fingerprint; got != want {
		t.Errorf("the fingerprint is %x, and that of a plain apply %x", got, want)
	}
	manifest = deployment("strategy: {type: Recreate}", "image: b")
	if o.commit(manifest); fmt.Sprint(o.methods) != "[PATCH]" {
		t.Errorf("the next change took %s", o.methods)
	}
	o.wantFresh(manifest)
	o.commit(deployment("", "image: b, env: [{name: A}, {name: A}]"))
	if got := fmt.Sprint(o.methods); got != "[PATCH GET PATCH POST PATCH PATCH]" {
		t.Errorf("a change with a repeated key took %s", got)
	}
}

func TestHandEditsAreUndone(t *testing.T) {
	const secretRef = "valueFrom: {secretKeyRef: {name: db, key: a}}"
	for _, c := range []struct{ manifest, path, value string }{
		{webService("ports: [{name: http, port: 80}]"), "/spec/ports/0/port", "81"},
		{webService("ports: [{port: 80}]"), "/spec/ports/0/protocol", "UDP"},
		{webService("ports: [{name: http, port: 80}]"), "/spec/ports/0", "{name: other, port: 81}"},
		{deployment("", "image: a, ports: [{containerPort: 80}]"), webContainer + "/ports/0/containerPort", "81"},
		{deployment("", "image: a, env: [{name: A, "+secretRef+"}]"), webContainer + "/env/0", "{name: A, value: x}"},
		{deployment("", "image: a, env: [{name: A, value: x}]"), webContainer + "/env/0", "{name: A, " + secretRef + "}"},
		{deployment("", "image: a, env: [{name: A, value: x}, {name: A, value: z}]"), webContainer + "/env/1/value", "edited"},
		{withPod("volumes: [{name: v, emptyDir: {}}]", "volumeMounts: [{name: v, mountPath: /a}]"), webContainer + "/volumeMounts/0/mountPath", "/b"},
	} {
		o := track(t)
		o.commit(c.manifest)
		o.edit("kubectl-edit", fmt.Sprintf("{op: replace, path: %s, value: %s}", c.path, c.value))
		if !o.next(c.manifest).Drifted {
			t.Errorf("the edit of %s is no drift", c.path)
		}
		o.commit(c.manifest)
		o.wantFresh(c.manifest)
	}
}

func TestAHotfixThatWasCommittedGoesWhenItLeavesGit(t *testing.T) {
	o := track(t)
	o.commit(deployment("", "image: a"))
	o.edit("kubectl-set", "{op: add, path: "+webContainer+"/env, value: [{name: FIX, value: x}, {name: MINE, value: z}]}")
	o.commit(deployment("", "image: a, env: [{name: FIX, value: x}]"))
	o.commit(deployment("", "image: a"))
	o.wantFresh(deployment("", "image: a, env: [{name: MINE, value: z}]"))
}

func TestAFilledPlaceholderHasNotLeftGit(t *testing.T) {
	o := track(t)
	const secret = "{apiVersion: v1, kind: Secret, metadata: {name: web}, data: {token: '', a: eA==}}"
	o.commit(secret)
	o.patchAs("kubectl-edit", o.last.Target, "{data: {token: eQ==, a: eQ==}}")
	o.wantField(o.commit(secret), "data", "map[a:eA== token:eQ==]")
}

func TestARewriteKeepsWhatIsOthers(t *testing.T) {
	o := track(t)
	o.last.Ignore.Pointers = []string{webContainer + "/image"}
	manifest := func(spec, volume string) string {
		return strings.Replace(withPod("volumes: [{name: v, "+volume+"}]", "livenessProbe: {httpGet: {port: 80}}"), "spec: {", "spec: {replicas: 2, "+spec, 1)
	}
	o.commit(manifest("", "emptyDir: {}"))
	o.createAs("someone", autoscaler)
	const sidecar = "{name: proxy, image: p, volumeMounts: [{name: v, mountPath: /v}]}"
	o.edit("injector", "{op: add, path: /spec/template/spec/containers/-, value: "+sidecar+"}")
	o.patchAs("operator", o.last.Target, "{metadata: {finalizers: [a.test/b], annotations: {a: b}}, spec: {replicas: 7}}")
	o.edit("kubectl-set", "{op: replace, path: "+webContainer+"/image, value: theirs}")
	o.edit("kubectl-edit", "{op: replace, path: "+webContainer+"/livenessProbe, value: {tcpSocket: {port: 80}, periodSeconds: 3}}")
	o.edit("kubectl-edit", "{op: replace, path: /spec/template/spec/volumes/0, value: {name: v, configMap: {name: c}}}")

	wanted := manifest("strategy: {type: Recreate}, ", "secret: {secretName: s}")
	live := o.commit(wanted)
	o.wantFresh(strings.NewReplacer("replicas: 2", "replicas: 7", "image: a", "image: theirs", "{port: 80}}}", "{port: 80}, periodSeconds: 3}}, "+sidecar).Replace(wanted))
	o.wantField(live, "metadata.finalizers", "[a.test/b]")
	o.wantField(live, "metadata.annotations", "map[a:b]")
	o.wantRefusal(deployment("", "image: a"), `volumeMounts[0].name: Not found: "v"`)
}

func TestASidecarStaysOnAnObjectThatHasLostItsManagers(t *testing.T) {
	o := track(t)
	o.commit(deployment("", "image: a"))
	o.edit("injector", "{op: add, path: /spec/template/spec/containers/-, value: {name: proxy, image: p}}")
	o.edit("restorer", "{op: replace, path: /metadata/managedFields, value: [{}]}")
	o.commit(deployment("strategy: {type: Recreate}", "image: b"))
	o.wantFresh(deployment("strategy: {type: Recreate}", "image: b}, {name: proxy, image: p"))
}

func TestARewriteThatWasCutShortIsFinished(t *testing.T) {
	o := track(t)
	o.commit(deployment("", "image: a"))
	o.patchAs("hubward-rewrite", o.last.Target, "{spec: {minReadySeconds: 5}}")
	o.commit(deployment("minReadySeconds: 5", "image: a"))
	o.commit(deployment("", "image: a"))
	o.wantFresh(deployment("", "image: a"))
	if managers := o.live.GetManagedFields(); len(managers) != 1 {
		t.Errorf("the managers are %v", managers)
	}
}

func TestARewrittenServiceKeepsItsAddressesDespiteAQuota(t *testing.T) {
	o := track(t)
	ports := func(first string) string {
		return webService("type: NodePort, ports: [{name: a, port: 80" + first + "}, {name: b, port: 81}]")
	}
	spec := o.commit(ports("")).Object["spec"].(map[string]any)
	quota := "{apiVersion: v1, kind: ResourceQuota, metadata: {name: full}, spec: {hard: {services: '1'}}}"
	o.createAs("someone", quota)
	_, err := o.admin.Resource(o.request(quota).Resource).Namespace(o.namespace).Patch(t.Context(), "full", types.MergePatchType,
		[]byte(`{"status": {"hard": {"services": "1"}, "used": {"services": "1"}}}`), metav1.PatchOptions{}, "status")
	must(t, err)
	o.edit("any-editor", "{op: replace, path: /spec/ports/1/port, value: 82}")
	o.wantField(o.commit(ports(fmt.Sprint(", nodePort: ", spec["ports"].([]any)[0].(map[string]any)["nodePort"]))), "spec", fmt.Sprint(spec))
}

func TestAdoptionReplacesWhatClashes(t *testing.T) {
	for _, manager := range []string{"kubectl-client-side-apply", "another-tool"} {
		o := track(t)
		old := o.createAs(manager, withPod("volumes: [{name: v, emptyDir: {}}]", "livenessProbe: {tcpSocket: {port: 80}}"))
		manifest := withPod("volumes: [{name: v, configMap: {name: c}}]", "livenessProbe: {httpGet: {port: 80}}")
		o.wantRefusal(strings.Replace(manifest, "image: a", "image: ''", 1), "image: Required")
		live := o.commit(manifest)
		o.wantFresh(manifest)
		if live.GetUID() != old.GetUID() || !apply.OwnershipOf(live, ignore.Rules{}).Adopted {
			t.Errorf("it is not the old object, marked as adopted: %v", live)
		}
	}
}

func TestAdoptionRestartsNoPodForARepeatedVariable(t *testing.T) {
	o, manifest := track(t), deployment("", "image: a, env: [{name: A, value: x}, {name: A, value: z}]")
	o.createAs("helm", manifest)
	o.wantField(o.commit(manifest), "metadata.generation", "1")
}

func TestAJobWithARepeatedVariableIsCreatedOnceAndWhole(t *testing.T) {
	o := track(t)
	const job = "{apiVersion: batch/v1, kind: Job, metadata: {name: web}, spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a, env: [{name: A}, {name: A}]}]}}}}"
	if first := o.commit(job); apply.IsForeign("agent", first) || o.commit(job).GetGeneration() != 1 {
		t.Errorf("it has become %v", o.live)
	}
	o.wantRefusal(strings.Replace(job, "image: a", "image: b", 1), "field is immutable")
}

func TestWhatKubectlRefusesStaysRefused(t *testing.T) {
	o := track(t)
	twice := "image: a, env: [{name: A}, {name: A}]"
	o.wantRefusal(deployment("replicas: -1", twice), "spec.replicas: Invalid value")
	o.commit(deployment("", "image: a"))
	o.wantRefusal(deployment("replicsa: 1", "image: a"), "replicsa: field not declared")
	o.wantRefusal(deployment("strategy: {type: Recreate, rollingUpdate: {maxSurge: 1}}", "image: a"), "rollingUpdate: Forbidden")
	o.wantRefusal(strings.ReplaceAll(deployment("strategy: {type: Recreate}", twice), "app: web", "app: other"), "field is immutable")
	o.wantRefusal(withPod("volumes: [{name: v}]", "volumeMounts: [{name: v, mountPath: /a}, {name: v, mountPath: /a}]"), "must be unique")
}

func TestARewriteObeysAnAdmissionPolicy(t *testing.T) {
	o := track(t)
	o.commit(deployment("", "image: a"))
	for kind, spec := range map[string]string{
		"ValidatingAdmissionPolicy": `matchConstraints: {resourceRules: [{apiGroups: [apps], apiVersions: [v1], operations: [UPDATE], resources: [deployments]}]},
  validations: [{expression: "request.namespace != '$ns'", message: frozen}]`,
		"ValidatingAdmissionPolicyBinding": "policyName: $ns, validationActions: [Deny]",
	} {
		o.createClusterWide(fmt.Sprintf("{apiVersion: admissionregistration.k8s.io/v1, kind: %s, metadata: {name: $ns}, spec: {%s}}", kind, spec))
	}
	wait.For(t, "the policy to hold", func() error {
		_, err := o.admin.Resource(o.last.Resource).Namespace(o.namespace).Patch(t.Context(), "web", types.MergePatchType, []byte("{}"), metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}})
		if !apierrors.IsInvalid(err) {
			return fmt.Errorf("a patch gives %q", fmt.Sprint(err))
		}
		return nil
	})
	o.wantRefusal(deployment("strategy: {type: Recreate}", "image: a"), "frozen")
	if o.wantRefusal(deployment("", "image: b"), "frozen"); slices.Contains(o.methods, "POST") {
		t.Errorf("a plain refusal took %s", o.methods)
	}
}

func (c *cluster) createClusterWide(manifest string) {
	c.t.Helper()
	request := c.request(strings.ReplaceAll(manifest, "$ns", c.namespace))
	_, err := c.admin.Resource(request.Resource).Patch(c.t.Context(), request.Name, types.ApplyPatchType, request.Manifest, metav1.PatchOptions{FieldManager: "test"})
	must(c.t, err)
}
