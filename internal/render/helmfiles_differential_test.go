package render_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/internal/render"
	"github.com/hubward/hubward/internal/render/appspec"
	"github.com/hubward/hubward/internal/render/bundle"
	"github.com/hubward/hubward/internal/testkit/bundletest"
	"github.com/hubward/hubward/internal/testkit/devtool"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// readableFiles have no template in them, so that each form alone decides what is packed.
const readableFiles = `-- charts/web/values-east.yaml --
key: east
-- charts/web/values-west.yaml --
key: west
-- charts/web/deny.conf --
deny all;
-- charts/web/conf/a.ini --
one
two
-- charts/web/conf/empty.ini --
-- charts/web/conf/deep/my file.ini --
deep
`

// fileForm is one way to read a chart's files. What follows the template is further files.
type fileForm struct{ template, files string }

func subchart(name, more string) string {
	return fmt.Sprintf("-- charts/web/charts/%s/Chart.yaml --\n{apiVersion: v2, name: %[1]s, version: 1.0.0%s}\n-- charts/web/charts/%[1]s/deny.conf --\nof %[1]s\n", name, more)
}

func fileForms() map[string]fileForm {
	const (
		read    = `{{ .Files.Get "deny.conf" }}`
		values  = "-- charts/web/values.yaml --\n"
		helpers = "-- charts/web/templates/_helpers.tpl --\n"
	)
	return map[string]fileForm{
		"each method": {template: `{{ list (.Files.Get "deny.conf") (.Files.GetBytes "deny.conf") (.Files.Lines "conf/a.ini") ` +
			`(.Files.Get "absent") (.Files.GetBytes "absent") (.Files.Lines "absent") (.Files.Get "./deny.conf") (.Files.Get "Chart.yaml") | toJson }}`},
		"globs": {template: `{{ (.Files.Glob "conf/*").AsConfig }}{{ (.Files.Glob "conf/**.ini").AsSecrets }}{{ (.Files.Glob "none/*").AsConfig }}` +
			`{{ ((.Files.Glob "{conf,x}/**").Glob "**/a.*").Get "conf/a.ini" }}{{ if .Files.Glob "none/*" }}some{{ end }}{{ len (.Files.Glob "de?y.*") }}`},
		"a glob's bytes":          {template: `{{ range $p, $b := .Files.Glob "conf/**" }}{{ $p }} {{ $b }} {{ toString $b }} {{ typeOf $b }} {{ $.Files.Get $p }}{{ end }}`},
		"with a glob":             {template: `{{ with .Files.Glob "conf/*" }}{{ .AsConfig }}{{ .Get "deny.conf" }}{{ end }}`},
		"a glob by printf":        {template: `{{ (.Files.Glob (printf "conf/%s/*" "deep")).AsConfig }}{{ .Files.Get (printf "conf/%s" "absent") }}`},
		"a piped name":            {template: `{{ "deny.conf" | .Files.Get }}`},
		"a piped printf":          {template: `{{ .Files.Get (printf "conf/%s" "deny.conf" | base) }}`},
		"a printf in lower case":  {template: `{{ .Files.Get (printf "CONF/%s" "a.ini" | lower) }}`},
		"a reused variable":       {template: `{{ range $p, $_ := .Files.Glob "none/*" }}{{ end }}{{ range $p, $v := dict "deny.conf" 1 }}{{ $.Files.Get $p }}{{ end }}`},
		"an assigned variable":    {template: `{{ range $p, $_ := .Files.Glob "conf/a*" }}{{ $p = "deny.conf" }}{{ $.Files.Get $p }}{{ end }}`},
		"a glob with a default":   {template: `{{ range $p, $_ := .Files.Glob "none/*" | default (dict "deny.conf" 1) }}{{ $.Files.Get $p }}{{ end }}`},
		"a glob that is decoded":  {`{{ range $p, $_ := (.Files.Glob "conf/d*").AsConfig | fromYaml }}{{ $.Files.Get $p }}{{ end }}`, "-- charts/web/conf/deny.conf --\n"},
		"with":                    {template: `{{ with .Files }}{{ .Get "deny.conf" }}{{ end }}`},
		"a variable":              {template: `{{ $files := .Files }}{{ $files.Get "deny.conf" }}{{ index $files "deny.conf" | toString }}{{ index $files "absent" | toString }}`},
		"range":                   {template: `{{ range $p, $b := .Files }}{{ $p }} {{ if hasPrefix "conf/" $p }}{{ $b }} {{ printf "%s %5x" $b $b }} {{ quote $b }} {{ toJson $b }}{{ end }}{{ end }}`},
		"index":                   {template: `{{ (index . "Files").Get "deny.conf" }}`},
		"get with a raw string":   {template: "{{ (get . `Files`).Get `deny.conf` }}"},
		"index in a quoted value": {`{{ tpl .Values.x . }}`, values + `x: "{{ (index . \"Files\").Get \"deny.conf\" }}"` + "\n"},
		"dict and include":        {`{{ include "read" (dict "from" .Files) }}`, helpers + `{{ define "read" }}{{ .from.Get "deny.conf" }}{{ end }}` + "\n"},
		"a copied scope": {`{{ include "read" (merge (dict "a" 1) .) }}{{ include "read" (mergeOverwrite (deepCopy .) .) }}{{ include "read" (omit . "Chart") }}` +
			`{{ (fromYaml (toYaml .)).Release.Name }}`, helpers + `{{ define "read" }}` + read + "{{ end }}\n"},
		"copied files":             {template: `{{ (deepCopy .Files).Get "deny.conf" }}{{ (deepCopy .).Files.Get (lower "DENY.conf") }}`},
		"tpl of files in turn":     {`{{ tpl (.Files.Get "1.txt") . }}`, "-- charts/web/1.txt --\n" + `{{ tpl (.Files.Get "2.txt") . }}` + "\n-- charts/web/2.txt --\n" + `{{ "}}" }}{{ print "}}" (.Files.Get "deny.conf") }}` + "\n"},
		"tpl of a glob":            {`{{ tpl (.Files.Glob "t/*").AsConfig . }}`, "-- charts/web/t/1.txt --\n" + read + "\n"},
		"tpl of a file of crds":    {`{{ tpl (.Files.Get "crds/notes.txt") . }}`, "-- charts/web/crds/notes.txt --\n" + read + "\n"},
		"tpl of the chart's text":  {`{{ tpl .Chart.Description . }}`, "-- charts/web/Chart.yaml --\n{apiVersion: v2, name: web, version: 1.0.0, description: '" + read + "'}\n"},
		"tpl of a value":           {`{{ tpl (toYaml .Values.x) . }}`, values + "x:\n  a: |\n    " + read + "\n"},
		"tpl of a folded value":    {`{{ tpl .Values.x . }}`, values + "x: >\n  {{ .Files.Get \"conf/deep/my\n  file.ini\" }}\n"},
		"tpl of a built template":  {template: "{{ tpl (printf `{{ .Files.Get \"conf/%s\" }}` \"a.ini\") . }}"},
		"a subchart's own":         {`{{ include "sub.read" .Subcharts.sub }}`, subchart("sub", "") + "-- charts/web/charts/sub/templates/_h.tpl --\n" + `{{ define "sub.read" }}` + read + "{{ end }}\n"},
		"a subchart's from above":  {`{{ .Subcharts.sub.Files.Get "deny.conf" }}{{ .Files.Get "charts/sub/deny.conf" }}`, subchart("sub", "")},
		"a subchart's by any name": {`{{ range .Subcharts }}{{ range $p, $b := .Files }}{{ $p }} {{ toString $b }}{{ end }}{{ end }}`, subchart("sub", "")},
		"a library reads for us":   {`{{ include "lib.read" . }}`, subchart("lib", ", type: library") + "-- charts/web/charts/lib/templates/_h.tpl --\n" + `{{ define "lib.read" }}` + read + "{{ end }}\n"},
		"an alias": {`{{ .Subcharts.other.Files.Get "deny.conf" }}`,
			subchart("sub", "") + "-- charts/web/Chart.yaml --\n{apiVersion: v2, name: web, version: 1.0.0, dependencies: [{name: sub, alias: other, version: 1.0.0}]}\n"},
		"a subchart's provenance": {`{{ .Files.Get "charts/sub-1.0.0.tgz.prov" }}`, "-- charts/web/charts/sub-1.0.0.tgz.prov --\nsigned\n"},
		"ignored files": {`{{ .Files.Get "deny.conf" }}{{ (.Files.Glob "conf/**").AsConfig }}{{ .Files.Get ".helmignore" }}{{ .Subcharts.sub.Files.Get "kept.txt" }}`,
			"-- charts/web/.helmignore --\n*.conf\ndeep/\n" + subchart("sub", "") + "-- charts/web/charts/sub/.helmignore --\n*.txt\n-- charts/web/charts/sub/kept.txt --\nkept\n"},
		"links": {`{{ .Files.Get "link.txt" }}{{ (.Files.Glob "linked/*").AsConfig }}`,
			"-- charts/web/link.txt --\n-> deny.conf\n-- charts/web/linked --\n-> ../../shared\n-- shared/x.txt --\nshared\n"},
		"a byte order mark": {`{{ .Files.Get "bom.txt" }}`, "-- charts/web/bom.txt --\n\uFEFFtext\r\n"},
	}
}

