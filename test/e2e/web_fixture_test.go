package e2e

import (
	"path/filepath"
	"strings"

	"github.com/hubward/hubward/internal/testkit/wait"
)

// shopPassword is in the shop's values and Secret, and must be in no answer that the page asks for.
const shopPassword = "correct-horse-battery"

// shop is a chart with a Deployment, a ConfigMap and a Secret, whose changes reach east before the others.
var shop = files{
	"appsets/shop.yaml": `apiVersion: hubward.io/v1alpha1
kind: AppSet
metadata: {name: shop}
spec:
  generators: [{clusters: {}}]
  layers: [values/shop.yaml]
  rollout:
    waves:
      - {name: canary, selector: {matchLabels: {cluster: east}}}
  template:
    metadata: {name: shop}
    spec:
      destination: {namespace: $NS}
      syncPolicy: {selfHeal: false}
      source:
        path: shop
        helm: {valuesObject: "{{ .values }}"}
`,
	"values/shop.yaml": shopValues("v1"),
	"shop/Chart.yaml":  "apiVersion: v2\nname: shop\nversion: 1.0.0\n",
	"shop/values.yaml": "tag: latest\ngreeting: hello\n",
	"shop/templates/shop.yaml": `apiVersion: apps/v1
kind: Deployment
metadata: {name: shop}
spec:
  progressDeadlineSeconds: {{ eq .Values.tag "crash" | ternary 2 600 }}
  selector: {matchLabels: {app: shop}}
  template:
    metadata: {labels: {app: shop}}
    spec:
      containers: [{name: shop, image: "shop:{{ .Values.tag }}", resources: {requests: {cpu: 0.1}}}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: shop}
data: {value: {{ .Values.greeting }}}
---
apiVersion: v1
kind: Secret
metadata: {name: shop}
stringData: {password: {{ .Values.database.password }}}
`,
}

func shopValues(tag string) string {
	return "tag: " + tag + "\ndatabase: {password: " + shopPassword + "}\n"
}

// signInAddress returns what `hubward ui` prints for a kubeconfig.
func (f *fleet) signInAddress(kubeconfig string, flags ...string) string {
	f.t.Helper()
	return strings.TrimSpace(f.hubward(append([]string{"ui", "--print", "--kubeconfig", kubeconfig}, flags...)...).ok())
}

// eastViewer returns the kubeconfig of a person who sees only east, and there reads workloads and nothing else.
func (f *fleet) eastViewer() string {
	f.t.Helper()
	kubeconfig := filepath.Join(f.Dir, "viewer.kubeconfig")
	must(f.t, f.WriteKubeconfig(f.ctx(), kubeconfig, "--user", "viewer"))
	f.onHub("create", "role", "see-east", "--verb=get", "--resource=clusters.hubward.io,clusters.hubward.io/proxy", "--resource-name=east").ok()
	f.onHub("create", "rolebinding", "see-east", "--role=see-east", "--user=viewer").ok()
	f.direct("east", "create", "role", "look", "--verb=get,list,watch", "--resource=deployments,replicasets,pods").ok()
	f.direct("east", "create", "rolebinding", "look", "--role=look", "--user=viewer").ok()
	wait.For(f.t, "the roles to take effect", func() error {
		return contains(run(f.t, f.kubectlCommand(kubeconfig, "--context=east", "auth", "can-i", "list", "pods")).Stdout, "yes")
	})
	return kubeconfig
}
