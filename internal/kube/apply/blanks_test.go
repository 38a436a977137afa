package apply_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hubward/hubward/internal/kube/apply"
	"github.com/hubward/hubward/internal/kube/ignore"
)

func TestABlankKeyStaysAsTheEarlierToolLeftIt(t *testing.T) {
	annotated := func(annotations string) string {
		return strings.Replace(deployment("", "image: a"), "metadata: {labels:", "metadata: {annotations: {"+annotations+"}, labels:", 1)
	}
	for _, c := range []struct{ blank, dropped, empty string }{
		{annotated("a: b, note: null"), annotated("a: b"), annotated(`a: b, note: ""`)},
		{annotated("note: null"), annotated(""), annotated(`note: ""`)},
		{configMap("PROXY: null"), configMap(""), configMap(`PROXY: ""`)},
		{
			deployment("", "image: a, resources: {requests: {cpu: null, memory: 1Gi}}"), deployment("", "image: a, resources: {requests: {memory: 1Gi}}"),
			deployment("", `image: a, resources: {requests: {cpu: "0", memory: 1Gi}}`),
		},
	} {
		for _, left := range []string{c.dropped, c.empty} {
			cluster := newCluster(t)
			found := cluster.createAs("argocd-controller", left)
			request := cluster.request(c.blank)
			previewed, err := apply.Preview(request.Manifest, ignore.Rules{}, found)
			must(t, err)
			if sendsBlank := strings.Contains(content(previewed), "<nil>"); sendsBlank != (left == c.empty) {
				t.Errorf("over %s the preview is %s", left, content(previewed))
			}
			requireSame := func(step string) {
				t.Helper()
				live := cluster.apply(request).Live
				if content(live) != content(found) || cluster.differs(request) {
					t.Fatalf("after %s, %s is %s", step, content(found), content(live))
				}
				request.UID, request.Previous = live.GetUID(), request.Manifest
			}
			requireSame("the takeover")
			request.Manifest = cluster.request(strings.Replace(c.blank, "{name: web}", "{name: web, labels: {team: pay}}", 1)).Manifest
			requireSame("an unrelated commit")
			cluster.patchAs("kubectl-label", request.Target, "{metadata: {labels: {team: other}}}")
			request.Drifted = true
			requireSame("a repair")
		}
	}
}

func TestABlankKeyThatACommitBringsIsEmpty(t *testing.T) {
	for _, before := range []string{"a: b", "a: b, PROXY: x"} {
		c := newCluster(t)
		first, second := c.request(configMap(before)), c.request(configMap("a: b, PROXY: null"))
		second.UID, second.Previous = c.apply(first).Live.GetUID(), first.Manifest
		c.wantField(c.apply(second).Live, "data", "map[PROXY: a:b]")
	}
}

func TestABlankKeyThatArgoCDDroppedWhileItHadTheObjectBackIsNotAdded(t *testing.T) {
	c := newCluster(t)
	first, retake := c.request(configMap("a: b")), c.request(configMap("a: c, PROXY: null"))
	c.apply(first)
	c.patchAs("argocd-controller", first.Target, "{data: {a: c}}")
	retake.Previous, retake.Drifted = first.Manifest, true
	c.wantField(c.apply(retake).Live, "data", "map[a:c]")
}

func TestABlankKeyOfStringDataIsCreatedAndNotAdded(t *testing.T) {
	const form = "{apiVersion: v1, kind: Secret, metadata: {name: web}, stringData: {a: x, %s}}"
	folded := parse(t, fmt.Sprintf(form, "PROXY: null"))
	apply.FoldStringData(folded)
	encoded, err := folded.MarshalJSON()
	must(t, err)
	fresh, moved := newCluster(t), newCluster(t)
	fresh.wantField(fresh.apply(fresh.request(string(encoded))).Live, "data", "map[PROXY: a:eA==]")
	moved.createAs("argocd-controller", fmt.Sprintf(form, ""))
	moved.wantField(moved.apply(moved.request(string(encoded))).Live, "data", "map[a:eA==]")
}

func TestACustomResourceGainsNoBlankAnnotation(t *testing.T) {
	c := newCluster(t)
	form := "{apiVersion: " + c.define("spec: {type: object, x-kubernetes-preserve-unknown-fields: true}") +
		", kind: Toy, metadata: {name: web, annotations: {a: b, %s}}, spec: {template: {metadata: {annotations: {a: b, %[1]s}}}}}"
	c.createAs("argocd-controller", fmt.Sprintf(form, ""))
	live := c.apply(c.request(fmt.Sprintf(form, "note: null"))).Live
	c.wantField(live, "metadata.annotations", "map[a:b]")
	c.wantField(live, "spec.template.metadata.annotations", "map[a:b]")
}
