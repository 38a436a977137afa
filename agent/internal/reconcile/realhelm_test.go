package reconcile

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/internal/render/appspec"
	"github.com/hubward/hubward/internal/testkit/devtool"
	"github.com/hubward/hubward/internal/testkit/testcluster"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// chartFiles are a chart's, which both the real helm and an app may be given.
type chartFiles map[string]string

func plainChart(template string) chartFiles {
	return chartFiles{"Chart.yaml": chartFile, "templates/objects.yaml": template}
}

func (c chartFiles) with(file, content string) chartFiles {
	changed := maps.Clone(c)
	changed[file] = content
	return changed
}

// shopChart has a random password, its checksum, an annotation that is new with each release, and a hook for every phase.
// The hooks are ConfigMaps, which Helm need not wait for.
func shopChart(image string) chartFiles {
	var hooks strings.Builder
	for _, phase := range []string{"pre-install", "post-install", "pre-upgrade", "post-upgrade", "pre-delete", "post-delete"} {
		hooks.WriteString(configMap(phase, "{{ .Release.Revision }}", "helm.sh/hook: "+phase))
	}
	return chartFiles{
		"Chart.yaml":            chartFile,
		"values.yaml":           "{image: " + image + ", user: app}",
		"templates/secret.yaml": generatedSecret("db", randomPassword+", user: {{ .Values.user }}"),
		"templates/hooks.yaml":  hooks.String(),
		"templates/service.yaml": object("v1", "Service", "web", "", "spec: {ports: [{port: 80}]}") +
			configMap("revision", "{{ .Release.Revision }} {{ .Release.IsUpgrade }}"),
		"templates/web.yaml": `
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata:
      labels: {app: web}
      annotations:
        checksum/secret: {{ include (print $.Template.BasePath "/secret.yaml") . | sha256sum | quote }}
        rollme: {{ randAlphaNum 5 | quote }}
    spec:
      containers: [{name: web, image: "{{ .Values.image }}", envFrom: [{secretRef: {name: db}}], resources: {limits: {cpu: 0.5}}}]
`,
	}
}

// helm3, among helm's arguments, has that version run.
const helm3 = "HELM_MAJOR=3"

// helm runs the real one in the apps' namespace. An argument such as HELM_DRIVER=configmap goes to its environment.
func (w *world) helm(args ...string) (string, error) {
	tool := devtool.Helm
	if slices.Contains(args, helm3) {
		tool = devtool.Helm3
	}
	command := exec.CommandContext(w.t.Context(), tool.Require(w.t), "--kubeconfig", testcluster.Cluster(w.t).Kubeconfig, "--namespace", w.ns)
	command.Env = os.Environ()
	for _, arg := range args {
		if strings.HasPrefix(arg, "HELM_") {
			command.Env = append(command.Env, arg)
		} else {
			command.Args = append(command.Args, arg)
		}
	}
	output, err := command.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("helm %q: %w: %s", args, err, output)
	}
	return string(output), err
}

func (w *world) onDisk(chart chartFiles) string {
	dir := w.t.TempDir()
	for file, content := range chart {
		must(w.t, os.MkdirAll(filepath.Dir(filepath.Join(dir, file)), 0o700))
		must(w.t, os.WriteFile(filepath.Join(dir, file), []byte(w.expand(content)), 0o600))
	}
	return dir
}

// helmDeploy installs or upgrades a release.
func (w *world) helmDeploy(release string, chart chartFiles, args ...string) {
	w.t.Helper()
	_, err := w.helm(append([]string{"upgrade", "--install", release, w.onDisk(chart), "--disable-openapi-validation"}, args...)...)
	must(w.t, err)
}

func (w *world) requireHelmRefuses(phrase string, args ...string) {
	w.t.Helper()
	if output, err := w.helm(args...); err == nil || !strings.Contains(output, phrase) {
		w.t.Fatalf("helm %q said %q, want a refusal with %q", args, output, phrase)
	}
}

// records counts a release's Secrets that have an owner.
func (w *world) records(release, owner string) int {
	client, _ := w.at("secret/")
	list, err := client.List(w.t.Context(), metav1.ListOptions{LabelSelector: "name=" + release + ",owner=" + owner})
	must(w.t, err)
	return len(list.Items)
}

// freeze returns a check that objects keep their UID, generation, spec and data, and that absent ones stay so.
func (w *world) freeze(paths ...string) (requireSame func()) {
	describe := func(path string) string {
		object := w.find(path)
		if object == nil {
			return "absent"
		}
		return fmt.Sprint(object.GetUID(), object.GetDeletionTimestamp(), " generation ", object.GetGeneration(), object.Object["spec"], object.Object["data"])
	}
	before := map[string]string{}
	for _, path := range paths {
		before[path] = describe(path)
	}
	return func() {
		w.t.Helper()
		for _, path := range paths {
			if now := describe(path); now != before[path] {
				w.t.Fatalf("%s was\n%s\nand is\n%s", path, before[path], now)
			}
		}
	}
}

func (w *world) freezeShop() (requireSame func()) {
	return w.freeze("deploy/web", "secret/db", "svc/web", "cm/pre-install", "cm/post-install", "cm/pre-upgrade", "cm/post-upgrade", "cm/pre-delete", "cm/post-delete")
}

func releaseName(name string) option {
	return func(s *appspec.Spec) { s.App.Spec.Source.Helm = &v1alpha1.Helm{ReleaseName: name} }
}

func (w *world) requireWarnings(app string, phrases ...string) {
	w.t.Helper()
	if warnings := appOf(w.Status(), app).Warnings; len(warnings) != min(len(phrases), 1) || !hasAll(fmt.Sprint(warnings), phrases) {
		w.t.Fatalf("the warnings are %q, want %q", warnings, phrases)
	}
}

func helmWorld(t *testing.T, chart chartFiles, args ...string) *world {
	w := newWorld(t)
	w.helmDeploy("shop", chart, args...)
	return w
}
