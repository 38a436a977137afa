package reconcile

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hubward/hubward/internal/testkit/wait"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func withPodSpec(manifest, members string) string {
	return strings.Replace(manifest, "containers:", members+", containers:", 1)
}

func claimingSet(name, replicas string) string {
	return object("apps/v1", "StatefulSet", name, "", "spec: {replicas: "+replicas+`, selector: {matchLabels: {app: db}},
  template: {metadata: {labels: {app: db}}, spec: {containers: [{name: db, image: db, volumeMounts: [{name: data, mountPath: /data}]}]}},
  volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]}`)
}

func TestARefusalMasksWhatADiffWould(t *testing.T) {
	w := audited(t)
	for i, password := range []string{"987654321", "907", "[opensesame]"} {
		name := fmt.Sprint("app", i)
		set := func() {
			w.set(name, strings.Replace(deployment(name, "1", "web:1"), "image:", "env: [{name: DB_PASSWORD, value: "+password+"}], image:", 1))
		}
		masks := func(text string) error {
			_, quoted, found := strings.Cut(text, `DB_PASSWORD"].value: expected string, got `)
			if !found || strings.Contains(quoted, strings.Trim(password, "[]")) {
				return fmt.Errorf("the refusal is %q", text)
			}
			return nil
		}
		must(t, masks(strings.Join(w.rehearse(set), "\n")))
		set()
		w.commit()
		must(t, masks(w.waitApp(name, v1alpha1.SyncFailed).Message))
	}
}

func TestARehearsalTriesOnePodOfEachWorkload(t *testing.T) {
	w := audited(t)
	const admission = "admissionregistration.k8s.io/v1"
	w.set("rules", object(admission, "ValidatingAdmissionPolicy", "$ns", "", `spec: {matchConstraints: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $ns}},
  resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]}, validations: [
  {expression: "!object.spec.containers[0].image.endsWith('v2')", message: not v2}, {expression: "has(object.metadata.ownerReferences)", message: no bare pods}]}`)+
		object(admission, "ValidatingAdmissionPolicyBinding", "$ns", "", "spec: {policyName: $ns, validationActions: [Deny]}"))
	w.set("a", deployment("web", "1", "a:v1")+job("once", "a:v1", recreated))
	w.converge()
	nightly := object("batch/v1", "CronJob", "nightly", "", `spec: {schedule: "@daily", jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: "a:v2"}]}}}}}`)
	wait.For(t, "admission to know its rules", func() error {
		return w.said(w.rehearse(func() {
			w.set("a", deployment("web", "1", "a:v2")+job("once", "a:v2", recreated)+job("hook", "a:v2", "helm.sh/hook: pre-upgrade")+nightly+deployment("idle", "0", "a:v2"))
		}),
			"a: restart Deployment web", "a: recreate Job once", "a: hook Job hook", "a: create CronJob nightly", "a: create Deployment idle",
			"a: refused web, admission: …refuse its pods…not v2", "a: refused once, …not v2", "a: refused hook, …not v2", "a: refused nightly, …not v2")
	})

	w.wire.take()
	w.foresee(func() {
		w.set("b", claimingSet("db", "3")+withPodSpec(deployment("typo", "1", "a:v1"), "priorityClassName: absent")+
			withPodSpec(deployment("early", "1", "a:v1"), "priorityClassName: $ns")+object("scheduling.k8s.io/v1", "PriorityClass", "$ns", "", "value: 1"))
	}, "b: create StatefulSet db", "b: create Deployment typo", "b: create Deployment early", "b: create PriorityClass",
		"b: refused typo, admission: …no PriorityClass", "b: unchecked early, created: its pods are not checked")
	if sent := strings.Join(w.wire.take(), "\n"); strings.Count(sent, "/pods") != 3 {
		t.Errorf("for three workloads it sent:\n%s", sent)
	}

	w.addAccount("deployer", `{apiGroups: [apps], resources: [deployments], verbs: [get, create, patch]}`)
	wait.For(t, "the account to have its role", func() error {
		return w.said(w.rehearse(func() { w.set("b", deployment("b", "1", "a:v2"), w.as("deployer")) }),
			"b: create Deployment b", "b: unchecked b, permission: its pods are not checked")
	})

	w.create("cm/", "admin", configMap("theirs", "v2"))
	w.foresee(func() {
		w.chart("b", `{{ $tag := dig "data" "value" "v1" (lookup "v1" "ConfigMap" "$ns" "theirs") }}`+"\n"+deployment("b", "1", "a:{{ $tag }}"))
	}, "b: create Deployment b", "b: refused all, admission: …withheld")
}

func TestARehearsalAddsUpTheWholeChange(t *testing.T) {
	w := audited(t)
	service := func(name, kind string) string {
		return object("v1", "Service", name, "", "spec: {type: "+kind+", ports: [{port: 80}]}")
	}
	w.set("a", service("old", "ClusterIP")+deployment("web", "1", "web:1"))
	w.converge()
	w.foresee(func() { w.set("b", nodePort("b", 30078)); w.set("c", nodePort("c", 30078)) },
		"b: create Service b", "c: refused c, invalid: …node port 30078 to Service $ns/b")

	const hard = "{pods: 5, services: 3, services.loadbalancers: 1, count/jobs.batch: 1, requests.storage: 3Gi}"
	w.create("quota/", "admin", object("v1", "ResourceQuota", "small", "", "spec: {hard: "+hard+"}"))
	w.foresee(func() { w.set("b", service("b", "ClusterIP")+configMap("free", "1")) },
		"b: create Service b", "b: create ConfigMap free", "b: unchecked b, quota: …has not counted")

	w.create("pvc/", "controller", volumeClaim("data-db-0", "1Gi", ""))
	used := func(pods string) {
		w.edit("quota/small", "{status: {hard: "+hard+", used: {pods: "+pods+", services: 1, services.loadbalancers: 0, count/jobs.batch: 0, requests.storage: 1Gi}}}", "status")
	}
	used("1")
	w.foresee(func() { w.set("b", service("b", "ClusterIP")+service("c", "ClusterIP")+claimingSet("db", "3")) },
		"b: create Service b", "b: create Service c", "b: create StatefulSet db")
	w.foresee(func() {
		w.set("b", service("b", "ClusterIP")+service("c", "ClusterIP")+job("j", "a")+volumeClaim("files", "1Gi", ""))
		w.set("c", service("d", "ClusterIP")+job("k", "a")+claimingSet("other", "2"))
	}, "b: refused b, quota: …services: the change needs 3 more, and 1 of 3", "b: refused c, quota", "c: refused d, quota",
		"b: refused j, quota: …count/jobs.batch", "c: refused k, quota", "b: refused files, quota: …needs 3Gi more", "c: refused other, quota: …requests.storage")
	w.foresee(func() {
		w.set("a", service("old", "LoadBalancer")+service("new", "LoadBalancer")+deployment("web", "1", "web:1"))
	},
		"a: refused old, quota: …services.loadbalancers", "a: refused new, quota")

	used("5")
	w.foresee(func() { w.set("a", service("old", "ClusterIP")+deployment("web", "1", "web:2")) }, "a: restart Deployment web", "a: warned web, quota: …may stall")
}
