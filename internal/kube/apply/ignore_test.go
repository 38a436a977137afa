package apply_test

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hubward/hubward/internal/data/jq"
	"github.com/hubward/hubward/internal/kube/apply"
	"github.com/hubward/hubward/internal/kube/ignore"
)

const podSpec = "/spec/template/spec"

func ignoring(t *testing.T, rules ignore.Rules) *tracked {
	o := track(t)
	o.last.Ignore = rules
	return o
}

func expressions(all ...string) ignore.Rules { return ignore.Rules{Expressions: all} }

func pod(spec string) string {
	return `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {selector: {matchLabels: {app: web}},
  template: {metadata: {labels: {app: web}}, spec: {` + spec + `}}}}`
}

// wantEach compares one member of each item of a list.
func (o *tracked) wantEach(list, member, want string) {
	o.t.Helper()
	items, _, _ := unstructured.NestedSlice(o.live.Object, strings.Split(list[1:], "/")...)
	var got []string
	for _, item := range items {
		value, _, _ := unstructured.NestedFieldNoCopy(item.(map[string]any), strings.Split(member, ".")...)
		got = append(got, fmt.Sprint(value))
	}
	if strings.Join(got, " ") != want {
		o.t.Errorf("%s of %s is %q, want %q", member, list, got, want)
	}
}

// wantDrift asks both the watch's fingerprint and the comparison.
func (o *tracked) wantDrift(noticed, differs bool) {
	o.t.Helper()
	request := o.last
	request.Previous = request.Manifest
	live, err := o.Get(o.t.Context(), request.Target)
	must(o.t, err)
	gotNoticed := apply.OwnershipOf(live, request.Ignore).Fingerprint != apply.OwnershipOf(o.live, request.Ignore).Fingerprint
	if gotDiffers := o.differs(request); gotNoticed != noticed || gotDiffers != differs {
		o.t.Errorf("the fingerprint has changed: %t, want %t; the object differs: %t, want %t", gotNoticed, noticed, gotDiffers, differs)
	}
}

func TestEachWebhookKeepsItsOwnIgnoredBundle(t *testing.T) {
	o := ignoring(t, expressions(".webhooks[]?.clientConfig.caBundle", ".webhooks[].timeoutSeconds"))
	hooks := func(names ...string) string {
		for i, name := range names {
			names[i] = "{name: " + name + ".hooks.example.test, sideEffects: None, admissionReviewVersions: [v1], timeoutSeconds: 3, " +
				"clientConfig: {url: 'https://hooks.example.test', caBundle: Z2l0}}"
		}
		return "{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: web}, webhooks: [" + strings.Join(names, ",") + "]}"
	}
	o.namespace = ""
	o.commit(hooks("a", "b"))
	o.patchAs("injector", o.last.Target, `{webhooks: [{name: a.hooks.example.test, timeoutSeconds: 5, clientConfig: {caBundle: YQ==}},
	  {name: b.hooks.example.test, timeoutSeconds: 6, clientConfig: {caBundle: Yg==}}]}`)
	o.wantDrift(false, false)

	o.commit(hooks("new", "b", "a"))
	o.wantEach("/webhooks", "clientConfig.caBundle", "Z2l0 Yg== YQ==")
	o.wantEach("/webhooks", "timeoutSeconds", "3 6 5")
}

func TestASelectedContainerIsFoundWhereverItStands(t *testing.T) {
	for name, rules := range map[string]ignore.Rules{
		"by select":  expressions(`.spec.template.spec.containers[] | select(.name == "web") | .image`),
		"by pointer": {Pointers: []string{podSpec + "/containers/0/image"}},
	} {
		t.Run(name, func(t *testing.T) {
			o := ignoring(t, rules)
			o.commit(pod("containers: [{name: web, image: git}, {name: log, image: git}]"))
			o.edit("injector", "{op: add, path: "+podSpec+"/containers/0, value: {name: proxy, image: injected}}")
			o.edit("updater", "{op: replace, path: "+podSpec+"/containers/1/image, value: theirs}")
			o.edit("updater", "{op: replace, path: "+podSpec+"/containers/2/image, value: theirs}")
			o.commit(pod("containers: [{name: web, image: newer}, {name: log, image: git}]"))
			o.wantEach(podSpec+"/containers", "image", "injected theirs git")
		})
	}
}

func TestIgnoredItemsAreNeitherDriftNorTakenAway(t *testing.T) {
	o := ignoring(t, expressions(`.spec.template.spec | (.tolerations[]? | select(.key == "theirs")), (.containers[].env[]? | select(.name | startswith("X_")))`))
	manifest := func(image string) string {
		return pod("tolerations: [{key: ours, operator: Exists}], containers: [{name: web, image: " + image + ", env: [{name: X_GONE}, {name: A}]}]")
	}
	o.commit(manifest("a"))
	o.edit("injector", "{op: remove, path: "+podSpec+"/containers/0/env/0}")
	o.edit("injector", "{op: add, path: "+podSpec+"/containers/0/env/-, value: {name: X_ADDED}}")
	o.wantDrift(false, false)
	// An apply replaces tolerations whole, so the list changes hands.
	o.edit("injector", "{op: add, path: "+podSpec+"/tolerations/0, value: {key: theirs, operator: Exists}}")
	o.wantDrift(true, false)
	o.edit("injector", "{op: add, path: "+podSpec+"/tolerations/-, value: {key: stray, operator: Exists}}")
	o.wantDrift(true, true)

	o.commit(manifest("b"))
	o.wantEach(podSpec+"/tolerations", "key", "theirs ours")
	o.wantEach(podSpec+"/containers", "env", "[map[name:A] map[name:X_ADDED]]")
}

