package reconcile

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"reflect"
	"slices"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/render"
	"github.com/hubward/hubward/internal/render/appspec"
	"github.com/hubward/hubward/internal/resourceproxy"
	"github.com/hubward/hubward/internal/testkit/sopstest"
	"github.com/hubward/hubward/internal/testkit/wait"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

type rehearsing struct{}

// audited returns a world in which any request of a rehearsal that could write, watch or read a Secret fails the test.
func audited(t *testing.T) *world {
	t.Parallel()
	w := emptyWorld(t)
	w.cluster.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(request *http.Request) (*http.Response, error) {
			if request.Context().Value(rehearsing{}) != nil && !isHarmless(request) {
				t.Errorf("a rehearsal sent %s %s", request.Method, request.URL)
			}
			return next.RoundTrip(request)
		})
	})
	w.start()
	w.converge()
	return w
}

func isHarmless(request *http.Request) bool {
	switch query := request.URL.Query(); request.Method {
	case http.MethodGet:
		return !query.Has("watch") && (!strings.Contains(request.URL.Path, "/secrets") || strings.Contains(request.Header.Get("Accept"), "as=PartialObjectMetadata"))
	case http.MethodDelete:
		body, _ := request.GetBody()
		options, _ := io.ReadAll(body)
		return strings.Contains(string(options), `"dryRun":["All"]`)
	default:
		return query.Get("dryRun") == metav1.DryRunAll
	}
}

// rehearse asks what an edit of the apps would do, and takes the edit back. It returns a line for each thing said.
func (w *world) rehearse(edit func(), projects ...string) (lines []string) {
	w.t.Helper()
	before := maps.Clone(w.apps)
	edit()
	query := resourceproxy.PlanQuery{Projects: projects}
	for name, spec := range w.apps {
		if before[name] != spec {
			query.Apps = append(query.Apps, event.AppRef{Name: name, Digest: spec})
		}
	}
	for name := range before {
		if _, stays := w.apps[name]; !stays {
			query.Removed = append(query.Removed, name)
		}
	}
	w.apps = before
	w.blobs.Range(func(_, blob any) bool { query.Blobs = append(query.Blobs, blob.([]byte)); return true })
	reply, err := w.Rehearse(context.WithValue(w.t.Context(), rehearsing{}, true), query)
	must(w.t, err)
	for _, app := range reply.Apps {
		lines = append(lines, linesOf(app)...)
	}
	return lines
}

func linesOf(app v1alpha1.AppPlan) (lines []string) {
	for _, change := range app.Changes {
		line := fmt.Sprintf("%s: %s %s %s %s", app.App, change.Action, change.Object.Kind, change.Object.Name, change.Detail)
		if change.NeedsApproval {
			line += "(waits)"
		}
		lines = append(lines, line)
	}
	for word, findings := range map[string][]v1alpha1.Finding{"refused": app.Refusals, "warned": app.Warnings, "unchecked": app.NotChecked} {
		for _, finding := range findings {
			name := "all"
			if finding.Object != nil {
				name = finding.Object.Name
			}
			lines = append(lines, fmt.Sprintf("%s: %s %s, %s: %s", app.App, word, name, finding.Cause, finding.Message))
		}
	}
	for _, reason := range app.Approvals {
		lines = append(lines, app.App+": approval "+reason)
	}
	for _, note := range app.Notes {
		lines = append(lines, app.App+": note "+note)
	}
	return lines
}

// said takes each wanted line as phrases between "…", and lets no other line pass.
func (w *world) said(lines []string, wanted ...string) error {
	rest := slices.Clone(lines)
	for _, want := range wanted {
		at := slices.IndexFunc(rest, func(line string) bool { return hasAll(line, strings.Split(w.expand(want), "…")) })
		if at < 0 {
			return fmt.Errorf("the answer lacks %q:\n%s", want, strings.Join(lines, "\n"))
		}
		rest = slices.Delete(rest, at, at+1)
	}
	if len(rest) > 0 {
		return fmt.Errorf("the answer also has:\n%s", strings.Join(rest, "\n"))
	}
	return nil
}

func (w *world) foresee(edit func(), wanted ...string) {
	w.t.Helper()
	if err := w.said(w.rehearse(edit), wanted...); err != nil {
		w.t.Error(err)
	}
}

const recreated = `hubward.io/recreate: "true"`

