package render_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"

	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/render"
	"github.com/hubward/hubward/internal/render/appspec"
	"github.com/hubward/hubward/internal/testkit/bundletest"
	"github.com/hubward/hubward/internal/testkit/devtool"
)

var umbrellas = flag.Int("umbrellas", 20, "how many random umbrella charts to compare with Helm 3")

// helmData returns the data of each ConfigMap, by name, that a real helm makes of charts/web with a file of values.
func helmData(t *testing.T, helm devtool.Tool, files, given string, args ...string) map[string]map[string]string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range bundletest.Files(files + "-- given.yaml --\n" + given) {
		if err := os.MkdirAll(filepath.Join(dir, filepath.Dir(name)), 0o750); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	command := exec.CommandContext(t.Context(), helm.Require(t), append([]string{"template", "web", "charts/web", "-f", "given.yaml"}, args...)...)
	command.Dir = dir
	output, err := devtool.Output(command)
	if err != nil {
		t.Fatal(err)
	}
	var objects []*unstructured.Unstructured
	for decoder := utilyaml.NewYAMLToJSONDecoder(strings.NewReader(output)); ; {
		object := new(unstructured.Unstructured)
		if decoder.Decode(object) != nil {
			return dataOf(objects)
		}
		objects = append(objects, object)
	}
}

func dataOf(objects []*unstructured.Unstructured) map[string]map[string]string {
	data := map[string]map[string]string{}
	for _, object := range objects {
		data[object.GetName()], _, _ = unstructured.NestedStringMap(object.Object, "data")
	}
	return data
}

func withInline(t *testing.T, files, inline string, numbers appspec.Numbers) render.Request {
	t.Helper()
	app := request(t, files, "[{path: charts/web, helm: {}}]")
	if err := app.Spec.App.Spec.Sources[0].Helm.ValuesObject.UnmarshalJSON([]byte(inline)); err != nil {
		t.Fatal(err)
	}
	app.Spec.SetNumbers(numbers)
	return app
}

// eachNumber is a chart that puts each of its numbers, as $n, through some expressions.
func eachNumber(expressions ...string) string {
	return chart("{{ range $n := .Values.numbers }}\n    {{ "+strings.Join(expressions, " }}\n    {{ ")+" }}{{ end }}") + `-- charts/web/values.yaml --
{one: 1, million: 1000000}
-- charts/web/values.schema.json --
{"properties": {"numbers": {"items": {"type": "number"}}, "whole": {"items": {"type": "integer", "minimum": 1}}}}
`
}

func TestInlineNumbersAreThoseOfAValuesFile(t *testing.T) {
	t.Parallel()
	const inline = `{"numbers": [0, 3, -999999, 1000000, -1000000, 123456789012, 0.5, 1.0, 0.0, 0.00001, 1234567.5], "whole": [3, 1.0, 1000000]}`
	uses := []string{
		`kindOf $n`, `typeOf $n`, `kindIs "float64" $n`, `typeIs "float64" $n`, `typeIsLike "float64" $n`, `empty $n`, `not $n`,
		`gt $n 1.0`, `le $n $.Values.one`, `eq $n $.Values.million`, `has $n (list 1.0 1e6)`, `deepEqual (list $n) (list $.Values.million)`,
		`printf "%.0f %8.2f %e %g" $n $n $n $n`, `toYaml $n`, `toJson (deepCopy (list $n))`, `toToml (dict "n" $n) | trim`,
		`int $n`, `int64 $n`, `float64 $n`, `add 1 $n`, `add1 $n`, `sub $n 1`, `mul $n 2 $n`, `div $n 2`, `mod $n 7`, `max 1 $n`, `min $n 9`,
		`addf $n 1`, `subf $n 1`, `mulf 2 $n`, `divf $n 4`, `maxf 1 $n`, `minf 1 $n`, `ceil $n`, `floor $n`, `round $n 1`, `int nil`,
	}
	prints := append([]string{`$n`, `quote $n`, `toString $n`, `printf "%v %d %s" $n $n $n`, `toYamlPretty $n`, `join "," (list $n)`}, uses...)
	for numbers, files := range map[appspec.Numbers]string{appspec.NumbersAsWritten: eachNumber(uses...), appspec.NumbersAsFloats: eachNumber(prints...)} {
		wantText(t, withInline(t, files, inline, numbers), helmData(t, devtool.Helm, files, inline)["cm"]["text"])
	}
}

