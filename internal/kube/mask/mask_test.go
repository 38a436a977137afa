package mask_test

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"github.com/hubward/hubward/internal/kube/mask"
	"github.com/hubward/hubward/internal/testkit/valuestest"
)

func TestMain(m *testing.M) { valuestest.Main(m) }

func object(t *testing.T, text string) *unstructured.Unstructured {
	t.Helper()
	parsed := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte(text), &parsed.Object); err != nil {
		t.Fatal(err)
	}
	return parsed
}

func TestASecretIsMaskedInEverySpelling(t *testing.T) {
	for _, c := range []struct{ name, secret, text, want string }{
		{"plain", "sesame", "open sesame, sesame", "open ***, ***"},
		{"quoted", "a\"b\nc", `got "a\"b\nc"`, `got "***"`},
		{"trimmed", " sesame\n", "got sesame.", "got ***."},
		{"in a query", "a b&c", "?p=a+b%26c", "?p=***"},
		{"in base64", "sesam", "c2VzYW0= c2VzYW0", "*** ***"},
		{"out of base64", "c2VzYW1l", "open sesame", "open ***"},
		{"too short to tell from other text", "yes", "yes, eyes", "yes, eyes"},
		{"empty", "", "text", "text"},
		{"the password of any URL", "", "get https://me:a:b@host:443/x: refused", "get https://me:***@host:443/x: refused"},
		{"a URL with none", "", "ssh://git@host:22/a@b", "ssh://git@host:22/a@b"},
	} {
		if got := mask.Text(c.text, c.secret); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
	if got := mask.Text("<abcdefgh>", "abcde", "defgh"); got != "<***>" {
		t.Errorf("two that overlap give %q", got)
	}
}

func TestNoSecretOutlastsMasking(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		secrets := rapid.SliceOfN(rapid.StringMatching(`[ab]{4,6}`), 1, 4).Draw(t, "secrets")
		masked := mask.Text(rapid.StringMatching(`[ab ]{0,40}`).Draw(t, "text"), secrets...)
		for _, secret := range secrets {
			if strings.Contains(masked, secret) {
				t.Fatalf("%q is left in %q", secret, masked)
			}
		}
	})
}

func TestADocumentGivesItsSecretsAndNotItsNames(t *testing.T) {
	var secrets mask.Secrets
	secrets.AddDocument(object(t, `
db: {adminPassword: first, api_key: second, secretName: name-1}
secretGenerator: [{name: name-2, files: [name-3], literals: [KEY=third]}]
env: [{name: API_TOKEN, value: fourth}, {name: HOST, value: name-4, valueFrom: {secretKeyRef: {name: name-5}}}]
extra:
- {kind: Secret, data: {a: ZmlmdGg=}, stringData: {pin: 123456, file: "sixth\nseventh"}}
- {kind: ConfigMap, data: {a: name-6}}
`).Object)
	const names = "name-1 name-2 name-3 name-4 name-5 name-6"
	if got := secrets.Text("first second third fourth fifth 123456 seventh " + names); got != strings.Repeat("*** ", 7)+names {
		t.Errorf("got %q", got)
	}
}

func TestAMaskedErrorKeepsItsCause(t *testing.T) {
	var secrets mask.Secrets
	secrets.Add("sesame")
	if err := secrets.Error(fmt.Errorf("sesame: %w", io.EOF)); err.Error() != "***: EOF" || !errors.Is(err, io.EOF) {
		t.Errorf("got %v", err)
	}
	if err := secrets.Error(nil); err != nil {
		t.Errorf("no error became %v", err)
	}
}

func TestAURLLosesWhatMayBeSecret(t *testing.T) {
	for text, want := range map[string]string{
		"https://me:p/w@host/repo?token=t": "https://host/repo",
		"https://me:p?w@host/repo":         "https://***",
		"git@host:repo":                    "host:repo",
	} {
		if got := mask.URL(text); got != want {
			t.Errorf("%s gives %s, want %s", text, got, want)
		}
	}
}

func TestAPairShowsWhatChangedAndNoValue(t *testing.T) {
	secret := func(changing string) *unstructured.Unstructured {
		return object(t, `
kind: Secret
metadata: {annotations: {kubectl.kubernetes.io/last-applied-configuration: MARKER, copy: was MARKER, owner: payments}}
stringData: MARKER
data: {same: MARKER, other: `+changing+`}`)
	}
	original := secret("MARKER1")
	before, after := new(mask.Secrets).Pair(original, secret("MARKER2"))
	none, added := new(mask.Secrets).Pair(nil, original)
	if text := fmt.Sprint(before, after, added, mask.Object(original)); strings.Contains(text, "MARKER") || none != nil {
		t.Errorf("a value shows: %s", text)
	}
	if got := fmt.Sprint(before.Object["data"], after.Object["data"]); got != "map[other:*** (before) same:***] map[other:*** (after) same:***]" {
		t.Errorf("got %s", got)
	}
	if after.GetAnnotations()["owner"] != "payments" {
		t.Errorf("too much is masked: %v", after)
	}
	if original.Object["stringData"] != "MARKER" {
		t.Error("the original was changed")
	}
}

func TestAnotherKindLosesOnlyKubectlsCopy(t *testing.T) {
	masked := mask.Object(object(t, `{kind: ConfigMap, data: {a: text}, metadata: {annotations: {b: text, kubectl.kubernetes.io/last-applied-configuration: old}}}`))
	if got := fmt.Sprint(masked.Object["data"], masked.GetAnnotations()); got != "map[a:text] map[b:text kubectl.kubernetes.io/last-applied-configuration:***]" {
		t.Errorf("got %s", got)
	}
}