func TestARehearsalSaysWhatWouldHappenAndLeavesNoTrace(t *testing.T) {
	w := audited(t)
	set := object("apps/v1", "StatefulSet", "db", "", `spec: {selector: {matchLabels: {app: db}}, template: {metadata: {labels: {app: db}}, spec: {containers: [{name: db, image: db}]}},
  volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]}`)
	stays := configMap("same", "1")
	w.set("a", stays+deployment("web", "1", "web:1")+deployment("scaled", "1", "web:1")+deployment("idle", "0", "web:1")+job("once", "task:1", recreated)+
		configMap("old", "1")+configMap("moves", "1")+volumeClaim("files", "1Gi", ""))
	w.set("gone", set)
	w.create("pvc/", "controller", volumeClaim("data-db-0", "1Gi", ""))
	w.converge()
	requireSame, history := w.pin("deploy/web", "job/once", "cm/old", "cm/moves", "statefulset/db"), w.history("a")

	change := func() {
		w.set("a", stays+deployment("web", "1", "web:2")+deployment("scaled", "3", "web:1")+deployment("idle", "0", "web:2")+job("once", "task:2", recreated)+
			configMap("new", "1")+job("migrate", "task:2", "helm.sh/hook: pre-upgrade"))
		w.set("b", configMap("moves", "2"), after("a"))
		w.remove("gone")
	}
	w.foresee(change, "a: restart Deployment web", "a: update Deployment scaled", "a: update Deployment idle", "a: recreate Job once", "a: create ConfigMap new",
		"a: hook Job migrate", "a: prune ConfigMap old", "a: leave PersistentVolumeClaim files", "a: move ConfigMap moves app b", "b: update ConfigMap moves",
		"gone: prune StatefulSet db", "gone: leave PersistentVolumeClaim data-db-0")

	requireSame()
	w.requireAbsent("cm/new", "job/migrate")
	if status := w.Status(); !w.isConverged(status) || len(status.Retained) > 0 || !reflect.DeepEqual(w.history("a"), history) {
		t.Errorf("the rehearsal has changed the model: %+v", status)
	}
	w.restart()
	w.converge()
	requireSame()
}

func (w *world) history(app string) (digests []string) {
	reply, err := w.History(w.t.Context(), resourceproxy.HistoryQuery{App: app})
	must(w.t, err)
	for _, revision := range reply.Revisions {
		digests = append(digests, revision.Digest)
	}
	return digests
}

func TestARehearsalSaysWhatWouldWait(t *testing.T) {
	w := audited(t)
	w.next.Guard.MinApps = 2
	w.setMany("x", "v")
	w.set("m", configMap("m", "1")+configMap("dropped", "1"))
	w.converge()

	w.foresee(func() { w.set("m", configMap("m", "2"), manual) },
		"m: update ConfigMap m (waits)", "m: prune ConfigMap dropped (waits)", "m: approval app m is manual")
	w.foresee(func() { w.remove("x") }, "x: prune ConfigMap x")
	w.foresee(func() { w.remove("x", "v") },
		"x: prune ConfigMap x (waits)", "v: prune ConfigMap v (waits)", "x: approval 2 of the cluster's 3 apps", "v: approval 2 of the cluster's 3 apps")
	w.foresee(func() { w.set("x", "# nothing") }, "x: prune ConfigMap x (waits)", "x: approval …now renders none")
	w.foresee(func() { w.set("z", configMap("x", "2")) }, "z: refused x, clash: conflict: app x also wants")
	w.foresee(func() { w.set("z", configMap("z", "1"), after("absent")) }, "z: create ConfigMap z", "z: note it would be waiting for app absent")

	inTeam := func(s *appspec.Spec) { s.App.Spec.Project = "team" }
	must(t, w.said(w.rehearse(func() { w.set("z", configMap("x", "2"), inTeam); w.set("v", configMap("v", "2"), inTeam) }, "team"),
		"z: refused x, clash: conflict: an app of another project also wants", "v: unchecked all, permission"))

	w.suspend("x", nil)
	w.foresee(func() { w.set("x", configMap("x", "2")) }, "x: update ConfigMap x", "x: note the app is suspended")
}