func TestInlineNumbersPrintAsWritten(t *testing.T) {
	files := chart(`{{ $n := .Values.n }}{{ $n }} {{ quote $n }} {{ toString $n }} {{ printf "%v" $n }} {{ join "," (list $n) }} {{ tpl "{{ .Values.n }}" . }}`)
	for number := range strings.FieldsSeq("3 1000000 -123456789012 9007199254740993 1.0 0.00001 1234567.5") {
		wantText(t, withInline(t, files, `{"n": `+number+`}`, appspec.NumbersAsWritten), fmt.Sprintf("%s %q %[1]s %[1]s %[1]s %[1]s", number, number))
	}
}

func TestALongIDKeepsItsDigitsAndIsStillANumber(t *testing.T) {
	files := chart(`{{ with .Values }}{{ printf "%.0f %d" .id .id }} {{ int64 .id }} {{ toJson .id }} {{ toYaml .id }} {{ toYamlPretty .million }} {{ kindOf .id }} ` +
		`{{ gt .id 1.0 }} {{ eq .id .next }} {{ lt .id .next }} {{ eq "a" "b" "a" }} {{ eq .absent nil }}{{ end }}`)
	const inline, id = `{"id": 9007199254740995, "next": 9007199254740996, "million": 1000000}`, "9007199254740995 "
	wantText(t, withInline(t, files, inline, appspec.NumbersAsWritten), strings.Repeat(id, 5)+"1000000 float64 true false true true true")

	_, err := isolated.App(t.Context(), withInline(t, chart(`{{ lt .Values.id "a" }}`), inline, appspec.NumbersAsWritten))
	bundletest.WantError(t, err, "charts/web/templates/cm.yaml:6: ", "error calling lt: incompatible types")
}

func TestParametersHaveTheTypesOfSet(t *testing.T) {
	t.Parallel()
	files := chart("{{ range .Values }}{{ typeOf . }}={{ . }} {{ end }}.")
	var parameters, args []string
	for i, value := range strings.Fields("0 3 -3 +3 -0 007 -007 1000000 9007199254740993 99999999999999999999 1.0 0.5 1e3 TRUE {1,1.5}") {
		parameters, args = append(parameters, fmt.Sprintf("{name: p%d, value: %q}", i, value)), append(args, fmt.Sprintf("--set=p%d=%s", i, value))
	}
	app := request(t, files, "[{path: charts/web, helm: {parameters: ["+strings.Join(parameters, ",")+"]}}]")
	wantText(t, app, helmData(t, devtool.Helm, files, "", args...)["cm"]["text"])
}

func TestDocumentsEndAsInHelm(t *testing.T) {
	t.Parallel()
	var templates strings.Builder
	for i, text := range []string{"|\n    a\n{{- /**/ -}}", "|+\n    a\n\n\n", ">\n    a  \n      \n", "|-\n    a\t\n", "|\r\n    a\r\n\r\n"} {
		document := "\n  apiVersion: v1\nkind: ConfigMap\nmetadata: {name: %s%d}\ndata:\n  text: " + text
		fmt.Fprintf(&templates, "-- charts/web/templates/%d.yaml --\n"+document+"{{ print \"\\n\" }}---"+document+"\n", i, "first", i, "last", i)
	}
	files := chart("x") + templates.String()
	want := helmData(t, devtool.Helm, files, "")
	if difference := cmp.Diff(want, dataOf(mustRender(t, request(t, files, "[{path: charts/web}]")).Objects)); difference != "" || len(want) != 11 {
		t.Errorf("of %d objects (-helm +ours):\n%s", len(want), difference)
	}
}

func TestTrimmingKeepsLinesAndIndentedDocuments(t *testing.T) {
	_, err := isolated.App(t.Context(), request(t, chart("x\n\n\n---\n\n---\n\n  kind: Pod"), "[{path: charts/web}]"))
	bundletest.WantError(t, err, "charts/web/templates/cm.yaml:13: ", "apiVersion")
	wantKeys(t, mustRender(t, request(t, chart("x\n---\n  apiVersion: v1\n  kind: Pod\n  metadata: {name: a}"), "[{path: charts/web}]")).Objects,
		"ConfigMap shop/cm", "Pod shop/a")
}

