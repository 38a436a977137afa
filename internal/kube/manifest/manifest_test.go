package manifest_test

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/hubward/hubward/internal/kube/manifest"
)

const twoObjects = `# a comment
apiVersion: v1
kind: ConfigMap
metadata: {name: a}
data:
  text: |
    one
    --- two
---
--- # nothing above
apiVersion: v1
kind: List
items:
  - {apiVersion: apps/v1, kind: Deployment, metadata: {name: b, namespace: shop}, spec: {big: 9007199254740993}}
...
`

func summary(t *testing.T, file, text string) string {
	t.Helper()
	objects, err := manifest.Parse(file, []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	var lines []string
	for _, located := range objects {
		lines = append(lines, fmt.Sprintf("%d %s %v %v", located.Line, manifest.KeyOf(located.Object), located.Object.Object["data"], located.Object.Object["spec"]))
	}
	return strings.Join(lines, "; ")
}

func TestAFileReadsAlikeHoweverItWasSaved(t *testing.T) {
	const want = "2 ConfigMap a map[text:one\n--- two\n] <nil>; 11 Deployment.apps shop/b <nil> map[big:9007199254740993]"
	crlf := strings.ReplaceAll(twoObjects, "\n", "\r\n")
	little, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	big, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(twoObjects)
	for name, text := range map[string]string{"clean": twoObjects, "BOM": "\uFEFF" + twoObjects, "CRLF": crlf, "UTF-16LE": little, "UTF-16BE": big} {
		if got := summary(t, "a.yaml", text); got != want {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestJSONMayBeAStreamOrAnArray(t *testing.T) {
	got := summary(t, "a.json", "{\n\t\"apiVersion\": \"v1\", \"kind\": \"Pod\", \"metadata\": {\"name\": \"a\\/b\"}}\n"+
		`[{"apiVersion": "x/v1", "kind": "AllowList", "metadata": {"name": "c"}, "items": []}]`)
	if want := "1 Pod a/b <nil> <nil>; 3 AllowList.x c <nil> <nil>"; got != want {
		t.Errorf("got %q", got)
	}
}

func TestErrorsHaveAPlaceAndNoValue(t *testing.T) {
	const secret = "---\napiVersion: v1\nkind: Secret\nmetadata: {name: s}\n"
	for text, want := range map[string]string{
		secret + "data:\n\ta: MARKER\n":                                    "a.yaml:6: invalid YAML",
		secret + "data: {a: *MARKER}\n":                                    "a.yaml:2: invalid YAML: unknown anchor",
		secret + "data: {a: {{MARKER}}}\n":                                 "invalid map key",
		secret + "data: {a: !!int MARKER}\n":                               "cannot decode",
		secret + secret[4:]:                                                "put a line of --- between objects",
		secret + "---\n\nMARKER\n":                                         "a.yaml:7: not a Kubernetes object",
		"apiVersion: v1\nmetadata: {name: s}\n":                            "a.yaml:1: the object has no kind",
		"kind: Secret\ndata: {a: MARKER}\n":                                "no valid apiVersion",
		"{apiVersion: v1, kind: Secret, metadata: {}}":                     "no metadata.name",
		"{apiVersion: v1, kind: Pod, metadata: {name: 7}}":                 "metadata.name of the Pod must be a string",
		"{apiVersion: v1, kind: X, metadata: {name: a, labels: {b: yes}}}": `"b" in metadata.labels`,
	} {
		if _, err := manifest.Parse("a.yaml", []byte(text)); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "MARKER") {
			t.Errorf("%q: error %v, want %q", text, err, want)
		}
	}
}

func TestOrdinaryAliasesPass(t *testing.T) {
	if err := manifest.CheckAliases("a.yaml", []byte("a: &a {b: '&x *y'}\nc: [*a, *a]\nd: |\n  ls * && true\n")); err != nil {
		t.Error(err)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(twoObjects, false)
	f.Add(`{"apiVersion": "v1", "kind": "List", "items": [[]]}`, true)
	f.Fuzz(func(t *testing.T, text string, isJSON bool) {
		objects, _ := manifest.Parse(map[bool]string{false: "a.yaml", true: "a.json"}[isJSON], []byte(text))
		for _, located := range objects {
			if located.Object.DeepCopy().GetKind() == "" || located.Line < 1 {
				t.Errorf("accepted %v at line %d", located.Object, located.Line)
			}
		}
	})
}

func TestAnExtensionCountsInAnyCase(t *testing.T) {
	const stream = `{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}} {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "b"}}`
	if got, want := summary(t, "a.JSON", stream), summary(t, "a.json", stream); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestALastBlockScalarEndsWithANewlineAsForKubectl(t *testing.T) {
	objects, err := manifest.Parse("a.yaml", []byte("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ntext: |\n  one"))
	if err != nil || objects[0].Object.Object["text"] != "one\n" {
		t.Errorf("got %v, %v", objects, err)
	}
}
