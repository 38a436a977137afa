package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/internal/testkit/wait"
)

// inWaves gives east each change of an app before west.
const inWaves = `apiVersion: hubward.io/v1alpha1
kind: AppSet
metadata: {name: waved}
spec:
  generators: [{clusters: {}}]
  rollout:
    waves: [{name: canary, selector: {matchLabels: {cluster: east}}}, {name: prod, selector: {matchLabels: {cluster: west}}, approval: manual}]
  template: {metadata: {name: waved}, spec: {destination: {namespace: $NS}, source: {path: waved}}}
`

// valuesOf returns a function that gives the values which a ConfigMap has had from now until it has the last.
func (f *fleet) valuesOf(cluster, name string) (until func(last string) []string) {
	f.t.Helper()
	changes, err := f.client(cluster).CoreV1().ConfigMaps(f.ns).Watch(f.t.Context(), metav1.ListOptions{FieldSelector: "metadata.name=" + name})
	must(f.t, err)
	return func(last string) (values []string) {
		defer changes.Stop()
		f.waitValue(cluster, name, last)
		for change := range changes.ResultChan() {
			if values = append(values, change.Object.(*corev1.ConfigMap).Data["value"]); values[len(values)-1] == last {
				break
			}
		}
		return slices.Compact(values)
	}
}

func TestARollbackLastsUntilACommitMendsIt(t *testing.T) {
	t.Parallel()
	web := func(value, other string) files {
		return files{
			"apps/web/Chart.yaml":       "{apiVersion: v2, name: web, version: 1.0.0}",
			"apps/web/values.yaml":      fmt.Sprintf("{value: %[1]s, other: %s, password: marker-of-%[1]s-days}\n", value, other),
			"apps/web/templates/a.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: web}, data: {value: {{ .Values.value }}, other: {{ .Values.other }}, copy: {{ .Values.password }} }}",
		}
	}
	f := newFleet(t, setup{Clusters: []string{"east", "west"}, Files: configMapApps("old", "spare").with(web("old", "a"))})
	says := func(phrases ...string) {
		t.Helper()
		wait.For(t, "the status", func() error { return contains(f.hubward("status").Stdout, phrases...) })
	}
	offers := func(phrase string, args ...string) {
		t.Helper()
		wait.For(t, "a dry run", func() error {
			tried := f.hubward(append([]string{"rollback", "--dry-run"}, args...)...)
			return contains(tried.Stdout+tried.Stderr, phrase)
		})
	}
	released := func(content files) string {
		t.Helper()
		commit := f.commit(content)
		f.hubward("wait", commit).ok()
		return commit
	}
	showsNoSecret := func(args ...string) {
		t.Helper()
		if shown := f.hubward(args...).ok(); strings.Contains(shown, "marker") || !strings.Contains(shown, "copy: ***") {
			t.Errorf("the diff does not mask both passwords:\n%s", shown)
		}
	}
	first := released(nil)
	offers("no earlier content", "web", "--cluster=east")
	good := released(web("good", "a"))
	released(web("bad", "a"))
	showsNoSecret("rollback", "web", "--all", "--dry-run")
	f.hubward("rollback", "web", "--all", "--dry-run").exits(0, "-  value: bad", "+  value: good")

	// A new principal that has never read the repo takes both clusters back.
	restore := f.hideRepo()
	must(t, os.Mkdir(f.repo.Dir, 0o700)) // Commands run there.
	must(t, f.principal().Stop())
	f.removeCache()
	must(t, f.principal().Start())
	offers("web on east, west", "web", "--all")
	unasked := f.hubward("rollback", "web", "--all")
	if unasked.exits(1, "ConfigMap", "which of its values are secret", "commit "+good[:7], "nothing was rolled back"); strings.Contains(unasked.Stdout, "marker") {
		t.Errorf("a password is shown while git is down:\n%s", unasked.Stdout)
	}
	f.hubward("rollback", "web", "--all", "--to="+first[:8], "--yes").exits(1, "cannot make it again")
	f.hubward("rollback", "web", "--all", "--reason=errors", "--yes").exits(0, "Back and healthy on east, west")
	f.direct("east", "patch", "configmap", "web", "--patch", `{"data":{"value":"drifted"}}`).ok()
	f.waitValue("east", "web", "good")
	values := f.valuesOf("east", "web")

	// Another key of the same file is not what the two differ in.
	must(t, os.Remove(f.repo.Dir))
	restore()
	f.commit(web("bad", "b"))
	says("Pinned: web on east, west", "not what the pin waits for: values of chart web: password; values of chart web: value")
	f.hubward("wait", "--timeout=1s").exits(1, "Pinned")
	released(web("mended", "b"))
	if had := values("mended"); !slices.Equal(had, []string{"good", "mended"}) {
		t.Errorf("east has had %q since the rollback", had)
	}

	// Content that the agent has not kept is made again, for one cluster.
	f.hubward("rollback", "web", "--cluster=east", "--to=0000000", "--yes").exits(1, "neither a content")
	f.hubward("rollback", "web", "--cluster=east", "--to="+first[:8], "--yes").exits(0, "+  value: old", "Back and healthy on east")
	f.waitValue("east", "web", "old")
	f.waitValue("west", "web", "mended")
	showsNoSecret("resume", "web", "--cluster=east", "--dry-run")

	// The app's removal ends its pin, and can itself be taken back.
	f.repo.Remove("apps/web")
	f.waitGone("east", "web")
	f.waitGone("west", "web")
	offers("git has removed the app", "web", "--cluster=west")
	f.hubward("rollback", "web", "--cluster=west", "--yes").exits(0, "Back and healthy on west")
	f.waitValue("west", "web", "mended")
	released(web("again", "b"))

	// A later wave is kept from the bad change, and is not sent back. Its pin ends when the mending commit gets there.
	waved := func(value string) files { return files{"waved/configmap.yaml": configMapManifest("waved", value)} }
	promote := func(value string) {
		t.Helper()
		f.waitValue("east", "waved", value)
		wait.For(t, "the canary", func() error { return contains(f.hubward("rollout", "promote", "waved", "--yes").Stdout, "prod") })
		f.waitValue("west", "waved", value)
	}
	f.commit(waved("good").with(files{"appsets/waved.yaml": inWaves}))
	promote("good")
	f.hubward("wait").ok()
	values = f.valuesOf("west", "waved")
	f.commit(waved("bad"))
	f.waitValue("east", "waved", "bad")
	f.hubward("rollback", "waved", "--all", "--yes").exits(0, "the change has not reached this cluster", "Back and healthy on east, west")
	f.commit(waved("mended"))
	says("Pinned: waved on west", "git has mended the app")
	promote("mended")
	if had := values("mended"); !slices.Equal(had, []string{"good", "mended"}) {
		t.Errorf("west has had %q", had)
	}

	wait.For(t, "the history", func() error {
		timeline := f.hubward("history").Stdout
		if strings.Contains(f.hubward("status").Stdout, "Pinned") {
			return fmt.Errorf("a pin is left:\n%s", timeline)
		}
		return contains(timeline, "rolled back to the content of commit "+good[:7], "errors", "as new content changed", "as git removed the app")
	})
}
