package e2e

import (
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hubward/hubward/internal/testkit/wait"
)

const secretKeys = "east: {region: north, db: {password: " + shopPassword + "}, url: 'db://shop:" + shopPassword + "@db', secretName: db}\n"

// settings is a chart that puts a cluster's password under a telling name and a harmless one, and fails on request.
var settings = files{
	"clusters.yaml": secretKeys,
	"appsets/settings.yaml": `apiVersion: hubward.io/v1alpha1
kind: AppSet
metadata: {name: settings}
spec:
  generators: [{clusters: {}}]
  rollout: {waves: [{name: first, selector: {matchLabels: {region: north}}}]}
  template:
    metadata: {name: settings}
    spec:
      destination: {namespace: $NS}
      syncPolicy: {selfHeal: false}
      source: {path: settings, helm: {valuesObject: {word: "{{ .db.password }}"}}}
`,
	"settings/Chart.yaml": "apiVersion: v2\nname: settings\nversion: 1.0.0\n",
	"settings/templates/all.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings}\n" +
		"data: {value: one, password: {{ .Values.word }}, login: root/{{ .Values.word }}}\n",
}

func TestAClustersSecretKeysReachNoViewer(t *testing.T) {
	t.Parallel()
	f := newFleet(t, setup{Files: settings})
	f.waitApplied("east")
	v := f.visitor()
	v.signedIn(f.kubeconfig())
	for _, route := range []string{"/fleet", "/grid", "/clusters/east"} {
		v.get(route).is(http.StatusOK, `"db.password":"***"`, `"url":"db://shop:***@db"`, `"region":"north"`, `"secretName":"db"`)
	}
	v.get("/fleet?selector=region%3Dnorth").is(http.StatusOK, `"name":"east"`)
	v.get("/fleet?selector=db.password%3D"+shopPassword).is(http.StatusOK, `"clusters":[]`)
	v.get("/fleet?selector=db.password!%3D"+shopPassword).is(http.StatusOK, `"name":"east"`)

	object := "/clusters/east/object?" + url.Values{"app": {"settings"}, "version": {"v1"}, "resource": {"configmaps"}, "namespace": {f.ns}, "name": {"settings"}}.Encode()
	if same := v.get(object); strings.Contains(same.body, `"diff"`) {
		t.Errorf("masking made a difference: %s", same.body)
	}
	f.direct("east", "patch", "configmap", "settings", "-p", `{"data": {"password": "by-hand"}}`).ok()
	v.get(object).is(http.StatusOK, "-  password: '*** (before)'", "+  password: '*** (after)'", "login: root/***", "value: one")

	f.commit(files{"settings/templates/all.yaml": `{{ fail (print "cannot use " .Values.word) }}`})
	f.waitTrouble("east", "cannot use ***")
	wait.For(t, "the halt", func() error { return contains(f.onHub("get", "events").ok(), "cannot use ***") })
	f.commit(files{"appsets/other.yaml": strings.NewReplacer("name: settings", "name: other", "$NS", `"{{ .db.password }}!"`).Replace(settings["appsets/settings.yaml"])})
	wait.For(t, "the problem", func() error { return contains(f.onHub("get", "appsetstates", "-o=json").ok(), "***!") })
	for _, route := range []string{"/fleet?apps=true", "/grid", "/rollouts", "/clusters/east", "/clusters/east/apps/settings", "/clusters/east/apps/other/values"} {
		v.get(route).is(http.StatusOK, "***")
	}
	for where, text := range map[string]string{
		"the hub's objects": f.onHub("get", "clusters.hubward.io,appsetstates,events", "-o=json").ok(), "the principal's log": f.principal().Log(),
	} {
		if strings.Contains(text, shopPassword) {
			t.Errorf("the password is in %s:\n%s", where, text)
		}
	}
}

