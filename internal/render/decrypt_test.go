package render_test

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/hubward/hubward/internal/render"
	"github.com/hubward/hubward/internal/testkit/bundletest"
	"github.com/hubward/hubward/internal/testkit/sopstest"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const (
	marker      = "s3cr3t-marker"
	dbSecret    = "apiVersion: v1\nkind: Secret\nmetadata: {name: db}\nstringData: {password: " + marker + "}\n"
	sealedChart = "-- a/Chart.yaml --\n{apiVersion: v2, name: a, version: 1.0.0}\n-- a/secret.yaml --\npassword: " + marker + "\nport: 5432\n"
	usesValues  = "-- a/templates/t.yaml --\n{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {all: {{ toJson .Values | quote }}}}\n"
	withValues  = "[{path: a, helm: {valueFiles: [secret.yaml]}}]"
)

// encrypting encrypts each file with "secret" in its name: as a whole if that has "whole", and else what a Secret or a chart hides.
func encrypting(t *testing.T, key sopstest.Key, archive string) (encrypted string) {
	t.Helper()
	for name, text := range bundletest.Files(archive) {
		if strings.Contains(name, "secret") {
			var flags []string
			if strings.Contains(text, "kind:") && !strings.Contains(name, "whole") {
				flags = []string{"--encrypted-regex=^(data|stringData)$"}
			}
			text = strings.TrimSuffix(key.Encrypt(t, name, text, flags...), "\n") + "\n"
		}
		encrypted += "-- " + name + " --\n" + text
	}
	return encrypted
}

func TestEncryptedFilesRenderAsPlainOnesDo(t *testing.T) {
	t.Parallel()
	key := sopstest.NewKey(t)
	const base = "-- a/db.yaml --\napiVersion: v1\nkind: Secret\nmetadata: {name: db}\n"
	for name, c := range map[string]struct{ files, sources string }{
		"manifests": {"-- a/secret.yaml --\n" + dbSecret + "---\n" + strings.ReplaceAll(dbSecret, "db", "two") + "-- a/whole-secret.json --\n" +
			`{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "three", "namespace": "shop"}, "data": {"a": "YQ=="}}`, "[{path: a}]"},
		"a base's resource":  {"-- a/kustomization.yaml --\n{resources: [../b], namePrefix: x-}\n-- b/kustomization.yaml --\nresources: [secret.yaml]\n-- b/secret.yaml --\n" + dbSecret, "[{path: a}]"},
		"a patch":            {base + "-- a/kustomization.yaml --\n{resources: [db.yaml], patches: [{path: secret.yaml}]}\n-- a/secret.yaml --\n" + dbSecret, "[{path: a}]"},
		"the source's patch": {base + "-- secret.yaml --\n" + dbSecret, "[{path: a, kustomize: {patches: [{path: ../secret.yaml}]}}]"},
		"generators": {"-- a/kustomization.yaml --\nsecretGenerator: [{name: s, envs: [secret.env], files: [secret.ini, secret.json, secret.yaml, tls.key=secret.pem]}]\n" +
			"-- a/secret.env --\n# note\nA=" + marker + "\n-- a/secret.ini --\n[s]\na = b\n-- a/secret.json --\n{\n\t\"data\": \"b\"\n}\n-- a/secret.yaml --\n# note\na: b\n-- a/secret.pem --\n\xff\x00key\n", "[{path: a}]"},
		"values": {sealedChart + usesValues + "-- a/later.yaml --\nport: 1\n-- a/secret.pem --\nkey\n",
			`[{path: a, helm: {valueFiles: ["secrets://secret.yaml", later.yaml], fileParameters: [{name: tls.key, path: secret.pem}]}}]`},
		"helmCharts": {sealedChart + usesValues + "-- k/secret.json --\n{\"more\": true}\n-- k/kustomization.yaml --\nhelmGlobals: {chartHome: ..}\n" +
			"helmCharts: [{name: a, valuesFile: ../a/secret.yaml, valuesInline: {port: 2}, additionalValuesFiles: [secret.json]}]\n", "[{path: k}]"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			want, app := mustRender(t, request(t, c.files, c.sources)), request(t, encrypting(t, key, c.files), c.sources)
			files := app.Spec.EncryptedFiles()
			if app.Spec.Level() != 2 || len(files) != strings.Count(c.files, "secret.json --")+strings.Count(c.files, "secret.yaml --")+
				strings.Count(c.files, ".env --")+strings.Count(c.files, ".ini --")+strings.Count(c.files, ".pem --") || !files[0].OpensWith([]string{key.Recipient}) {
				t.Errorf("the spec has level %d and %v", app.Spec.Level(), files)
			}
			if _, err := isolated.App(t.Context(), app); err == nil || !strings.Contains(err.Error(), "secret.") || !strings.Contains(err.Error(), key.Recipient) {
				t.Errorf("with no key: %v", err)
			}
			app.Keys = key.Keys
			if got := mustRender(t, app); !cmp.Equal(got.Objects, want.Objects) || !slices.Contains(got.Secrets, marker) || slices.Contains(got.Secrets, "three") {
				t.Errorf("secrets %q\n%s", got.Secrets, cmp.Diff(want.Objects, got.Objects))
			}
			app.Placeholders = true
			got := mustRender(t, app)
			text, _ := json.Marshal(got)
			if len(got.Objects) != len(want.Objects) || len(got.Sealed) != len(files) || showsMarker(string(text)) || strings.Contains(string(text), "ENC[") {
				t.Errorf("with placeholders: %s", text)
			}
		})
	}
}

