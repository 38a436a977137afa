package cli

import (
	"bytes"
	"errors"
	"slices"
	"testing"

	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"
)

func TestYAMLOutputKeepsStringsThatKubectlWouldMistake(t *testing.T) {
	written := []string{
		"plain", "a/b.c-d", "no", "No", "ON", "y", "null", "~", "", "1.10", "0755", "1e3", "2031-01-02", "a: b", "a #b", "-", "é", "two\nlines",
		"del\x7f", "next\u0085line", "â\u0080\u0099", "\ufeff\ufffe", "\x1b[0m", " indented\nfirst", "\nblank first", "\ttab\nfirst", "<<", "=",
	}
	var out bytes.Buffer
	if err := YAML.Print(&out, written); err != nil {
		t.Fatal(err)
	}
	var read []string
	if err := yaml.Unmarshal(out.Bytes(), &read); err != nil || !slices.Equal(read, written) {
		t.Errorf("read %q (%v) from:\n%s", read, err, &out)
	}
}

func TestAnyTextSurvivesYAMLOutput(t *testing.T) {
	text := rapid.StringOfN(rapid.RuneFrom([]rune("a1 \t\n\r:#-'\"\\|<=~\x00\x7f\u0085\u00a0\u2028\ufeff\uffff😀")), 0, 8, -1)
	rapid.Check(t, func(t *rapid.T) {
		written := map[string][]string{"key": rapid.SliceOfN(text, 1, 3).Draw(t, "texts")}
		var out bytes.Buffer
		var read map[string][]string
		if err := errors.Join(YAML.Print(&out, written), yaml.Unmarshal(out.Bytes(), &read)); err != nil || !slices.Equal(read["key"], written["key"]) {
			t.Fatalf("read %q (%v) from:\n%s", read, err, &out)
		}
	})
}