func TestSecretLabelsOfAnEarlierReleaseAreTakenOff(t *testing.T) {
	t.Parallel()
	f := newFleet(t, setup{Clusters: []string{"east", "west"}, Files: files{"clusters.yaml": secretKeys + "west: {}\n"}})
	f.commit(files{"clusters.yaml": secretKeys})
	f.waitTrouble("west", "not in the cluster map")
	must(t, f.principal().Stop())
	for _, cluster := range f.clusters {
		labelled := filepath.Join(t.TempDir(), "cluster.yaml")
		must(t, os.WriteFile(labelled, []byte("apiVersion: hubward.io/v1alpha1\nkind: Cluster\nmetadata: {name: "+cluster+
			", labels: {region: north, db.password: "+shopPassword+"}, annotations: {hubward.io/map-labels: earlier}}\n"), 0o600))
		f.onHub("apply", "--server-side", "--field-manager=hubward-principal", "-f", labelled).ok()
	}
	f.startPrincipals()
	wait.For(t, "the labels to go", func() error {
		return contains(f.onHub("get", "clusters.hubward.io", "-l=region=north,!db.password", "-o=name").ok(), "east", "west")
	})
}

func TestACopyOfAnAppsSecretValueIsMaskedInItsObjects(t *testing.T) {
	t.Parallel()
	given := func(version string) files {
		return files{
			"clusters.yaml":        "east: {map: {password: LEAK" + version + "m}}\n",
			"settings/values.yaml": "chart: {password: LEAK" + version + "c}\n",
			"settings/more.yaml":   "file: {api: {key: LEAK" + version + "f}}\n",
			"settings/token.txt":   "LEAK" + version + "t",
			"settings/Chart.yaml":  settings["settings/Chart.yaml"],
			"settings/templates/all.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings}\ndata: {value: one, {{ with .Values }}" +
				"a: {{ .chart.password }}, b: {{ .file.api.key }}, c: {{ .inline.password }}, d: {{ .db.password }}, " +
				"e: {{ (first .env).value }}, f: {{ .token }}, g: root/{{ .word }}{{ end }} }\n",
			"appsets/settings.yaml": strings.Replace(settings["appsets/settings.yaml"], `valuesObject: {word: "{{ .db.password }}"}`,
				strings.ReplaceAll(`valueFiles: [more.yaml], valuesObject: {word: "{{ .map.password }}", inline: {password: LEAK§o}}, `+
					`fileParameters: [{name: token, path: token.txt}], parameters: [{name: db.password, value: LEAK§p}, `+
					`{name: "env[0].name", value: DB_TOKEN}, {name: "env[0].value", value: LEAK§e}]`, "§", version), 1),
		}
	}
	first := given("1")
	first["appsets/settings.yaml"] = strings.Replace(first["appsets/settings.yaml"], "  rollout: {waves: [{name: first, selector: {matchLabels: {region: north}}}]}\n", "", 1)
	f := newFleet(t, setup{Files: first})
	f.waitApplied("east")
	v := f.visitor()
	v.signedIn(f.kubeconfig())
	requireMasked := func(text string, phrases ...string) {
		t.Helper()
		if must(t, contains(text, phrases...)); strings.Contains(text, "LEAK") {
			t.Errorf("a secret shows:\n%s", text)
		}
	}
	object := "/clusters/east/object?" + url.Values{"version": {"v1"}, "resource": {"configmaps"}, "namespace": {f.ns}, "name": {"settings"}}.Encode()
	requireMasked(v.get(object).body, "d: '***'", "g: root/***", "value: one")
	f.direct("east", "patch", "configmap", "settings", "-p", `{"data": {"d": "LEAK0p", "g": "root/LEAK0m"}}`).ok()
	requireMasked(v.get(object+"&app=settings").body, "-  d: '*** (before)'", "+  g: root/*** (after)", "value: one")

	f.commit(given("2"))
	requireMasked(f.hubward("diff", "--repo", f.repo.Dir, "--base", "HEAD~1", "-o", "markdown").Stdout, "d: '*** (before)'", "a: '*** (after)'")
}