func showsMarker(text string) bool {
	return strings.Contains(strings.ToLower(text), marker[:6]) || strings.Contains(text, base64.StdEncoding.EncodeToString([]byte(marker[:6]))) || strings.Contains(text, "5432")
}

func TestKSOPSGeneratesWithoutItsProgram(t *testing.T) {
	t.Parallel()
	key := sopstest.NewKey(t)
	annotated := func(name, annotation string) string {
		return strings.Replace(dbSecret, "name: db", "name: "+name+", annotations: {kustomize.config.k8s.io/"+annotation+"}", 1)
	}
	app := request(t, encrypting(t, key, `-- b/kustomization.yaml --
secretGenerator: [{name: old, literals: [user=shop], options: {disableNameSuffixHash: true}}]
-- a/kustomization.yaml --
{resources: [../b], generators: [sub/ksops.yaml], namePrefix: x-}
-- a/sub/ksops.yaml --
apiVersion: viaduct.ai/v1
kind: ksops
metadata: {name: g, annotations: {config.kubernetes.io/function: "exec: {path: ksops}"}}
files: [./secret.yaml]
secretFrom: [{metadata: {name: made}, type: Opaque, envs: [secret.env], files: [key=secret.txt], binaryFiles: [secret.txt]}]
-- a/secret.env --
A="quoted"
-- a/secret.txt --
text
-- a/secret.yaml --
`+dbSecret+"---\n"+annotated("hashed", `needs-hash: "true"`)+"---\n"+annotated("old", "behavior: merge")), "[{path: a}]")
	app.Keys = key.Keys
	var got []string
	for _, made := range mustRender(t, app).Objects {
		name := made.GetName()
		if strings.HasPrefix(name, "x-hashed-") {
			name = "x-hashed-HASH"
		}
		got = append(got, fmt.Sprint(name, made.GetAnnotations(), made.Object["data"], made.Object["stringData"]))
	}
	want := []string{
		"x-dbmap[] <nil> map[password:" + marker + "]", "x-hashed-HASHmap[] <nil> map[password:" + marker + "]",
		"x-mademap[] map[secret.txt:dGV4dAo=] map[A:quoted key:text\n]", "x-oldmap[] map[password:czNjcjN0LW1hcmtlcg== user:c2hvcA==] <nil>",
	}
	if slices.Sort(got); !cmp.Equal(got, want) {
		t.Error(cmp.Diff(want, got))
	}
}

