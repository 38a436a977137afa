package e2e

import (
	"fmt"
	"strings"
	"testing"
)

var teamWithAnAccount = files{
	"appsets/team.yaml": `apiVersion: hubward.io/v1alpha1
kind: Project
metadata: {name: team}
spec:
  documents: [{path: "team/*.yaml"}]
  permit: {namespaces: [$NS]}
  serviceAccount: {namespace: $NS-accounts, name: deployer}
`,
	"team/app.yaml": `apiVersion: hubward.io/v1alpha1
kind: App
metadata: {name: web}
spec:
  destination: {name: east, namespace: $NS}
  source:
    path: team/web
    helm: {valuesFrom: [{kind: Secret, name: db, valuesKey: password, targetPath: db.password}]}
`,
	"team/web/Chart.yaml":         "{apiVersion: v2, name: web, version: 1.0.0}",
	"team/web/templates/map.yaml": configMapManifest("web", "{{ .Values.db.password }}"),
}

func TestAConfinedAgentFollowsValuesAsAProjectsAccount(t *testing.T) {
	t.Parallel()
	const marker = "MARKER-0,1"
	f := newFleet(t, setup{Unstarted: true, Files: teamWithAnAccount})
	accounts := f.ns + "-accounts"
	for _, command := range []string{
		"namespace " + f.ns, "namespace " + accounts, "serviceaccount deployer --namespace " + accounts,
		"role values --verb get --resource secrets --resource-name db", "role maps --verb get,create,patch,delete --resource configmaps",
		"rolebinding values --role values --serviceaccount " + accounts + ":deployer", "rolebinding maps --role maps --serviceaccount " + accounts + ":deployer",
	} {
		f.direct("east", append([]string{"create"}, strings.Fields(command)...)...).ok()
	}
	f.startPrincipals()
	must(t, f.principal().AwaitReady(f.ctx()))
	f.helmInstall(f.agent("east").Cluster, "agent", fmt.Sprintf("token: %q\nrbac: {namespaces: [%s], serviceAccounts: [{namespace: %s, name: deployer}]}",
		f.admin("cluster", "join-token", "east").ok(), f.ns, accounts))
	f.runAgentPod("east")

	if held := f.waitTrouble("east", "Secret "+f.ns+"/db", "key password"); held.Apps.Held != 1 {
		t.Errorf("without its values, the app counts as %+v", held.Apps)
	}
	f.direct("east", "create", "secret", "generic", "db", "--from-literal", "password=first").ok()
	f.waitValue("east", "web", "first")
	f.direct("east", "patch", "secret", "db", "-p", `{"stringData": {"password": "`+marker+`"}}`).ok()
	f.waitValue("east", "web", marker)
	f.waitApplied()

	// The agent itself may do this, and the permit allows it.
	f.commit(files{"team/web/templates/account.yaml": "{apiVersion: v1, kind: ServiceAccount, metadata: {name: more}}"})
	status := f.waitTrouble("east", "system:serviceaccount:"+accounts+":deployer", "serviceaccounts")
	f.direct("east", "get", "serviceaccount", "more").exits(1, "not found")
	told := fmt.Append(nil, status)
	for _, process := range f.Processes() {
		told = append(told, process.Log()...)
	}
	if strings.Contains(string(told), "MARKER") {
		t.Errorf("the value has left the cluster: %s", told)
	}
}
