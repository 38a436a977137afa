package argo_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/hubward/hubward/internal/render/appspec"
)

func TestIgnoreDifferences(t *testing.T) {
	const respect = ", syncPolicy: {syncOptions: [RespectIgnoreDifferences=true]}"
	rules := func(written, policy, want string, problems ...string) scenario {
		return scenario{
			document: application("", onA+policy+", ignoreDifferences: ["+written+"]"), want: list("a/web " + want), problems: problems,
			show: func(spec *appspec.Spec) string {
				encoded, _ := json.Marshal(spec.App.Spec.IgnoreDifferences)
				return fmt.Sprintf("level %d, follows git %t, %s", spec.Level(), spec.App.Spec.SyncPolicy.RespectIgnoreDifferences != nil, encoded)
			},
		}
	}
	run(t, map[string]scenario{
		"what the first release reads alike": rules(`{group: apps, kind: "*", jqPathExpressions: [.spec.replicas]}`, respect,
			`level 1, follows git false, [{"group":"apps","kind":"*","jsonPointers":["/spec/replicas"]}]`),
		"git is followed unless they are respected": rules(`{group: apps, kind: Deployment, jsonPointers: [/a]}`, "",
			`level 2, follows git true, [{"group":"apps","kind":"Deployment","jsonPointers":["/a"]}]`),
		"no group is the core group": rules(`{kind: Service, managedFieldsManagers: [lb]}`, respect,
			`level 2, follows git false, [{"kind":"Service","managedFieldsManagers":["lb"],"globs":true}]`),
		"a glob": rules(`{group: "*.k8s.io", kind: Kite, jqPathExpressions: [".a[].b"]}`, respect,
			`level 2, follows git false, [{"group":"*.k8s.io","kind":"Kite","jqPathExpressions":[".a[].b"],"globs":true}]`),
		"rules that match nothing": rules(`{kind: Deployment}, {group: apps}, {kind: Pod, name: "*"}`, "", "level 1, follows git false, null",
			"warning … has no Deployment", "warning … has no kind", "warning … are no globs"),
		"a pointer that is none": rules(`{group: apps, kind: Deployment, jsonPointers: [spec.replicas]}`, respect,
			`level 1, follows git false, [{"group":"apps","kind":"Deployment"}]`, "warning … does not start with /"),
		"an invalid expression": {
			document: application("", onA+", ignoreDifferences: [{kind: Pod, jqPathExpressions: [\n  .a,\n  '.b[] | select(']}]"),
			want:     list("hold a/web"), problems: list("error appsets/web.yaml:6 … jqPathExpressions … unexpected EOF"),
		},
	})
}
