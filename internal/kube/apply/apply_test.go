package apply_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/hubward/hubward/internal/kube/apply"
	"github.com/hubward/hubward/internal/kube/ignore"
)

func TestARoutineApplyTakesOneRequestAndDropsWhatLeftTheManifest(t *testing.T) {
	c := newCluster(t)
	first := c.apply(c.request(configMap("a: x, b: x")))
	request := c.request(configMap("a: z"))
	request.UID = first.Live.GetUID()
	c.wantField(c.apply(request).Live, "data", "map[a:z]")
	if got := fmt.Sprint(c.methods); got != "[PATCH PATCH]" {
		t.Errorf("two applies took %s", got)
	}
}

func TestAnApplyTakesBackItsFieldsAndLeavesThoseOfOthers(t *testing.T) {
	c := newCluster(t)
	request := c.request(configMap("a: ours"))
	request.UID = c.apply(request).Live.GetUID()
	c.patchAs("kubectl-edit", request.Target, "{data: {a: theirs, b: theirs}}")
	if !c.differs(request) {
		t.Error("the edit is no difference")
	}
	result := c.apply(request)
	c.wantField(result.Live, "data", "map[a:ours b:theirs]")
	if !slices.Equal(result.OtherManagers, []string{"kubectl-edit"}) || c.differs(request) {
		t.Errorf("the other managers are %v, and it differs: %t", result.OtherManagers, c.differs(request))
	}
}

func TestWhatTheAPIServerRewritesIsNoDifference(t *testing.T) {
	c := newCluster(t)
	request := c.request(deployment("paused: false", "image: a, args: [], resources: {requests: {cpu: 0.5, memory: 1024Mi}}"))
	if !c.differs(request) {
		t.Error("a missing object does not differ")
	}
	if c.apply(request); c.differs(request) {
		t.Error("it differs right after an apply")
	}
}

func TestAdoptionReplacesADeployerButNotAController(t *testing.T) {
	for manager, want := range map[string]string{"helm": "map[a:ours]", "kubectl-replace": "map[a:ours]", "kubectl-create": "map[a:ours b:theirs]", "an-operator": "map[a:ours b:theirs]"} {
		c := newCluster(t)
		created := c.createAs(manager, configMap("a: theirs, b: theirs"))
		request := c.request(configMap("a: ours"))
		c.patchAs("kubectl-label", request.Target, "{metadata: {labels: {team: pay}}}")
		adopted := c.apply(request).Live
		c.wantField(adopted, "data", want)
		c.wantField(adopted, "metadata.labels", "map[team:pay]")
		c.wantField(adopted, "metadata.uid", string(created.GetUID()))
	}
}

func TestAdoptionKeepsTheDataOfASecretMadeByHand(t *testing.T) {
	c := newCluster(t)
	c.createAs("kubectl-create", "{apiVersion: v1, kind: Secret, metadata: {name: db}, data: {password: eA==}}")
	c.wantField(c.apply(c.request("{apiVersion: v1, kind: Secret, metadata: {name: db, labels: {a: b}}}")).Live, "data", "map[password:eA==]")
}

func TestIgnoredFieldsKeepTheirLiveValues(t *testing.T) {
	c := newCluster(t)
	request := func(value string) apply.Request {
		request := c.request(strings.Replace(deployment("", "image: "+value), "{name: web}",
			fmt.Sprintf("{name: web, annotations: {a.test/b: %[1]s, removed: %[1]s, plain: %[1]s}}", value), 1))
		request.Ignore.Pointers = []string{"/metadata/annotations/a.test~1b", "/metadata/annotations/removed", "/spec/template/spec/containers/0/image", "/no/such/7"}
		return request
	}
	first := request("first")
	created := c.apply(first).Live
	c.wantField(created, "metadata.annotations", "map[a.test/b:first plain:first removed:first]")

	edited := c.patchAs("injector", first.Target,
		"{metadata: {annotations: {a.test/b: theirs, removed: null}}, spec: {template: {spec: {containers: [{name: web, image: theirs}]}}}}")
	if c.differs(first) || apply.OwnershipOf(edited, first.Ignore).Fingerprint != apply.OwnershipOf(created, first.Ignore).Fingerprint {
		t.Error("a change to ignored fields counts as drift")
	}
	updated := c.apply(request("second")).Live
	c.wantField(updated, "metadata.annotations", "map[a.test/b:theirs plain:second]")
	c.wantField(updated, "spec.template", fmt.Sprint(edited.Object["spec"].(map[string]any)["template"]))
}