func TestARehearsalGivesTheServersReasons(t *testing.T) {
	w := audited(t)
	w.set("a", deployment("web", "1", "web:1")+job("once", "task:1"))
	w.converge()
	w.addAccount("deployer", configMapsOnly)

	w.foresee(func() {
		w.set("a", strings.ReplaceAll(deployment("web", "1", "web:1"), "app: web", "app: other")+job("once", "task:2")+
			object("v1", "ConfigMap", "typo", "", "dta: {}")+object("policy/v1beta1", "PodDisruptionBudget", "removed", "", "spec: {}")+
			object("v1", "ConfigMap", "lost", "namespace: $ns-absent", "")+configMap("later", "1", `hubward.io/order: "5"`))
		w.setFiles("old", map[string]string{"Chart.yaml": `{apiVersion: v2, name: chart, version: 1.0.0, kubeVersion: "<1.10.0"}`, "templates/a.yaml": configMap("old", "1")})
		w.chart("broken", `{{ fail "no such value" }}`)
		w.set("outside", configMap("outside", "1"), func(s *appspec.Spec) { s.Permit = &v1alpha1.Permit{Namespaces: []string{"other"}} })
		w.set("team", configMap("team", "1")+deployment("team", "1", "web:1"), w.as("deployer"))
		w.set("fresh", configMap("fresh", "1")+toyDefinition("Namespaced", "color")+toy("v1", "color: red"), into(w.ns+"-new"))
	},
		"a: refused web, immutable: …spec.selector…field is immutable", "a: refused once, immutable: …spec.template", "a: refused typo, invalid: …dta",
		"a: refused removed, api: …policy/v1beta1", "a: refused lost, invalid: …not found", "a: create ConfigMap later",
		"old: refused all, render: …1.10.0", "broken: refused all, render: …no such value", "outside: refused all, permit",
		"team: create ConfigMap team", "team: create Deployment team", "team: unchecked team, permission: …system:serviceaccount:$ns:deployer",
		"fresh: create Namespace", "fresh: create CustomResourceDefinition", "fresh: create ConfigMap fresh", "fresh: create Toy toy",
		"fresh: unchecked fresh, created: it needs Namespace", "fresh: unchecked toy, created")
}

func TestARehearsalMeetsAdmissionAndQuotas(t *testing.T) {
	w := audited(t)
	w.set("a", configMap("guarded", "1"))
	w.converge()
	denier := httptest.NewTLSServer(http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		var review admissionv1.AdmissionReview
		_ = json.NewDecoder(request.Body).Decode(&review)
		review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Result: &metav1.Status{Message: "no accounts today"}}
		_ = json.NewEncoder(response).Encode(review)
	}))
	t.Cleanup(denier.Close)
	authority := base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: denier.Certificate().Raw}))
	const admission, here = "admissionregistration.k8s.io/v1", "namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $ns}}"
	rules := func(resource string) string {
		return `[{apiGroups: [""], apiVersions: [v1], operations: [CREATE, DELETE], resources: [` + resource + "]}]"
	}
	w.set("rules", object(admission, "ValidatingWebhookConfiguration", "$ns", "", fmt.Sprintf(
		"webhooks: [{name: deny.example.test, sideEffects: None, admissionReviewVersions: [v1], %s, rules: %s, clientConfig: {url: %q, caBundle: %s}}]", here, rules("serviceaccounts"), denier.URL, authority))+
		object(admission, "ValidatingAdmissionPolicy", "$ns", "", "spec: {matchConstraints: {"+here+", resourceRules: "+rules("configmaps")+`}, validations: [{expression: "false", message: ask the platform team}]}`)+
		object(admission, "ValidatingAdmissionPolicyBinding", "$ns", "", "spec: {policyName: $ns, validationActions: [Deny]}"))
	w.converge()
	w.edit("ns/$ns", "{metadata: {labels: {pod-security.kubernetes.io/enforce: baseline}}}")
	w.create("quota/", "admin", object("v1", "ResourceQuota", "small", "", "spec: {hard: {pods: 4, persistentvolumeclaims: 0}}"))
	w.edit("quota/small", "{status: {hard: {pods: 4, persistentvolumeclaims: 0}, used: {pods: 1, persistentvolumeclaims: 0}}}", "status")

	wait.For(t, "admission to know its rules", func() error {
		return w.said(w.rehearse(func() {
			w.remove("a")
			w.set("b", configMap("denied", "1")+object("v1", "ServiceAccount", "hooked", "", "")+volumeClaim("claim", "1Gi", "")+
				strings.Replace(deployment("host", "1", "web:1"), "containers:", "hostPID: true, containers:", 1))
		}),
			"a: refused guarded, admission: it cannot be deleted…ask the platform team", "b: refused denied, admission: …ask the platform team",
			"b: refused hooked, admission: …no accounts today", "b: refused claim, quota: …exceeded quota: small",
			"b: create Deployment host", "b: refused host, admission: …refuse its pods: …hostPID")
	})
	w.foresee(func() { w.set("b", deployment("b", "2", "web:1")); w.set("c", deployment("c", "2", "web:1")) },
		"b: refused b, quota: …needs 4 more, and 1 of 4 is used", "c: refused c, quota")
	w.foresee(func() { w.set("b", deployment("b", "3", "web:1")) }, "b: create Deployment b")

	w.edit("ns/$ns", "{metadata: {labels: {pod-security.kubernetes.io/warn: restricted}}}")
	wait.For(t, "a warning of Pod Security", func() error {
		return w.said(w.rehearse(func() { w.set("b", deployment("b", "1", "web:1")) }), "b: create Deployment b", "b: warned b, admission: would violate PodSecurity")
	})
}

