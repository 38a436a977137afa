package apply_test

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/cert"

	"github.com/hubward/hubward/internal/kube/apply"
)

// fill sets one field under another manager.
func (c *cluster) fill(manager string, target apply.Target, pointer, value string) *unstructured.Unstructured {
	c.t.Helper()
	patch := fmt.Appendf(nil, `[{"op": "add", "path": %q, "value": %s}]`, pointer, value)
	filled, err := c.admin.Resource(target.Resource).Namespace(target.Namespace).Patch(c.t.Context(), target.Name, types.JSONPatchType, patch, metav1.PatchOptions{FieldManager: manager})
	must(c.t, err)
	return filled
}

func content(object *unstructured.Unstructured) string {
	object = object.DeepCopy()
	delete(object.Object, "metadata")
	return fmt.Sprint(object.Object)
}

func certificate(t *testing.T) string {
	bundle, _, err := cert.GenerateSelfSignedCertKey("a.test", nil, nil)
	must(t, err)
	return `"` + base64.StdEncoding.EncodeToString(bundle) + `"`
}

func TestAPlaceholderStaysFilledAndAnEmptyValueThatIsMeantStaysEmpty(t *testing.T) {
	const (
		rbac       = "rbac.authorization.k8s.io/v1"
		admission  = "admissionregistration.k8s.io/v1"
		aggregated = "aggregationRule: {clusterRoleSelectors: [{matchLabels: {a: b}}]}, "
		rules      = `[{"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}]`
		bundle     = "/webhooks/1/clientConfig/caBundle"
	)
	ours, theirs := certificate(t), certificate(t)
	webhooks := func(caBundle string) string {
		const rest = "sideEffects: None, admissionReviewVersions: [v1], clientConfig: {service: {namespace: a, name: b}, caBundle: "
		return "webhooks: [{name: a.a.test, " + rest + ours + "}}, {name: b.a.test, " + rest + caBundle + "}}]"
	}
	toys := newCluster(t).define("status: {type: object, x-kubernetes-preserve-unknown-fields: true}")
	for _, c := range []struct {
		apiVersion, kind, body, manager, pointer, value string
		stays                                           bool
	}{
		{rbac, "/ClusterRole", aggregated + "rules: []", "aggregator", "/rules", rules, true},
		{rbac, "/ClusterRole", aggregated + "rules: null", "aggregator", "/rules", rules, true},
		{rbac, "/ClusterRole", aggregated + "rules: " + strings.Replace(rules, "get", "list", 1), "aggregator", "/rules", rules, true},
		{admission, "/ValidatingWebhookConfiguration", webhooks("Cg=="), "injector", bundle, theirs, true},
		{admission, "/MutatingWebhookConfiguration", webhooks(`""`), "kubectl-patch", bundle, theirs, true},
		{admission, "/MutatingWebhookConfiguration", webhooks("null"), "injector", bundle, theirs, true},
		{"v1", "Secret", `data: {token: "", user: eA==}`, "operator", "/data/token", `"eQ=="`, true},
		{"v1", "ConfigMap", `data: {ca.crt: ""}`, "injector", "/data/ca.crt", `"x"`, true},
		{"v1", "ServiceAccount", "secrets: []", "operator", "/secrets", `[{"name": "a"}]`, true},
		{"v1", "ServiceAccount", "imagePullSecrets: []", "operator", "/imagePullSecrets", `[{"name": "a"}]`, true},
		{"v1", "Service", `spec: {type: NodePort, clusterIP: "", clusterIPs: [], ports: [{port: 80, nodePort: 0}]}`, "operator", "/spec/ports/0/nodePort", "30031", true},
		{"v1", "PersistentVolumeClaim", `spec: {volumeName: "", accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}`, "binder", "/spec/volumeName", `"a"`, true},
		{"discovery.k8s.io/v1", "EndpointSlice", "addressType: IPv4, endpoints: []", "operator", "/endpoints", `[{"addresses": ["10.1.1.1"]}]`, true},
		{toys, "Toy", `status: {phase: New, conditions: [], gone: "", note: ours}`, "operator", "/status", `{"phase": "Up", "conditions": [{"type": "Ready"}], "note": "ours"}`, true},

		{rbac, "/ClusterRole", "rules: []", "operator", "/rules", rules, false},
		{rbac, "Role", "rules: []", "operator", "/rules", rules, false},
		{"networking.k8s.io/v1", "NetworkPolicy", "spec: {podSelector: {}, ingress: []}", "operator", "/spec/ingress", "[{}]", false},
		{admission, "/ValidatingWebhookConfiguration", webhooks(ours), "injector", bundle, theirs, false},
		{"v1", "Secret", `data: {token: "", user: eA==}`, "operator", "/data/user", `"eQ=="`, false},
		{"v1", "ConfigMap", `data: {flags: ""}`, "operator", "/data/flags", `"x"`, false},
		{"v1", "ServiceAccount", "imagePullSecrets: []", "kubectl-edit", "/imagePullSecrets", `[{"name": "a"}]`, false},
	} {
		for _, drifted := range []bool{false, true} {
			cluster := newCluster(t)
			request := cluster.of(c.apiVersion, c.kind, c.body)
			want := cluster.apply(request).Live
			if filled := cluster.fill(c.manager, request.Target, c.pointer, c.value); c.stays {
				want = filled
			}
			request.UID, request.Drifted = want.GetUID(), drifted
			if differs := cluster.differs(request); differs == c.stays {
				t.Errorf("%s with %s filled: it differs is %t", c.kind, c.pointer, differs)
			}
			if got := cluster.apply(request).Live; content(got) != content(want) {
				t.Errorf("%s with %s filled becomes %s, want %s", c.kind, c.pointer, content(got), content(want))
			}
			_, err := cluster.Delete(t.Context(), request.Target, request.UID)
			must(t, err)
		}
	}
}

