package document

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func inUTF16(order binary.AppendByteOrder, text string) string {
	var encoded []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		encoded = order.AppendUint16(encoded, unit)
	}
	return string(encoded)
}

func TestAFileReadsTheSameHoweverItWasSaved(t *testing.T) {
	for file, clean := range map[string]string{
		"a.yaml": "base: &base {city: Zürich, n: 1}\n\t# about east\neast:\n  <<: *base\n  n:\t2\n",
		"a.json": "{\n\t\"base\": {\"city\": \"Z\\u00fcrich\", \"n\": 1,}, // shared\n\t\"east\": {\"city\": \"Zürich\", /* own */\n\n\"n\": 2},\n}",
	} {
		for name, saved := range map[string]string{
			"clean": clean, "BOM": "\uFEFF" + clean, "CRLF": strings.ReplaceAll(clean, "\n", "\r\n"), "CR": strings.ReplaceAll(clean, "\n", "\r"),
			"UTF-16LE": inUTF16(binary.LittleEndian, "\uFEFF"+clean), "UTF-16BE": inUTF16(binary.BigEndian, clean),
			"UTF-16BE with a BOM": inUTF16(binary.BigEndian, "\uFEFF"+clean), "UTF-16LE with none": inUTF16(binary.LittleEndian, clean),
		} {
			documents, err := Parse(file, []byte(saved))
			if err != nil {
				t.Fatalf("%s as %s: %v", file, name, err)
			}
			const want = `{"base":{"city":"Zürich","n":1},"east":{"city":"Zürich","n":2}}`
			if got, line := values.JSON(documents[0].Value), documents[0].LineOf("east", "n"); got != want || line != 5 {
				t.Errorf("%s as %s: %s, with east.n on line %d", file, name, got, line)
			}
		}
	}
}

func TestAFileIndentedWhollyWithTabsReadsLikeOneWithSpaces(t *testing.T) {
	const want = `{"a":[{"b":1,"c":{"d":"# text\n"}}]}`
	for _, text := range []string{
		"a:\n\t- b: 1\n\t\tc:\n\t\t\td: |\n\t\t\t\t# text\n",
		"a:\n\t- b: 1\n\t  c:\n\t\t\td: |\n\t\t\t\t# text\n",
		"a:\n\t-   b: 1\n\t\tc:\n\t\t\td: \"# text\\n\"\n",
	} {
		documents, err := Parse("a.yaml", []byte(text))
		if err != nil {
			t.Fatalf("%q: %v", text, err)
		}
		if got, line := values.JSON(documents[0].Value), documents[0].LineOf("a", "0", "c", "d"); got != want || line != 4 {
			t.Errorf("%q: %s, with d on line %d", text, got, line)
		}
	}
}

func TestABadFileIsRefusedWithItsLineAndCause(t *testing.T) {
	var bomb strings.Builder
	bomb.WriteString("a0: &a0 [x, x]\n")
	for i := 1; i < 60; i++ {
		fmt.Fprintf(&bomb, "a%d: &a%d [*a%d, *a%d]\n", i, i, i-1, i-1)
	}
	for _, test := range []struct{ file, text, want string }{
		{"a.yaml", "a:\n  b: 1\n  c: 2\n d: 3\ne: 4\n", "a.yaml:4: invalid YAML"},
		{"a.yaml", "a:\n\tb: 1\nc:\n  d: 2\n", "a.yaml:2: invalid YAML: this line is indented with a tab"},
		{"a.yaml", "a:\n\t- b:\n\t\tsiblingOrChild: 1\n", "a.yaml:2: invalid YAML: this line is indented with a tab"},
		{"a.yaml", "a: |\n\tif x\n\t\ty\n", "a.yaml:2: invalid YAML: this line is indented with a tab"},
		{"a.yaml", "a:\u00a01\nb: 2\n", "no-break space"},
		{"a.yaml", "a:\n\u00a0\u00a0b: 2\n", "a.yaml:2: the line is indented with a no-break space"},
		{"a.yaml", "```yaml\na: 1\n```\n", "a.yaml:1: invalid YAML: this line is a Markdown code fence"},
		{"a.yaml", "a: 1\nb: *none\nc: 1\n", "a.yaml:2: invalid YAML: unknown anchor; a value that starts with * needs quotes"},
		{"a.yaml", "a: 1\nb: {{name}}\n", "a.yaml:2: a key must be a scalar; a value that starts with {{ needs quotes"},
		{"a.yaml", "a: 1\nb: caf\xe9\n", "a.yaml:2: the text is not UTF-8"},
		{"a.yaml", inUTF16(binary.LittleEndian, "\uFEFFa: 1") + "2", "ends in half a character"},
		{"a.yaml", "a: &a [*a]", "a.yaml:1: alias *a is inside its own anchor"},
		{"a.yaml", "a: !secret x", "a.yaml:1: the tag !secret"},
		{"a.yaml", bomb.String(), "alias expansion is over the limit"},
		{"a.yaml", strings.Repeat("[", 100_000), "a.yaml:1: nesting is over the limit"},
		{"a.json", strings.Repeat("[", 100_000), "a.json:1: nesting is over the limit"},
		{"a.json", "{\"a\": 1,\n\"a\": 2}", `a.json:2: duplicate key "a", first written on line 1`},
		{"a.json", "{\"a\": 1\n\"b\": 2}", "a.json:2: invalid JSON: expected ',' or '}'"},
		{"a.json", "<html>", "a.json:1: invalid JSON: expected a value"},
	} {
		if _, err := Parse(test.file, []byte(test.text)); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("got %v, want %s", err, test.want)
		}
	}
}

