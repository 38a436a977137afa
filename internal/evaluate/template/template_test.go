package template

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/testkit/valuestest"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func TestMain(m *testing.M) { valuestest.Main(m) }

func testRow() values.Map {
	return values.Map{
		"name": "Web_1", "my-key": "dash", "index": "i", "template": "t", "n": int64(3), "ratio": json.Number("10.5"), "off": false, "blank": "", "none": nil,
		"zones": []any{"x", int64(2)}, "values": values.Map{"b": int64(1), "a": "{{name}}"},
	}
}

func evaluate(text string, use Use, row values.Map) (any, error) {
	compiled, err := Native{}.Compile(text, use)
	if err != nil {
		return nil, err
	}
	return compiled.Evaluate(row)
}

func TestWhatATemplateGives(t *testing.T) {
	for text, want := range map[string]string{
		`{{my-key}}.{{ index }}.{{template}}.{{values.b}}.{{zones.0}}`: `"dash.i.t.1.x"`,
		`{{n}}`: `3`, `{{ .off }}`: `false`, `{{none}}`: `null`, `{{ add .n 1 }}`: `4`, `{{ divf .n 2 }}`: `1.5`, ` {{n}}`: `" 3"`,
		`{{values}}`: `{"a":"{{name}}","b":1}`, `<{{values.a}}>`: `"<{{name}}>"`, `{{ "{{name}}" }}`: `"{{name}}"`, `a {{- n -}} b`: `"a3b"`,
		`{{ .x | default "y" }}`: `"y"`, `{{ default "y" .x.y.z }}`: `"y"`, `{{ .name | default .x }}`: `"Web_1"`, `{{ .x | default .y | default list }}`: `[]`,
		`{{ coalesce .x .blank .n }}`: `3`, `{{ index . "x" | default 1 }}`: `1`, `{{ dig "values" "x" 7 . }}`: `7`,
		`{{ if index . "x" }}a{{else}}{{my-key}}{{end}}`:                                 `"dash"`,
		`{{ range $i, $z := .zones }}{{$i}}{{$z}}{{n}}{{ end }}`:                         `"0x3123"`,
		`{{ range .zones }}{{.}}{{break}}{{ end }}{{/* }} */}}`:                          `"x"`,
		`{{ define "t" }}{{.n}}{{ end }}{{ template "t" . }}`:                            `"3"`,
		`{{ .name | normalize }} {{ slugify 9 "Größe & Maß, neu" }}`:                     `"web-1 grosse"`,
		`{{ .name | trunc .n }}{{ .n | upper }}`:                                         `"Web3"`,
		`{{ printf "%s-%02d-%.2f" .n .n .ratio }}`:                                       `"3-03-10.50"`,
		`{{ list (gt .ratio 9.5) (eq .n "3") (has 2 .zones) }}`:                          `[true,true,true]`,
		`{{ (split "_" .name)._1 }}/{{ (semver "1.2.3").Minor }}`:                        `"1/2"`,
		`{{ list (without .zones 2) (uniq (list .n 3)) (deepEqual .n 3) }}`:              `[["x"],[3],true]`,
		`{{ list (int .ratio) (add 1 .ratio) (kindIs "string" .ratio) (kindOf .none) }}`: `[10,11,false,"invalid"]`,
		`{{ keys .values }}`:                          `["a","b"]`,
		`{{ toYaml (pick . "ratio" "zones") }}`:       `"ratio: 10.5\nzones:\n- x\n- 2"`,
		`{{ fromYamlArray "[1.10, no]" }}`:            `["1.10","no"]`,
		`{{ regexReplaceAll "(.)_" .name "${1}$1" }}`: `"Webb1"`,
		`{{ $a := dict }}{{ merge (dict "a" $a "b" $a) (dict "a" (dict "x" $a) "b" $a) | keys }}`:                    `"[\"a\",\"b\"]"`,
		`{{ $d := dict "k" 1 }}{{ merge $d (dict "a" $d) (dict "a" $d) | dig "a" "a" "k" 0 }}`:                       `"1"`,
		`{{ define "down" }}{{ if . }}{{.}}{{ template "down" (sub . 1) }}{{ end }}{{ end }}{{ template "down" 3 }}`: `"321"`,
		`{{ set .values "a" 2 }}`: `{"a":2,"b":1}`,
	} {
		row := testRow()
		if got, err := evaluate(text, AnyValue, row); err != nil || values.JSON(got) != want {
			t.Errorf("%s gives %s, %v; want %s", text, values.JSON(got), err, want)
		}
		if !reflect.DeepEqual(row, testRow()) {
			t.Errorf("%s changed the row", text)
		}
	}
}

