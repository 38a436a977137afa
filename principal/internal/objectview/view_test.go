package objectview

import (
	"encoding/json"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/hubward/hubward/internal/kube/mask"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func view(t *testing.T, live, wanted string) *v1alpha1.ObjectView {
	t.Helper()
	var sides [2]v1alpha1.Values
	for i, text := range []string{live, wanted} {
		encoded, err := yaml.YAMLToJSON([]byte(text))
		if err == nil {
			err = json.Unmarshal(encoded, &sides[i])
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	described, err := Of(sides[0], v1alpha1.AppObject{Wanted: sides[1], Comparison: new(v1alpha1.SecretComparison)}, new(mask.Secrets))
	if err != nil {
		t.Fatal(err)
	}
	return described
}

func TestOnlyWhatTheAppSetsIsCompared(t *testing.T) {
	for _, c := range []struct{ name, live, wanted, changes string }{
		{"defaults and status", "{a: 1, b: 2, status: {c: 3}}", "{a: 1}", ""},
		{"empty fields that were dropped", "{a: 1}", "{a: 1, b: {}, c: [], d: null, e: false}", ""},
		{"amounts in another spelling", "{requests: {cpu: 500m, memory: 1Gi}}", "{requests: {cpu: 0.5, memory: 1024Mi}}", ""},
		{"a large number", "{a: 9007199254740993}", "{a: 9007199254740992}", "-a: 9007199254740993 +a: 9007199254740992"},
		{"text that looks like an amount", "{version: '1.10'}", "{version: '1.1'}", `-version: "1.10" +version: "1.1"`},
		{"an item that was put first", "{l: [{name: b}, {name: a, x: 1}]}", "{l: [{name: a}]}", "-- name: b"},
		{"a missing object", "", "{a: 1}", "+a: 1"},
	} {
		var changes []string
		for line := range strings.Lines(view(t, c.live, c.wanted).Diff) {
			if line[0] == '-' || line[0] == '+' {
				changes = append(changes, strings.TrimSpace(line))
			}
		}
		if got := strings.Join(changes, " "); got != c.changes {
			t.Errorf("%s: the changes are %q, want %q", c.name, got, c.changes)
		}
	}
}

func TestASecretShowsItsKeysAndNoValue(t *testing.T) {
	described := view(t, `
apiVersion: v1
kind: Secret
metadata:
  annotations:
    kubectl.kubernetes.io/last-applied-configuration: an older MARKER
    copy: it is MARKER
    encoded: TUFSS0VS
    owner: payments
data: {password: TUFSS0VS}
`, "{apiVersion: v1, kind: Secret, stringData: {password: MARKER, user: MARKER}}")
	if all := described.Live + described.Wanted + described.Diff; strings.Contains(all, "MARKER") || strings.Contains(all, "TUFSS0VS") {
		t.Errorf("a value shows:\n%s", all)
	}
	if !strings.Contains(described.Live, "owner: payments") || !strings.Contains(described.Diff, "\n   password: '***'\n+  user: '***'") {
		t.Errorf("too much is masked:\n%s%s", described.Live, described.Diff)
	}
}

func TestAMaskedValueShowsAsChangedOnlyIfItIs(t *testing.T) {
	described := view(t,
		"{kind: ConfigMap, data: {password: MARKER-1, token: MARKER-2, url: 'db://shop:MARKER-3@old', added: 'secret=MARKER-4'}}",
		"{kind: ConfigMap, data: {password: MARKER-5, token: MARKER-2, url: 'db://shop:MARKER-3@new'}}")
	if all := described.Live + described.Wanted + described.Diff; strings.Contains(all, "MARKER") {
		t.Errorf("a value shows:\n%s", all)
	}
	const want = "-  password: '*** (before)'\n+  password: '*** (after)'\n   token: '***'\n-  url: db://shop:***@old\n+  url: db://shop:***@new\n"
	if !strings.Contains(described.Diff, want) || !strings.Contains(described.Live, "password: '***'\n") {
		t.Errorf("got\n%s%s", described.Live, described.Diff)
	}
}

func TestASecretsDiffHasTheKeysThatItsAgentFoundToDiffer(t *testing.T) {
	live := map[string]any{"apiVersion": "v1", "kind": "Secret", "data": map[string]any{"edited": "TUFSS0VS", "old": "TUFSS0VS", "same": "TUFSS0VS", "theirs": "TUFSS0VS"}}
	wanted := map[string]any{"apiVersion": "v1", "kind": "Secret", "stringData": map[string]any{"edited": "***", "new": "***", "same": "***"}}
	comparison := &v1alpha1.SecretComparison{Data: []string{"edited", "new"}, Dropped: []string{"old"}}
	described, err := Of(live, v1alpha1.AppObject{Wanted: wanted, Comparison: comparison}, new(mask.Secrets))
	const want = " data:\n-  edited: '*** (before)'\n-  old: '***'\n+  edited: '*** (after)'\n+  new: '***'\n   same: '***'\n kind"
	if err != nil || !strings.Contains(described.Diff, want) || described.Uncompared != "" {
		t.Errorf("got %+v (%v)", described, err)
	}
	if described, err = Of(live, v1alpha1.AppObject{Wanted: wanted}, new(mask.Secrets)); err != nil || !strings.Contains(described.Uncompared, "upgrade") {
		t.Errorf("without a comparison, got %+v (%v)", described, err)
	}
}