func TestFilesReadAsUnderHelm(t *testing.T) {
	helm := devtool.Helm.Require(t)
	for name, form := range fileForms() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			files := chart(`{{ include "form" . | quote }}{{ define "form" }}`+form.template+`{{ end }}`) + readableFiles + form.files
			dir := writeRepo(t, files)
			want := textUnderHelm(t, helm, dir)
			// The second app is not sent values-west.yaml, which makes other guards stand in for Helm's .Files.
			for _, app := range []string{`[{path: charts/web}]`, `[{path: charts/web, helm: {valueFiles: [values-east.yaml]}}]`} {
				if difference := cmp.Diff(want, textOf(mustRender(t, requestFrom(t, dir, app)))); difference != "" {
					t.Errorf("%s (-helm +ours):\n%s", app, difference)
				}
			}
		})
	}
}

func requestFrom(t *testing.T, dir, sources string) render.Request {
	t.Helper()
	tree, err := filetree.Dir(dir)
	if err != nil {
		t.Fatal(err)
	}
	spec := &appspec.Spec{}
	spec.App.Metadata.Name = "web"
	spec.App.Spec = v1alpha1.AppSpec{Destination: v1alpha1.Destination{Namespace: "shop"}, Sources: bundletest.Sources(t, sources)}
	packed, err := bundle.NewPacker().Begin(bundletest.Control(tree)).Pack(t.Context(), spec.App.Spec.Sources)
	if err != nil {
		t.Fatal(err)
	}
	spec.Sources = packed.Sources
	return render.Request{Spec: spec, Bundles: packed.Bundles}
}