func TestNothingThatUnmergedContentGetsFromTheClusterComesBack(t *testing.T) {
	w := audited(t)
	chart := func(replicas, more string, options ...option) func() {
		return func() {
			w.chart("a", `{{ $password := randAlpha 16 | lower }}`+"\n"+object("v1", "Secret", "db", "", `stringData: {password: "{{ $password }}"}`)+
				strings.Replace(deployment("web", replicas, "web:1"), "metadata: {labels:", `metadata: {annotations: {checksum/secret: "{{ sha256sum $password }}"}, labels:`, 1)+
				strings.Replace(job("once", "task:1"), "name: task,", `name: task, args: ["{{ $password }}"],`, 1)+more, options...)
		}
	}
	chart("1", "")()
	w.setMany("other")
	w.converge()
	decoded, err := base64.StdEncoding.DecodeString(w.field("secret/db", "data.password"))
	must(t, err)
	password := string(decoded)
	const looked = "lookedupmarker"
	w.create("cm/", "admin", configMap("theirs", looked))

	check := func(edit func(), wanted ...string) {
		t.Helper()
		lines := w.rehearse(edit)
		text := strings.ToLower(strings.Join(lines, "\n"))
		if err := w.said(lines, wanted...); err != nil || strings.Contains(text, password[:8]) || strings.Contains(text, looked[:8]) {
			t.Errorf("%v, in:\n%s", err, text)
		}
	}
	check(chart("2", ""), "a: update Deployment web")
	check(chart("1", object("v1", "ConfigMap", "label", `labels: {a: "{{ upper $password }}!"}`, "")), "a: refused label, invalid: …metadata.labels")
	check(chart("1", configMap("x{{ $password }}", "1")), "a: unchecked all, secrets: which objects it has")
	ifStored := `{{ if hasPrefix "` + password[:6] + `" $password }}`
	check(chart("1", ifStored+`{{ fail (upper $password) }}{{ end }}`), "a: refused all, render: …withheld")
	check(chart("1", object("v1", "ConfigMap", "label", `labels: {a: "`+ifStored+`{{ upper $password }}!{{ end }}"}`, "")), "a: refused all, invalid: …withheld")
	// The API server quotes the whole template, with the live value that the app asks to keep.
	check(func() {
		w.set("b", job("once", "task:2"), func(s *appspec.Spec) {
			s.App.Spec.IgnoreDifferences = []v1alpha1.IgnoreDifference{{Group: "batch", Kind: "Job", JSONPointers: []string{"/spec/template/spec/containers/0/args"}}}
		})
		w.remove("a")
	}, "b: refused once, immutable", "a: move Job once", "a: prune Secret db", "a: prune Deployment web")

	lookup := `{{ $found := dig "data" "value" "none" (lookup "v1" "ConfigMap" "$ns" "theirs") }}` + "\n"
	check(func() { w.chart("b", lookup+configMap("copy", "{{ $found }}")) }, "b: create ConfigMap copy")
	check(func() { w.chart("b", lookup+configMap("x{{ $found }}", "1")) }, "b: unchecked all, secrets")
	check(func() { w.chart("b", lookup+"{{ fail (upper $found) }}") }, "b: refused all, render: …withheld")
	check(func() { w.chart("b", lookup+`{{ fail "in any case" }}`) }, "b: refused all, render: …in any case")
	check(func() { w.chart("b", `{{ $_ := lookup "v1" "Secret" "$ns" "db" }}`) }, "b: unchecked all, secrets: its chart calls lookup on a Secret")
	check(func() { w.chart("b", generatedSecret("db", randomPassword)) }, "b: unchecked all, secrets: …a Secret that is already there")

	from := func(kind v1alpha1.ValuesKind) option {
		return valuesFrom(v1alpha1.ValuesReference{Kind: kind, Name: "theirs", ValuesKey: "value", TargetPath: "given"})
	}
	check(func() { w.chart("b", configMap("copy", "{{ .Values.given }}"), from(v1alpha1.ValuesConfigMap)) }, "b: create ConfigMap copy")
	check(func() {
		w.chart("b", object("v1", "ConfigMap", "label", `labels: {a: "{{ .Values.given }}!"}`, ""), from(v1alpha1.ValuesConfigMap))
	}, "b: refused label, invalid")
	check(func() { w.chart("b", configMap("copy", "1"), from(v1alpha1.ValuesSecret)) }, "b: unchecked all, secrets: its valuesFrom names a Secret")
	encrypted := sopstest.NewKey(t).Encrypt(t, "secrets.yaml", "password: x\n")
	check(func() { w.secretChart("b", encrypted, configMap("copy", "1")) }, "b: unchecked all, secrets: it has encrypted files")
	w.create("secret/", "helm", object("v1", "Secret", "sh.helm.release.v1.b.v1", `labels: {owner: helm, name: b, version: "1", status: deployed}`, "type: helm.sh/release.v1"))
	check(func() { w.chart("b", configMap("copy", "1")) }, "b: unchecked all, secrets: it would take over a Helm release")
	check(func() { w.set("b", object("v1", "Secret", "hubward-agent-withheld", "", ""), into(w.agentNS)) }, "b: refused all, permit")
}