func TestNoErrorOrWarningQuotesPlainText(t *testing.T) {
	t.Parallel()
	key := sopstest.NewKey(t)
	chart := encrypting(t, key, sealedChart)
	template := func(text string) string { return chart + "-- a/templates/t.yaml --\n\n" + text + "\n" }
	annotated := func(annotations string) string {
		return template("{apiVersion: v1, kind: Pod, metadata: {name: p, annotations: {" + annotations + "}}}")
	}
	second := encrypting(t, key, "-- a/secret.yaml --\n"+dbSecret+"---\napiVersion: v1\nkind: Secret\nstringData: {a: "+marker+"}\n")
	secondLine := strings.Count(second[:strings.LastIndex(second, "apiVersion")], "\n")
	for _, c := range []struct{ files, sources, want string }{
		{template(`{{ fail (upper .Values.password) }}`), withValues, "a/templates/t.yaml:2: the app does not render"},
		{template(`{{ required (b64enc .Values.password) .Values.absent }}`), withValues, "a/templates/t.yaml:2:"},
		{template(`{{ tpl (printf "{{ %s }}" .Values.password) . }}`), withValues, "a/templates/t.yaml:2:"},
		{template(`{{ index .Values.password .Values.port }}`), withValues, "a/templates/t.yaml:2:"},
		{template(`{apiVersion: v1, kind: {{ upper .Values.password }}}`), withValues, "a/templates/t.yaml:2:"},
		{template(`a: *{{ .Values.password }}`), withValues, "a/templates/t.yaml"},
		{annotated(`helm.sh/hook: {{ trunc 8 .Values.password }}`), withValues, "a/templates/t.yaml"},
		{annotated(`helm.sh/hook: pre-install, helm.sh/hook-weight: {{ upper .Values.password }}`), withValues, "hook weight ***"},
		{template(`{apiVersion: v1, kind: Pod, metadata: {name: {{ .Values.password }}, namespace: other}}`), withValues, `namespace "other" is not permitted`},
		{chart + "-- a/values.schema.json --\n" + `{"properties": {"port": {"maximum": 10}}}`, withValues, ".port: fails the schema's rule maximum"},
		{template(`{{ .Files.Get (print "sec" "ret.yaml") }}`), withValues, "a/templates/t.yaml:2:"},
		{second, "[{path: a}]", fmt.Sprintf("a/secret.yaml:%d:", secondLine)},
		{encrypting(t, key, "-- a/secret.yaml --\n"+dbSecret) + "-- a/kustomization.yaml --\nresources: [secret.yaml]\nreplacements: [{source: {kind: Secret, fieldPath: stringData.password, " +
			"options: {delimiter: '-', index: 9}}, targets: [{select: {kind: Secret}}]}]\n", "[{path: a}]", "a/kustomization.yaml"},
		{strings.Replace(second, "name: db", "name: other", 1), "[{path: a}]", "a/secret.yaml: the MAC of this file does not match"},
	} {
		app := request(t, c.files, c.sources)
		app.Keys, app.Spec.Permit = key.Keys, &v1alpha1.Permit{Namespaces: []string{"shop"}}
		result, err := isolated.App(t.Context(), app)
		said := fmt.Sprint(err)
		if err == nil {
			said = fmt.Sprint(result.Warnings)
		}
		if problem, _ := errors.AsType[v1alpha1.Problem](err); !strings.Contains(said, c.want) || showsMarker(said+problem.Error()) {
			t.Errorf("got %s, want %q", said, c.want)
		}
	}
}

func TestPlaceholdersFailNothingFalsely(t *testing.T) {
	t.Parallel()
	key := sopstest.NewKey(t)
	try := func(files, sources string) (*render.Result, error) {
		app := request(t, files, sources)
		app.Placeholders, app.Spec.ReadsDocuments = true, true
		return isolated.App(t.Context(), app)
	}
	chart := encrypting(t, key, sealedChart) + usesValues + "-- a/values.yaml --\nreplicas: 3\n-- a/values.schema.json --\n"
	for schema, want := range map[string]string{
		`{"password": {"type": "string", "pattern": "^s3"}, "port": {"type": "integer", "minimum": 1024}}`: "<nil>",
		`{"password": {"anyOf": [{"type": "object"}, {"enum": ["a"]}]}}`:                                   "<nil>",
		`{"password": {"maxLength": 13}, "replicas": {"maximum": 2}}`:                                      "schema: .replicas: maximum",
		`{"port": {"type": "string"}}`:                                                                     ".port: got number",
	} {
		if _, err := try(chart+`{"properties": `+schema+"}", withValues); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s gives %v, want %s", schema, err, want)
		}
	}
	whole := encrypting(t, key, "-- a/whole-secret.yaml --\n"+dbSecret+"data:\n  key: |\n    c2V2ZW50ZWVuIGxldHRlcnM=\n")
	result, err := try(whole, "[{path: a}]")
	if err != nil {
		t.Fatal(err)
	}
	data, _ := result.Objects[0].Object["data"].(map[string]any)
	if _, err := base64.StdEncoding.DecodeString(fmt.Sprint(data["key"])); err != nil || result.Objects[0].GetKind() != "Secret" {
		t.Errorf("%v: %v", result.Objects[0], err)
	}
	_, err = try(whole+"-- a/kustomization.yaml --\n{resources: [whole-secret.yaml], patches: [{patch: '{apiVersion: v1, kind: Secret, metadata: {name: db}}'}]}\n", "[{path: a}]")
	if problem, _ := errors.AsType[v1alpha1.Problem](err); problem.Severity != v1alpha1.SeverityWarning {
		t.Errorf("a patch of an object whose name is encrypted gives %v", err)
	}
	_, err = try(whole+"-- a/child.yaml --\n"+object("argoproj.io/v1alpha1", "Application", "name: child"), "[{path: a}]")
	bundletest.WantError(t, err, "app of apps", "a/whole-secret.yaml")
}