func FuzzJSONAgreesWithTheStandardLibrary(f *testing.F) {
	f.Add(`{"a": [1, "\ud83d\ude00\/", null, {"b": 1.10}]}`)
	f.Add(`{"a": ["k": "v",], /* c */}`)
	f.Fuzz(func(t *testing.T, text string) {
		documents, err := Parse("a.json", []byte(text))
		var want any
		if !utf8.ValidString(text) || json.Unmarshal([]byte(text), &want) != nil {
			return
		}
		if err != nil {
			if !strings.Contains(err.Error(), "duplicate key") && !strings.Contains(err.Error(), "nesting") {
				t.Fatalf("valid JSON was refused: %v", err)
			}
		} else if quoted, isString := want.(string); len(documents) != 1 || isString && documents[0].Value != quoted {
			t.Fatalf("got %v, want %v", documents, want)
		}
	})
}

func FuzzYAMLFailsOnlyWithAProblem(f *testing.F) {
	f.Add("a: &a {b: [1, ~]}\nc: {<<: *a}\n---\n- x")
	f.Add("\xff\xfea\x00")
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := Parse("a.yaml", []byte(text)); err != nil {
			if problem, placed := errors.AsType[v1alpha1.Problem](err); !placed || problem.File != "a.yaml" {
				t.Fatalf("the error has no place: %v", err)
			}
		}
	})
}

func TestConflictMarkersAreRefusedEvenWhereTheyWouldParse(t *testing.T) {
	const conflict = "<<<<<<< HEAD\n  b,\n=======\n  c,\n>>>>>>> topic\n"
	for text, want := range map[string]string{
		"a: [\n" + conflict + "  d]\n":      "a.yaml:2: the file has an unresolved merge conflict",
		"a: \"x\n" + conflict + "  y\"":     "a.yaml:2: the file has an unresolved merge conflict",
		"a: [b,\r\n\r\n>>>>>>> topic\r\n]":  "a.yaml:3: the file has an unresolved merge conflict",
		"a: |\n  <<<<<<< HEAD\n  =======\n": "<nil>",
	} {
		if _, err := Parse("a.yaml", []byte(text)); fmt.Sprint(err) != want {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestBlankIsWhatAFailedScriptLeaves(t *testing.T) {
	for text, want := range map[string]bool{
		"": true, " \t\r\n": true, "\uFEFF": true, "---\n": true, "---\n...\n---\n": true, "\x00\x00\x00": true, "null\n": true,
		inUTF16(binary.LittleEndian, "\uFEFF\r\n"): true, inUTF16(binary.BigEndian, "\uFEFF--- null\n"): true,
		"# meant\n": false, "{}": false, "[]": false, "a: 1": false, "nul": false, "null: null": false, inUTF16(binary.LittleEndian, "\uFEFFa"): false,
	} {
		if IsBlank([]byte(text)) != want {
			t.Errorf("%q: blank should be %v", text, want)
		}
	}
}

func TestOnlyTheStartOfEarlierContentIsCutOff(t *testing.T) {
	const before = "east:\n  env: prod\nwest: {}\nnorth:\n  env: prod\n"
	for now, want := range map[string]bool{
		"east:\n  env: pr": true, "east:\n  env:": true, "east:\n ": true,
		"east:\n  env: prod\n": false, "east:\n  env: prod": false, "east:\n  env: prod\nwest: {}": false, "east:\n  env: test": false,
		before: false, strings.TrimSpace(before): false, "": false,
	} {
		if IsCutOff([]byte(before), []byte(now)) != want {
			t.Errorf("%q: cut off should be %v", now, want)
		}
	}
}
