package cli

import (
	"bytes"
	"slices"
	"testing"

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
