package provenance

import (
	"testing"

	"github.com/hubward/hubward/internal/evaluate/explain"
)

func TestWhatLooksSecretIsMaskedWhereverItEndsUp(t *testing.T) {
	cases := []struct {
		key   string
		value any
		want  string
	}{
		{"image.tag", "v1", `"v1"`},
		{"replicas", int64(3), `3`},
		{"db.password", "open-sesame", `"***"`},
		{"db.pass", int64(1234), `"***"`},
		{"secrets.enabled", true, `true`},
		{"args", []any{"--login", "root/open-sesame"}, `["--login","root/***"]`},
		{"url", "postgres://shop:other@db/shop", `"***"`},
		{"config", "user: shop\napi_key: 12345\n", `"***"`},
		{"pem", "-----BEGIN EC PRIVATE KEY-----\nabc", `"***"`},
		{"env", []any{map[string]any{"name": "API_TOKEN", "value": "t"}}, `[{"name":"API_TOKEN","value":"***"}]`},
		{"extra", []any{map[string]any{"kind": "Secret", "data": map[string]any{"a": "Yg=="}}}, `[{"data":{"a":"***"},"kind":"Secret"}]`},
	}
	explanation := new(explain.Explanation)
	for _, c := range cases {
		write := explain.Write{Value: c.value, File: "values.yaml", Line: 1}
		explanation.Values = append(explanation.Values, explain.Value{Key: c.key, Write: write, Overrode: []explain.Write{write}, Template: "{{ .x }}"})
	}
	shown, withheld := present(explanation, "").Values, present(explanation, "for a reason").Values
	for i, c := range cases {
		if got := shown[i]; got.Value != c.want || got.Overrode[0].Value != c.want {
			t.Errorf("%s is shown as %+v, want %s", c.key, got, c.want)
		}
		if got := withheld[i]; got.Value != `"***"` || got.Overrode[0].Value != `"***"` || got.Template != "" || got.File != "values.yaml" {
			t.Errorf("%s is withheld as %+v", c.key, got)
		}
	}
}
