package plugin

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const (
	token   = "MARKER-token"
	secrets = `
{kind: Secret, metadata: {name: inventory}, stringData: {token: "MARKER-token\n"}}
---
{kind: Secret, metadata: {name: hubward-plugins}, data: {shared: TUFSS0VSLXRva2Vu}}
---
{kind: Secret, metadata: {name: authority}, type: hubward.io/authority, stringData: {key: MARKER-key}}
---
{kind: Secret, metadata: {name: hubward-webhook}, stringData: {secret: MARKER-key}}
---
{kind: Secret, metadata: {name: repo, labels: {hubward.io/secret-type: repository}}, stringData: {password: MARKER-key}}
`
)

// ask calls a plugin that handler serves. settings are further members of its ConfigMap's data.
func ask(t *testing.T, settings string, handler http.HandlerFunc) (string, error) {
	t.Helper()
	server := httptest.NewServer(handler)
	defer server.Close()
	configMap := fmt.Sprintf("kind: ConfigMap\nmetadata: {name: inventory}\ndata: {baseUrl: %q, %s}\n---", server.URL+"/base/", settings)
	registry, err := Parse("plugins.yaml", []byte(configMap+secrets))
	if err != nil {
		t.Fatal(err)
	}
	rows, err := NewClient(registry.Objects("in the file")).Call(t.Context(), source.PluginCall{AppSet: "web", ConfigMap: "inventory", Parameters: v1alpha1.Values{"id": int64(9007199254740993)}})
	return string(rows), err
}

func answering(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) }
}

func requireFailure(t *testing.T, err error, phrase string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), phrase) || !strings.HasPrefix(err.Error(), "plugin inventory: ") {
		t.Errorf("got %v, want an error that names the plugin and has %q", err, phrase)
	} else if strings.Contains(err.Error(), "MARKER") || strings.Contains(err.Error(), "TUFSS0VS") {
		t.Errorf("a secret is in %q", err)
	}
}

func TestAPluginIsCalledByArgoCDsProtocol(t *testing.T) {
	for _, reference := range []string{"$inventory:token", "$shared"} {
		rows, err := ask(t, "token: '"+reference+"'", func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			got := strings.Join([]string{r.Method, r.URL.Path, r.Header.Get("Authorization"), string(body)}, " ")
			want := "POST /base/api/v1/getparams.execute Bearer " + token + ` {"applicationSetName":"web","input":{"parameters":{"id":9007199254740993}}}`
			if got != want {
				t.Errorf("the request is\n%s, want\n%s", got, want)
			}
			fmt.Fprint(w, `{"output": {"parameters": [{"version": 1.10}]}}`)
		})
		if rows != `[{"version": 1.10}]` {
			t.Errorf("got %s, %v", rows, err)
		}
	}
}

func TestOnlyAnExplicitListIsAnAnswer(t *testing.T) {
	for _, body := range []string{
		"<html>Sign in</html>", "", "{}", "null", "[]", `{"output":{}}`, `{"output":null}`, `{"output":{"parameters":null}}`,
		`{"output":{"parameters":{}}}`, `{"output":{"parameters":[{"a":1},`, `{"output":{"parameters":[]}} and more`, "{\"output\":{\"parameters\":[\"\xff\"]}}",
	} {
		_, err := ask(t, "", answering(body))
		requireFailure(t, err, "its answer")
	}
	if rows, err := ask(t, "", answering(`{"output":{"parameters":[]}}`)); rows != "[]" {
		t.Errorf("an empty list gave %q, %v", rows, err)
	}
}

func TestAFailingPluginGivesAnErrorWithoutItsToken(t *testing.T) {
	for phrase, handler := range map[string]http.HandlerFunc{
		"500": func(w http.ResponseWriter, r *http.Request) {
			echo := r.Header.Get("Authorization")
			http.Error(w, echo+base64.StdEncoding.EncodeToString([]byte(token)), http.StatusInternalServerError)
		},
		"timed out": func(_ http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			<-r.Context().Done()
		},
		"broke off": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", "100")
			fmt.Fprint(w, `{"output":{"parameters":[]}}`)
		},
		"limit": func(w http.ResponseWriter, _ *http.Request) {
			for range limit.PluginOutputBytes>>20 + 1 {
				fmt.Fprint(w, strings.Repeat(" ", 1<<20))
			}
		},
	} {
		timeout := "60"
		if phrase == "timed out" {
			timeout = "0.1"
		}
		_, err := ask(t, "token: $shared, requestTimeout: "+timeout, handler)
		requireFailure(t, err, phrase)
	}
}

func TestATokenGoesOnlyWhereTheOperatorSentIt(t *testing.T) {
	var reached atomic.Bool
	reach := func(http.ResponseWriter, *http.Request) { reached.Store(true) }
	other := httptest.NewServer(http.HandlerFunc(reach))
	defer other.Close()
	_, err := ask(t, "token: $shared", http.RedirectHandler(other.URL, http.StatusTemporaryRedirect).ServeHTTP)
	requireFailure(t, err, "redirects are not followed")

	for settings, phrase := range map[string]string{
		"token: '$authority:key'":          "refused",
		"token: '$repo:password'":          "refused",
		"token: '$hubward-webhook:secret'": "refused",
		"token: MARKER-literal":            "must refer to a Secret",
		"token: '$absent:token'":           "Secret absent",
		"token: $absent":                   "key absent of Secret hubward-plugins",
		"requestTimeout: soon":             "requestTimeout",
	} {
		_, err := ask(t, settings, reach)
		requireFailure(t, err, phrase)
	}
	if reached.Load() {
		t.Error("a request was made")
	}
}

func FuzzAnAnswerIsAListOrAnError(f *testing.F) {
	f.Add([]byte(`{"output":{"parameters":[{"a":1}]}}`))
	f.Fuzz(func(t *testing.T, body []byte) {
		var list []json.RawMessage
		if rows, err := rowsOf(body); err == nil && (json.Unmarshal(rows, &list) != nil || list == nil) {
			t.Errorf("%q passed for a list", rows)
		}
	})
}