const autoscaler = `{apiVersion: autoscaling/v1, kind: HorizontalPodAutoscaler, metadata: {name: scaler},
  spec: {maxReplicas: 9, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}}`

func TestReplicasAreAnAutoscalersUntilItLeaves(t *testing.T) {
	c := newCluster(t)
	request := c.request(deployment("replicas: 2", "image: a"))
	request.UID = c.apply(request).Live.GetUID()
	c.createAs("someone", autoscaler)
	c.patchAs("kube-controller-manager", request.Target, "{spec: {replicas: 7}}")
	if c.differs(request) {
		t.Error("scaling is a difference")
	}
	c.wantField(c.apply(request).Live, "spec.replicas", "7")
	request.Autoscalers.Leaving = []string{"scaler"}
	c.wantField(c.apply(request).Live, "spec.replicas", "2")
}

func TestReplicasThatLeaveTheManifestWaitForAnAutoscalerIfThereIsOne(t *testing.T) {
	for targeted, want := range map[bool]string{true: "5", false: "1"} {
		c := newCluster(t)
		first := c.apply(c.request(deployment("replicas: 5", "image: a"))).Live
		request := c.request(deployment("", "image: a"))
		request.UID, request.OwnsReplicas, request.Autoscalers.Targeted = first.GetUID(), apply.OwnershipOf(first, ignore.Rules{}).Replicas, targeted
		second := c.apply(request).Live
		c.wantField(second, "spec.replicas", want)
		if apply.OwnershipOf(second, ignore.Rules{}).Replicas {
			t.Error("the replicas are still ours")
		}
	}
}

func TestOnlyTheObjectWithThatUIDIsDeleted(t *testing.T) {
	c := newCluster(t)
	request := c.request(configMap("a: x"))
	uid := c.apply(request).Live.GetUID()
	if gone, err := c.Delete(t.Context(), request.Target, ""); gone || err == nil {
		t.Errorf("with no UID: gone is %t, and the error %v", gone, err)
	}
	if gone, err := c.Delete(t.Context(), request.Target, "an-earlier-one"); !gone || err != nil {
		t.Errorf("with an earlier UID: gone is %t, and the error %v", gone, err)
	}
	// This fails unless the object is still there.
	c.wantField(c.patchAs("operator", request.Target, "{metadata: {finalizers: [a.test/b]}}"), "metadata.deletionTimestamp", "<nil>")
	if gone, err := c.Delete(t.Context(), request.Target, uid); gone || err != nil {
		t.Errorf("with a finalizer: gone is %t, and the error %v", gone, err)
	}
	c.patchAs("operator", request.Target, "{metadata: {finalizers: null}}")
	if gone, err := c.Delete(t.Context(), request.Target, uid); !gone || err != nil {
		t.Errorf("once it has gone: gone is %t, and the error %v", gone, err)
	}
}

func TestAdoptionKeepsOfAnAppliedSecretOnlyWhatGitNeverHad(t *testing.T) {
	c := newCluster(t)
	secret := func(data string) string {
		return "{apiVersion: v1, kind: Secret, metadata: {name: db}, data: {" + data + "}}"
	}
	c.createAs("kubectl-client-side-apply", secret("password: eA==, user: eQ==, host: eg=="))
	request := c.request(secret("host: eg=="))
	request.UID = c.apply(c.request(secret("user: eQ==, host: eg=="))).Live.GetUID()
	c.wantField(c.apply(request).Live, "data", "map[host:eg== password:eA==]")
}

func TestAnObjectThatTookThePlaceOfTheExpectedOneIsMarkedAsAdopted(t *testing.T) {
	c := newCluster(t)
	request := c.request("{apiVersion: v1, kind: ConfigMap, metadata: {name: web, labels: {hubward.io/agent: agent}}}")
	request.UID = "00000000-0000-0000-0000-000000000000"
	c.createAs("person", configMap("a: theirs"))
	if live := c.apply(request).Live; !apply.OwnershipOf(live, ignore.Rules{}).Adopted || !apply.IsForeign("agent", live) {
		t.Errorf("it passes for the agent's own: %v", live)
	}

	request.Name, request.Manifest = "new", []byte(strings.Replace(string(request.Manifest), "web", "new", 1))
	if live := c.apply(request).Live; apply.OwnershipOf(live, ignore.Rules{}).Adopted || apply.IsForeign("agent", live) {
		t.Errorf("what the agent made passes for adopted: %v", live)
	}
}