func TestARehearsalFollowsTheAgentsDetours(t *testing.T) {
	w := audited(t)
	hook := func(value string) string {
		return configMap("before", value, `helm.sh/hook: "pre-install,pre-upgrade"`)
	}
	twice := func(name, image string) string {
		return strings.Replace(deployment(name, "1", image), "image:", "env: [{name: A, value: a}, {name: A, value: b}], image:", 1)
	}
	w.set("a", hook("1")+twice("web", "web:1")+nodePort("old", 30077))
	w.set("preview", volumeClaim("scratch", "1Gi", "")+job("farewell", "task:1", "helm.sh/hook: pre-delete"), ephemeral, into(w.ns+"-preview"))
	w.set("apart", configMap("apart", "1"), into(w.ns+"-apart"))
	w.converge()
	w.create("deploy/", "kubectl-create", deployment("found", "1", "web:1"))
	w.create("cm/", "helm", configMap("helms", "1", "meta.helm.sh/release-name: theirs", "meta.helm.sh/release-namespace: $ns"))

	w.foresee(func() {
		w.set("a", hook("2")+twice("web", "web:2")+twice("second", "web:1")+nodePort("renamed", 30077))
		w.set("b", deployment("found", "2", "web:1")+configMap("helms", "2"))
		w.remove("preview", "apart")
	},
		"a: hook ConfigMap before", "a: restart Deployment web", "a: create Deployment second", "a: create Service renamed", "a: prune Service old",
		"a: warned web, invalid: …hides previous definition", "a: warned second, invalid",
		"b: update Deployment found", "b: unchecked found, …taken over from another tool", "b: update ConfigMap helms", "b: unchecked helms, secrets: …Helm",
		"preview: hook Job farewell", "preview: prune PersistentVolumeClaim scratch", "preview: prune Namespace",
		"apart: prune ConfigMap apart", "apart: leave Namespace")
	if slices.Contains(w.wire.take(), "GET /api/v1/namespaces") {
		t.Error("the rehearsal has started a watch")
	}
}

func TestARehearsalWhoseTimeIsUpChecksNothing(t *testing.T) {
	t.Parallel()
	w := emptyWorld(t)
	ctx, cancel := context.WithCancel(t.Context())
	w.render = func(ctx context.Context, _ render.Request) (*render.Result, error) {
		cancel()
		return nil, context.Cause(ctx)
	}
	w.start()
	w.converge()
	w.setMany("a")
	reply, err := w.Rehearse(ctx, resourceproxy.PlanQuery{Apps: w.snapshot().Apps, Blobs: w.takeBlobs()})
	must(t, err)
	must(t, w.said(linesOf(reply.Apps[0]), "a: unchecked all, limit"))
}
