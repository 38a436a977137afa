package apply_test

import (
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/hubward/hubward/internal/kube/apply"
)

func TestAChangeToAnImmutableFieldIsToldFromOtherRefusals(t *testing.T) {
	const pod = "{metadata: {labels: {app: web}}, spec: {restartPolicy: Always, containers: [{name: web, image: a}]}}"
	for _, c := range []struct {
		manifest, from, to string
		immutable          bool
	}{
		{deployment("", "image: a"), "app: web", "app: other", true},
		{"{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: web}, spec: {serviceName: one, selector: {matchLabels: {app: web}}, template: " + pod + "}}", "one", "two", true},
		{"{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: web}, roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: one}}", "one", "two", true},
		{deployment("replicas: 1", "image: a"), "replicas: 1", "replicas: -1", false},
		{deployment("replicas: 1", "image: a"), "replicas: 1", "replicsa: 1", false},
	} {
		cluster := newCluster(t)
		cluster.apply(cluster.request(c.manifest))
		changed := cluster.request(strings.ReplaceAll(c.manifest, c.from, c.to))
		if err := cluster.refusal(changed); apply.IsImmutable(err) != c.immutable || !apply.IsLasting(err) {
			t.Errorf("%v: immutable is %t, and lasting %t", err, apply.IsImmutable(err), apply.IsLasting(err))
		}
		if err := cluster.CheckReplacement(t.Context(), changed); (err == nil) != c.immutable {
			t.Errorf("a replacement with %s gives %v", c.to, err)
		}
	}
}

func TestAMissingNamespaceIsWorthARetry(t *testing.T) {
	c := newCluster(t)
	request := c.request(configMap("a: x"))
	request.Namespace = "not-made-yet"
	if err := c.refusal(request); apply.IsLasting(err) {
		t.Errorf("%v counts as lasting", err)
	}
}

func TestARefusalShowsNoSecret(t *testing.T) {
	c := newCluster(t)
	const head = "{apiVersion: v1, kind: Secret, metadata: {name: db}, "
	copied := "{apiVersion: v1, kind: ConfigMap, metadata: {name: web, labels: {copy: 'open sesame'}}}"
	for manifest, secret := range map[string]string{head + "stringData: {pin: 907}}": "907", head + "stringData: {a: [other]}}": "other", copied: "sesame"} {
		refusal := c.refusal(c.request(manifest))
		masked := apply.MaskRefusal(refusal, parse(t, manifest), parse(t, head+"data: {password: b3BlbiBzZXNhbWU=}}"))
		if !strings.Contains(refusal.Error(), secret) || strings.Contains(masked.Error(), secret) {
			t.Errorf("%q is masked as %q", refusal, masked)
		}
		if apierrors.IsInvalid(masked) != apierrors.IsInvalid(refusal) || !apply.IsLasting(masked) {
			t.Errorf("%q has lost its cause", masked)
		}
	}
}

func TestAKeyThatLeavesFoldedStringDataLeavesTheSecret(t *testing.T) {
	c := newCluster(t)
	var result apply.Result
	for _, data := range []string{"a: x, b: x", "a: x"} {
		secret := parse(t, "{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {"+data+"}}")
		apply.FoldStringData(secret)
		folded, err := secret.MarshalJSON()
		must(t, err)
		result = c.apply(c.request(string(folded)))
	}
	c.wantField(result.Live, "data", "map[a:eA==]")
}