func TestAKeyThatOthersAddToASelectorStays(t *testing.T) {
	for name, rules := range map[string]ignore.Rules{
		"the key":      {Pointers: []string{"/spec/selector/hash"}},
		"the selector": {Pointers: []string{"/spec/selector"}, FollowGit: true},
		"its manager":  {Managers: []string{"rollouts"}},
	} {
		t.Run(name, func(t *testing.T) {
			o := ignoring(t, rules)
			const service = "{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {clusterIP: None, selector: {app: web}, ports: [{port: %d}]}}"
			o.commit(fmt.Sprintf(service, 80))
			o.edit("rollouts", "{op: add, path: /spec/selector/hash, value: abc}")
			o.wantField(o.commit(fmt.Sprintf(service, 81)), "spec.selector", "map[app:web hash:abc]")
		})
	}
}

func TestAManagerKeepsOnlyTheFieldsThatItHas(t *testing.T) {
	o := ignoring(t, ignore.Rules{Managers: []string{"scaler"}})
	manifest := func(image string) string { return deployment("replicas: 2", "image: "+image) }
	o.commit(manifest("a"))
	o.patchAs("scaler", o.last.Target, "{metadata: {annotations: {by: scaler}}, spec: {replicas: 5}}")
	o.wantDrift(true, false)
	o.wantField(o.commit(manifest("b")), "spec.replicas", "5")
	o.wantEach(podSpec+"/containers", "image", "b")

	o.patchAs("scaler", o.last.Target, "{spec: {replicas: 6}}")
	o.wantDrift(false, false)
	o.patchAs("kubectl-scale", o.last.Target, "{spec: {replicas: 9}}")
	o.wantDrift(true, true)
	o.wantField(o.commit(manifest("b")), "spec.replicas", "2")
}

func TestWhatAChangeInGitDoesToIgnoredFields(t *testing.T) {
	for name, c := range map[string]struct {
		rules ignore.Rules
		want  string
	}{
		"respected":             {ignore.Rules{Pointers: []string{"/data"}}, "map[changed:theirs dropped:git same:theirs]"},
		"followed":              {ignore.Rules{Pointers: []string{"/data"}, FollowGit: true}, "map[added:new changed:new same:theirs]"},
		"a manager's, followed": {ignore.Rules{Managers: []string{"operator"}, FollowGit: true}, "map[added:new changed:new same:theirs]"},
	} {
		t.Run(name, func(t *testing.T) {
			o := ignoring(t, c.rules)
			before, after := configMap("same: git, changed: git, dropped: git"), configMap("same: git, changed: new, added: new")
			o.commit(before)
			o.patchAs("operator", o.last.Target, "{data: {same: theirs, changed: theirs}}")
			o.wantField(o.commit(before), "data", "map[changed:theirs dropped:git same:theirs]")
			for range 2 {
				o.wantField(o.commit(after), "data", c.want)
			}
		})
	}
}

func TestAChangeToOneItemLeavesTheIgnoredFieldsOfTheOthers(t *testing.T) {
	o := ignoring(t, ignore.Rules{Expressions: []string{".spec.template.spec.containers[].image"}, FollowGit: true})
	o.commit(pod("containers: [{name: a, image: a1}, {name: b, image: b1}]"))
	o.patchAs("updater", o.last.Target, "{spec: {template: {spec: {containers: [{name: a, image: theirs}, {name: b, image: theirs}]}}}}")
	o.commit(pod("containers: [{name: c, image: c1}, {name: b, image: b2}, {name: a, image: a1}]"))
	o.wantEach(podSpec+"/containers", "image", "c1 b2 theirs")
}

func TestATakeoverKeepsIgnoredFieldsAndRemovesTheOldToolsMarks(t *testing.T) {
	o := ignoring(t, ignore.Rules{Pointers: []string{"/data/tuned", "/data/extra", "/metadata"}, FollowGit: true})
	o.createAs("argocd-controller", "{apiVersion: v1, kind: ConfigMap, metadata: {name: web, labels: {old: mark}}, data: {tuned: live, extra: live, stray: live}}")
	for range 2 {
		o.wantField(o.commit(configMap("tuned: git")), "data", "map[extra:live tuned:live]")
		o.wantField(o.live, "metadata.labels", "map[hubward.io/agent:agent]")
	}
}

func TestATrustedToolKeepsItsFieldsThroughATakeover(t *testing.T) {
	o := ignoring(t, ignore.Rules{Managers: []string{"helm"}})
	o.createAs("helm", configMap("a: theirs, b: theirs"))
	o.wantField(o.commit(configMap("a: git, c: git")), "data", "map[a:theirs b:theirs c:git]")
}

func TestAnExpressionThatFailsIgnoresNothingAndOneOverALimitWritesNothing(t *testing.T) {
	o := ignoring(t, expressions(".data.a, .absent[]"))
	o.commit(configMap("a: git"))
	o.patchAs("someone", o.last.Target, "{data: {a: theirs}}")
	o.wantDrift(true, true)
	o.wantField(o.commit(configMap("a: git")), "data.a", "git")

	const costly = `select("x" * 1e9) | .data.a`
	must(t, jq.Check(costly))
	o.last.Ignore = expressions(costly)
	if err := o.refusal(o.next(configMap("a: new"))); !strings.Contains(err.Error(), "1e9") || !strings.Contains(err.Error(), "limit of") {
		t.Errorf("the refusal is %v", err)
	}
}