func TestADefinitionWithADummyCertificateKeepsTheInjectedOne(t *testing.T) {
	c := newCluster(t)
	group := c.namespace + ".test"
	request := c.request(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: toys.` + group + `}, spec: {group: ` + group + `,
  scope: Namespaced, names: {kind: Toy, plural: toys}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}],
  conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {caBundle: Cg==, service: {namespace: a, name: b}}}}}}`)
	request.Namespace = ""
	const field = "spec.conversion.webhook.clientConfig.caBundle"
	created, injected := c.apply(request).Live, certificate(t)
	c.wantField(created, field, "<nil>")
	c.fill("injector", request.Target, "/"+strings.ReplaceAll(field, ".", "/"), injected)
	request.UID = created.GetUID()
	c.wantField(c.apply(request).Live, field, strings.Trim(injected, `"`))
}

func TestAKeyThatGitEmptiesIsEmptied(t *testing.T) {
	c := newCluster(t)
	emptied := c.of("v1", "Secret", `data: {token: ""}`)
	emptied.UID, emptied.Drifted = c.apply(c.of("v1", "Secret", "data: {token: eA==}")).Live.GetUID(), true
	c.wantField(c.apply(emptied).Live, "data", "map[token:]")
}

func TestASecretsKeyIsIgnoredUnderEitherName(t *testing.T) {
	for _, pointer := range []string{"/stringData/token", "/stringData", "/data/token", "/data"} {
		c := newCluster(t)
		request := c.of("v1", "Secret", "type: Opaque, data: {token: eA==}")
		request.Ignore.Pointers = []string{pointer}
		created := c.apply(request).Live
		edited := c.patchAs("kubectl-patch", request.Target, "{stringData: {token: z}}")
		if c.differs(request) || apply.OwnershipOf(edited, request.Ignore).Fingerprint != apply.OwnershipOf(created, request.Ignore).Fingerprint {
			t.Errorf("with %s ignored, the edit is drift", pointer)
		}
		c.wantField(c.apply(request).Live, "data", "map[token:eg==]")
	}
}
