package reconcile

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/testkit/wait"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// deadWebhook covers resources in the namespaces that lockOut labels. Its Service does not exist.
func deadWebhook(failurePolicy, resources string) string {
	return object("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "$ns", "", fmt.Sprintf(`webhooks: [{name: $ns.example.test,
  admissionReviewVersions: [v1], sideEffects: None, failurePolicy: %s, clientConfig: {service: {namespace: $ns, name: absent}},
  namespaceSelector: {matchLabels: {covered: $ns}},
  rules: [{apiGroups: ["*"], apiVersions: ["*"], operations: ["*"], scope: Namespaced, resources: [%q]}]}]`, failurePolicy, resources))
}

func (w *world) waitBlocked() {
	w.t.Helper()
	wait.For(w.t, "the webhook to block the state", func() error {
		client, name := w.at("secret/" + w.agentNS + "/hubward-agent-state-0")
		_, err := client.Patch(w.t.Context(), name, types.MergePatchType, []byte(`{"metadata": {"labels": {"a": "b"}}}`), metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}})
		if err == nil {
			return errors.New("a write passes")
		}
		return nil
	})
}

// lockOut applies app a with a dead webhook, which then comes to cover the agent's and the apps' namespaces.
func (w *world) lockOut(resources, rest string) {
	w.t.Helper()
	w.set("a", deadWebhook("Fail", resources)+rest)
	w.setMany("stays")
	w.converge()
	for _, namespace := range []string{w.ns, w.agentNS} {
		w.edit("ns/"+namespace, "metadata: {labels: {covered: $ns}}")
	}
	w.waitBlocked()
}

func (w *world) waitNoNotes() {
	w.t.Helper()
	wait.For(w.t, "the agent's notes to go", func() error {
		client, _ := w.at("webhook/")
		notes, err := client.List(w.t.Context(), metav1.ListOptions{LabelSelector: "hubward.io/notes-of=" + w.agentNS})
		if err == nil && len(notes.Items) > 0 {
			return fmt.Errorf("there are %d", len(notes.Items))
		}
		return err
	})
}

func TestTheCommitThatMendsADeadWebhookGetsThrough(t *testing.T) {
	later := configMap("first", "2", `hubward.io/order: "-1"`) + configMap("new", "1") + configMap("hook", "1", "helm.sh/hook: pre-upgrade")
	for name, mend := range map[string]func(w *world){
		"changed": func(w *world) { w.set("a", deadWebhook("Ignore", "*")+later) },
		"dropped": func(w *world) { w.set("a", later) },
		"removed": func(w *world) { w.remove("a") },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.lockOut("*", configMap("first", "1"))
			w.restart()
			mend(w)
			w.converge()
			w.waitNoNotes()
		})
	}
}

func TestRepairGoesOnWhileAWebhookBlocksTheStateAndAKillLosesNothing(t *testing.T) {
	for name, refused := range map[string][]string{"with notes": nil, "without": {"PATCH /apis/admissionregistration.k8s.io"}} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.lockOut("secrets", configMap("engine", "1"))
			for range 2 {
				w.wire.refuse(refused...)
				w.delete("cm/engine")
				w.waitThere("cm/engine")
				w.restart()
			}
			w.kill()
			w.remove("a")
			w.start()
			w.converge()
			w.requireAbsent("cm/engine", "webhook/$ns")
			w.waitNoNotes()
		})
	}
}

func TestWhatIsCreatedWhileTheStateIsBlockedIsNeitherClaimedNorLost(t *testing.T) {
	w := newWorld(t)
	w.lockOut("secrets", configMap("engine", "1"))
	before := w.apps["a"]
	w.set("a", deadWebhook("Fail", "secrets")+configMap("engine", "2")+configMap("added", "1"))
	w.setMany("fresh")
	w.chart("random", configMap("password", "{{ randAlphaNum 12 }}"))
	w.commit()
	w.waitField("cm/engine", "data.value", "2")
	w.waitThere("cm/added")
	w.waitThere("cm/fresh")
	w.waitApp("random", v1alpha1.SyncWaiting, "example.test")
	w.requireAbsent("cm/password")
	if status := w.Status(); !before.Is(appOf(status, "a").Applied) || appOf(status, "fresh").Applied != "" || !strings.Contains(status.Message, "example.test") {
		t.Errorf("the status is %+v", status)
	}

	w.kill()
	w.set("a", deadWebhook("Ignore", "secrets")+configMap("engine", "2"))
	w.remove("fresh", "random")
	w.start()
	w.converge()
	w.requireAbsent("cm/added")
	// Nothing says what the policy of that app was.
	w.waitStatus("the object of the app that was never stored to be listed", func(status *event.Status) bool {
		return len(status.Retained) == 1 && status.Retained[0].Name == "fresh"
	})
	w.waitNoNotes()
}

func TestAPolicyThatDeniesTheStateIsMendedToo(t *testing.T) {
	w := newWorld(t)
	const version = "admissionregistration.k8s.io/v1"
	policy := func(expression string) string {
		return object(version, "ValidatingAdmissionPolicy", "$ns", "", `spec: {validations: [{expression: "`+expression+`"}],
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: ["*"], resources: [secrets]}]}}`) +
			object(version, "ValidatingAdmissionPolicyBinding", "$ns", "", "spec: {policyName: $ns, validationActions: [Deny], matchResources: {namespaceSelector: {matchLabels: {covered: $ns}}}}")
	}
	w.set("a", policy("false"))
	w.converge()
	w.edit("ns/"+w.agentNS, "metadata: {labels: {covered: $ns}}")
	w.waitBlocked()
	w.set("a", policy("true")+configMap("hook", "1", "helm.sh/hook: pre-upgrade"))
	w.converge()
}
