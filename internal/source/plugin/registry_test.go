package plugin

import (
	"strings"
	"testing"
	"time"
)

const header = "apiVersion: hubward.io/v1alpha1\nkind: ExecPlugin\nmetadata: {name: assemble}\n"

func TestAPluginsFileIsReadAsPeopleSaveIt(t *testing.T) {
	content := "\ufeff# plugins\n---\n" + header + "spec: {command: [sleep, 1.10], timeout: 90}\n---\n" +
		"kind: List\nitems:\n- {kind: ConfigMap, metadata: {name: inventory, uid: x}, data: {requestTimeout: 5}}\n"
	registry, err := Parse("plugins.yaml", []byte(strings.ReplaceAll(content, "\n", "\r\n")))
	if err != nil {
		t.Fatal(err)
	}
	if command := registry.Commands["assemble"]; command.Args[1] != "1.10" || command.Timeout != 90*time.Second {
		t.Errorf("the command is %+v", command)
	}
	if got := registry.ConfigMaps["inventory"].Data["requestTimeout"]; got != "5" {
		t.Errorf("requestTimeout is %q", got)
	}
}

func TestAMistakeInAPluginsFileIsGivenWithItsLine(t *testing.T) {
	for content, want := range map[string][]string{
		header + "spec:\n  comand: [x]":                                          {"plugins.yaml:5", "command"},
		header + "spec: {}":                                                      {"plugins.yaml:4", "must name a program"},
		header + "spec:\n  command: [x]\n  timeout: 1h":                          {"plugins.yaml:6", "limit"},
		header + "spec: {command: [x]}\n---\n" + header + "spec: {command: [y]}": {"plugins.yaml:6", "already"},
		"kind: Deployment":                                                       {"plugins.yaml:1", "Deployment"},
		"kind: Secret":                                                           {"plugins.yaml:1", "metadata.name"},
		"kind: Secret\nmetadata: {name: s}\ndata:\n  token: MARKER!":             {"plugins.yaml:4", "base64"},
		"kind: Secret\nmetadata: {name: s}\nstringData: MARKER":                  {"plugins.yaml:3", "must be a map"},
	} {
		_, err := Parse("plugins.yaml", []byte(content))
		for _, phrase := range want {
			if err == nil || !strings.Contains(err.Error(), phrase) || strings.Contains(err.Error(), "MARKER") {
				t.Errorf("%q: got %v, want %q and no secret", content, err, phrase)
			}
		}
	}
}