func TestWhatATemplateRefuses(t *testing.T) {
	for text, want := range map[string]string{
		`{{anme}}`: `missing key "anme"; did you mean "name"?`, `{{ .values.c | upper }}`: `missing key "values.c"`, `{{ if .x }}a{{ end }}`: `missing key "x"`,
		`{{ .x | default .y }}`: `missing key "y"`, `{{ index . "x" }}`: `missing key "x"`, `{{name.x}}`: "name is a string",
		`a{{none}}`: `"none" is null`, `waves/{{blank}}`: `"blank" is empty`, `{{ .blank | lower }}/a`: "empty segment",
		`{{name`: "unclosed action", `{{end}}`: "unexpected", `{{ wave | lower }}`: "the key .wave", `{{ fail "no" }}`: "no",
		`{{ indent 2000000000 "x" }}`:                                          "over the limit",
		`{{ repeat 2000000000 "x" }}`:                                          "over the limit",
		`{{ until 2000000000 }}`:                                               "over the limit",
		`{{ printf (repeat 99999 "%999999[1]d") 1 }}`:                          "over the limit",
		`{{ printf (repeat 99999 "%[1]s") (repeat 999999 "x") }}`:              "over the limit",
		`{{ printf (repeat 99999 "%[1]*[1]d") 999999 }}`:                       "over the limit",
		`{{ range 2000000000 }}{{ end }}`:                                      "over the limit",
		`{{ until 9999 | join (repeat 999999 "x") }}`:                          "over the limit",
		`{{ $s := "x" }}{{ range until 99 }}{{ $s = print $s $s }}{{ end }}`:   "over the limit",
		`{{ $d := dict }}{{ set $d "self" $d }}`:                               "over the limit",
		`{{ regexReplaceAll "" (repeat 99999 "x") (repeat 99999 "y") | len }}`: "over the limit",
	} {
		if _, err := evaluate(text, Path, testRow()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}

func TestAMissingKeyPointsToItsNamesakeOneLevelDown(t *testing.T) {
	_, err := evaluate("{{basename}}", Text, values.Map{"cluster": "a", "path": values.Map{"basename": "web"}})
	if err == nil || !strings.Contains(err.Error(), `did you mean "path.basename"?`) {
		t.Errorf("got %v", err)
	}
}

func TestFunctionsThatReachTheHostFailToCompile(t *testing.T) {
	for name := range strings.FieldsSeq("env expandenv getHostByName now date ago randAlpha randInt uuidv4 shuffle genCA bcrypt osBase") {
		if _, err := (Native{}).Compile(`{{ if false }}{{ `+name+` "x" }}{{ end }}`, Text); err == nil || !strings.Contains(err.Error(), "not allowed") {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestAStringFieldStaysAStringAndKeysAreTemplates(t *testing.T) {
	documents, err := document.Parse("a.yaml", []byte(`{name: "{{ add .n 1 }}", labels: {"{{name}}": "{{off}}", zones: "{{zones}}"}}`))
	if err != nil {
		t.Fatal(err)
	}
	tree, err := Compile(documents[0], reflect.TypeFor[v1alpha1.Metadata](), Native{})
	if err != nil {
		t.Fatal(err)
	}
	if got, err := tree.Render(testRow()); err != nil || values.JSON(got) != `{"labels":{"Web_1":"false","zones":"[\"x\",2]"},"name":"4"}` {
		t.Errorf("got %s, %v", values.JSON(got), err)
	}
	if _, err := tree.Render(values.With(testRow(), "name", "zones")); err == nil || !strings.Contains(err.Error(), `duplicate key "zones"`) {
		t.Errorf("got %v", err)
	}
}

func TestValuesSurviveEveryRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		value := valuestest.Map().Draw(t, "value")
		for _, text := range []string{"{{v}}", "{{ .v | toYaml | fromYaml }}", "{{ .v | toJson | fromJson }}", "{{ .v | toPrettyJson | fromYaml }}"} {
			if got, err := evaluate(text, AnyValue, values.Map{"v": value}); err != nil || values.HashOf(got) != values.HashOf(value) {
				t.Fatalf("%s gives %s, %v", text, values.JSON(got), err)
			}
		}
	})
}

func FuzzATemplateGivesAValueAndLeavesTheRowAlone(f *testing.F) {
	f.Add(`{{name}}-{{ .x | default "y" }}`)
	f.Add(`{{ range $k, $v := merge .values (dict "c" 1) }}{{ $k }}{{ end }}`)
	f.Fuzz(func(t *testing.T, text string) {
		row := testRow()
		got, err := evaluate(text, AnyValue, row)
		if _, unencodable := json.Marshal(got); err == nil && unencodable != nil || !reflect.DeepEqual(row, testRow()) {
			t.Fatalf("got %#v, and the row is %v", got, row)
		}
	})
}
