package sops_test

import (
	"os"
	"strings"
	"testing"

	"github.com/hubward/hubward/internal/data/sops"
)

// made returns a file that sops 3.13.1 encrypted, for a key that was thrown away.
func made(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestEveryFormatIsRecognised(t *testing.T) {
	for _, name := range []string{"values.yaml", "values.json", "secret.yaml", "whole.yaml", "app.env", "app.ini", "key.bin"} {
		text := made(t, name)
		for _, saved := range []string{text, "\uFEFF" + text, strings.ReplaceAll(text, "\n", "\r\n"), made(t, "operator.yaml") + "---\n" + text} {
			if !sops.Encrypted([]byte(saved)) {
				t.Errorf("%s is not recognised:\n%s", name, saved)
			}
		}
	}
	if !sops.Encrypted([]byte(`{a: b, sops: {version: 3.9.0, mac: "ENC[AES256_GCM,data:AA==]"}}`)) {
		t.Error("flow YAML is not recognised")
	}
}

func TestWhatOnlyCarriesOrMentionsSOPSDataIsNot(t *testing.T) {
	quoted := func(name string) string {
		return "kind: ConfigMap\ndata:\n  file: |\n    " + strings.ReplaceAll(made(t, name), "\n", "\n    ")
	}
	for _, text := range []string{
		made(t, "operator.yaml"), quoted("values.yaml"), quoted("values.json"), quoted("app.env"), quoted("app.ini"),
		`{"kind": "SopsSecret", "sops": {"mac": "ENC[AES256_GCM,data:AA==]"}}`,
		"creation_rules:\n- age: age1example\n",
		"sops:\n  enabled: true\nexample:\n  mac: ENC[AES256_GCM,data:AA==]\n",
	} {
		if sops.Encrypted([]byte(text)) {
			t.Errorf("this is taken for a SOPS file:\n%s", text)
		}
	}
}
