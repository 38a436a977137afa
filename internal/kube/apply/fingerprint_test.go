package apply_test

import (
	"testing"

	"github.com/hubward/hubward/internal/kube/apply"
	"github.com/hubward/hubward/internal/kube/ignore"
)

const (
	container = "image: a, env: [{name: A, value: x}], ports: [{containerPort: 80}], args: [a, b], resources: {limits: {cpu: 0.5}}"
	image     = "/spec/template/spec/containers/0/image"
)

// Agents have stored these, and another value for the same object would be taken for drift.
func TestFingerprintsKeepTheirValues(t *testing.T) {
	c := newCluster(t)
	web := c.apply(c.request(deployment("replicas: 2", container))).Live
	marked := c.apply(c.request("{apiVersion: v1, kind: ConfigMap, metadata: {name: a, labels: {}, annotations: {a.test/b: x}, finalizers: [a.test/c]}, data: {k: v}}")).Live
	got := [...]uint64{
		apply.OwnershipOf(web, ignore.Rules{}).Fingerprint,
		apply.OwnershipOf(web, ignore.Rules{Pointers: []string{image, "/spec/replicas"}}).Fingerprint,
		apply.OwnershipOf(marked, ignore.Rules{}).Fingerprint,
		apply.OwnershipOf(marked, ignore.Rules{Pointers: []string{"/metadata/annotations/a.test~1b", "/metadata/finalizers/0"}}).Fingerprint,
	}
	if want := [...]uint64{0xbce00569459c6487, 0xa00e4bb917782e35, 0xc909e3741c3181d2, 0x800d72e25e238c49}; got != want {
		t.Errorf("got %#x, want %#x", got, want)
	}
}

func TestTheFingerprintFollowsOnlyOurFields(t *testing.T) {
	containers := func(items string) string { return "{spec: {template: {spec: {containers: [" + items + "]}}}}" }
	for patch, drift := range map[string]bool{
		"{metadata: {labels: {team: pay}}}":                   false,
		containers("{name: sidecar, image: b}"):               false,
		containers("{name: web, env: [{name: B, value: x}]}"): false,
		containers("{name: web, env: [{name: A, value: z}]}"): true,
		containers("{name: web, args: null}"):                 true,
		"{spec: {replicas: 3}}":                               true,
	} {
		c := newCluster(t)
		request := c.request(deployment("replicas: 2", container))
		before := apply.OwnershipOf(c.apply(request).Live, ignore.Rules{})
		after := apply.OwnershipOf(c.patchAs("someone", request.Target, patch), ignore.Rules{})
		if got := after.Fingerprint != before.Fingerprint; got != drift {
			t.Errorf("%s: drift is %t", patch, got)
		}
	}
}

func TestACopiedLabelDoesNotMakeAnObjectOurs(t *testing.T) {
	const labelled = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a, labels: {" + apply.LabelAgent + ": east}}}"
	c := newCluster(t)
	if apply.WrittenBy("east", c.createAs("copier", labelled)) {
		t.Error("a copy counts as ours")
	}
	if live := c.apply(c.request(labelled)).Live; !apply.WrittenBy("east", live) || apply.WrittenBy("west", live) {
		t.Error("an applied object is not its agent's alone")
	}
}