// writeRepo makes a symbolic link of each file that reads "-> target".
func writeRepo(t *testing.T, files string) (dir string) {
	t.Helper()
	dir = t.TempDir()
	for name, text := range bundletest.Files(files) {
		file := filepath.Join(dir, name)
		err := os.MkdirAll(filepath.Dir(file), 0o700)
		if target, isLink := strings.CutPrefix(text, "-> "); err == nil && isLink {
			err = os.Symlink(strings.TrimSpace(target), file)
		} else if err == nil {
			err = os.WriteFile(file, []byte(text), 0o600)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func textUnderHelm(t *testing.T, helm, dir string) any {
	t.Helper()
	var complaint strings.Builder
	command := exec.CommandContext(t.Context(), helm, "template", "web", filepath.Join(dir, "charts/web"), "--namespace", "shop")
	command.Stderr = &complaint
	output, err := command.Output()
	if err != nil {
		t.Fatalf("helm: %v: %s", err, &complaint)
	}
	objects, err := manifest.Parse("helm.yaml", output)
	if err != nil {
		t.Fatal(err)
	}
	data, _ := objects[0].Object.Object["data"].(map[string]any)
	if data["text"] == `""` {
		t.Fatal("the form reads nothing under Helm, and so proves nothing")
	}
	return data["text"]
}