// randomValues sets some of a few keys, here and for the subcharts below, and often to null.
func randomValues(random *rand.Rand, owner string, below []string) values.Map {
	some := func(scalar any, keys ...string) values.Map {
		members := values.Map{}
		for _, key := range keys {
			if roll := random.IntN(4); roll == 0 {
				members[key] = nil
			} else if roll > 1 {
				members[key] = scalar
			}
		}
		return members
	}
	members := some(owner, "a", "b")
	for _, key := range []string{"probe", "global", "shared"} {
		if roll := random.IntN(6); roll == 0 && key == "probe" {
			members[key] = nil
		} else if roll > 2 {
			members[key] = values.With(some(owner, "x", "y"), "deep", some(owner, "z"))
		}
	}
	if len(below) == 0 && random.IntN(2) == 0 {
		members = values.Overlay(members, some(random.IntN(2) == 0, "enabled"))
	}
	if len(below) > 0 {
		for name := range strings.FieldsSeq(below[0]) {
			if random.IntN(3) > 0 {
				members[name] = randomValues(random, owner, below[1:])
			}
		}
	}
	return members
}

func randomUmbrella(random *rand.Rand) (files, given string) {
	below := []string{"mid twin", "leaf"}
	for i, chart := range [][2]string{
		{"web", "name: web, dependencies: [{name: mid, version: 1.0.0, import-values: [{child: shared, parent: shared}]}, {name: mid, alias: twin, version: 1.0.0}]"},
		{"web/charts/mid", "name: mid, dependencies: [{name: leaf, version: 1.0.0, condition: leaf.enabled}]"},
		{"web/charts/mid/charts/leaf", "name: leaf"},
	} {
		files += fmt.Sprintf("-- charts/%s/Chart.yaml --\n{apiVersion: v2, version: 1.0.0, %s}\n-- charts/%[1]s/values.yaml --\n%[3]s\n"+
			"-- charts/%[1]s/templates/cm.yaml --\n{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ sha1sum .Template.Name | quote }}}, data: {values: {{ toJson .Values | quote }}}}\n",
			chart[0], chart[1], values.JSON(randomValues(random, filepath.Base(chart[0]), below[i:])))
	}
	if random.IntN(2) == 0 {
		return files, "{}"
	}
	return files, values.JSON(randomValues(random, "app", below))
}

// setValues has each value that a chart sees and that is not null, by its path. The two Helms keep other nulls.
func setValues(t *testing.T, data map[string]map[string]string) map[string]any {
	t.Helper()
	set := map[string]any{}
	var add func(path string, value any)
	add = func(path string, value any) {
		if members, isMap := value.(values.Map); isMap {
			for key, member := range members {
				add(path+"."+key, member)
			}
		} else if value != nil {
			set[path] = value
		}
	}
	for name, its := range data {
		var seen any
		if err := json.Unmarshal([]byte(its["values"]), &seen); err != nil {
			t.Fatal(err)
		}
		set[name[:4]] = "rendered"
		add(name[:4], seen)
	}
	return set
}

func TestNullsRemoveDefaultsAsInHelm3(t *testing.T) {
	t.Parallel()
	for seed := range uint64(*umbrellas) {
		files, given := randomUmbrella(rand.New(rand.NewPCG(seed, 1)))
		got := setValues(t, dataOf(mustRender(t, withInline(t, files, given, appspec.NumbersAsWritten)).Objects))
		want := setValues(t, helmData(t, devtool.Helm3, files, given))
		// Helm 3 can also lose a global that the app has set. Helm 4 is right to keep it.
		maps.DeleteFunc(got, func(path string, value any) bool {
			return value == "app" && want[path] == nil && strings.Contains(path, ".global.")
		})
		// Where the app removes a global, Helm 3 can leave it to a subchart. Helm 4 is right to remove it there too.
		maps.DeleteFunc(want, func(path string, _ any) bool {
			key := path[strings.LastIndex(path, ".")+1:]
			return got[path] == nil && strings.Contains(path, ".global.") &&
				regexp.MustCompile(`"global":\{("deep":\{[^}]*\})?[^}]*"`+key+`":null`).MatchString(given)
		})
		if difference := cmp.Diff(want, got); difference != "" {
			t.Errorf("seed %d (-helm +ours):\n%s\n%s-- given --\n%s", seed, difference, files, given)
		}
	}
}

func TestAChartsNullLeavesWhatTheAppHasSet(t *testing.T) {
	files := chart("{{ toJson .Values.sub.global }}") + "-- charts/web/values.yaml --\nglobal: {own: null, default: null}\n" +
		"-- charts/web/charts/sub/Chart.yaml --\n{apiVersion: v2, name: sub, version: 1.0.0}\n-- charts/web/charts/sub/values.yaml --\nglobal: {own: sub, default: sub}\n"
	wantText(t, withInline(t, files, `{"sub": {"global": {"own": "app"}}}`, appspec.NumbersAsWritten), `{"own":"app"}`)
}
