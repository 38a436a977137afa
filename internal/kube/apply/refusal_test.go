package apply_test

import (
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/hubward/hubward/internal/kube/apply"
)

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
