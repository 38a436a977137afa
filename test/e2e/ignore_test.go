package e2e

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
)

// ignoringApp is an Application whose ConfigMap has keys that an expression selects, and one that a manager may take.
func ignoringApp(name, syncPolicy string) files {
	return files{"appsets/" + name + ".yaml": fmt.Sprintf(`apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: %s}
spec:
  project: default
  destination: {name: east, namespace: $NS}
  source: {path: apps/%[1]s}
  syncPolicy: {%s}
  ignoreDifferences:
    - kind: Config*
      jqPathExpressions: ['.data | .[keys[] | select(startswith("tuned"))]']
      managedFieldsManagers: [operator]
`, name, syncPolicy)}
}

func tunedConfigMap(name, value, tuned string) files {
	return files{"apps/" + name + "/map.yaml": fmt.Sprintf(
		"{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}, data: {value: %s, tuned: %s, tunedToo: git, managed: git}}", name, value, tuned)}
}

func (f *fleet) editIgnored(name, value string) {
	f.direct("east", "patch", "configmap", name, "--field-manager=operator", "-p", `{"data": {"managed": "theirs"}}`).ok()
	f.direct("east", "patch", "configmap", name, "-p", `{"data": {"tuned": "theirs", "tunedToo": "theirs", "value": "`+value+`"}}`).ok()
}

func TestAnApplicationsIgnoredFieldsFollowGitUnlessRespected(t *testing.T) {
	t.Parallel()
	content := func(value, tuned string) files {
		return tunedConfigMap("follows", value, tuned).with(tunedConfigMap("respects", value, tuned))
	}
	const automated = "automated: {selfHeal: true}, syncOptions: [CreateNamespace=true"
	f := newFleet(t, setup{Files: content("one", "git").
		with(ignoringApp("follows", automated+"]")).with(ignoringApp("respects", automated+", RespectIgnoreDifferences=true]"))})
	require := func(name, value, tuned string) {
		t.Helper()
		want := fmt.Sprintf("map[managed:theirs tuned:%s tunedToo:theirs value:%s]", tuned, value)
		if got := fmt.Sprint(f.waitValue("east", name, value).Data); got != want {
			t.Errorf("%s has %s, want %s", name, got, want)
		}
	}
	f.waitApplied()
	for _, name := range []string{"follows", "respects"} {
		f.editIgnored(name, "drifted")
		require(name, "one", "theirs")
	}

	f.commit(content("two", "git"))
	require("follows", "two", "theirs")
	require("respects", "two", "theirs")

	f.commit(content("two", "new"))
	f.waitApplied()
	require("follows", "two", "new")
	require("respects", "two", "theirs")
}

func TestTheViewOfAnObjectLeavesOutWhatIsIgnored(t *testing.T) {
	t.Parallel()
	f := newFleet(t, setup{Files: tunedConfigMap("a", "one", "git").with(ignoringApp("a", "automated: {}, syncOptions: [CreateNamespace=true]"))})
	f.waitApplied()
	v := f.visitor()
	v.signedIn(f.kubeconfig())
	object := "/clusters/east/object?" + url.Values{"app": {"a"}, "version": {"v1"}, "resource": {"configmaps"}, "namespace": {f.ns}, "name": {"a"}}.Encode()
	f.editIgnored("a", "one")
	if same := v.get(object); strings.Contains(same.body, `"diff"`) || !strings.Contains(same.body, "tuned: theirs") {
		t.Errorf("with only ignored changes the view is %s", same.body)
	}

	f.editIgnored("a", "drifted")
	changed := v.get(object)
	changed.is(http.StatusOK, ` data:\n-  value: drifted\n+  value: one\n`)
	f.waitTrouble("east", "ConfigMap", "selfHeal is off")
}
