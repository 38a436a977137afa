package render

import (
	"strings"
	"testing"
	"text/template"
)

func FuzzCountingLoopsChangesNoOutput(f *testing.F) {
	f.Add("a {{- range . -}} \n b {{ . }} {{- else }} c {{ end }}")
	f.Add("{{/* {{ range . }} */}}{{ `{{ range . }}` }}{{ \"\\\"}}{{range .}}\" }}{{ '\"' }}{{range .}} x{{end}}")
	f.Fuzz(func(t *testing.T, text string) {
		execute := func(text string) (string, error) {
			var output strings.Builder
			parsed, err := template.New("").Funcs(template.FuncMap{turnFunction: func() string { return "" }}).Parse(text)
			if err == nil {
				err = parsed.Execute(&output, []string{"x", "y"})
			}
			return output.String(), err
		}
		// A number may be ranged over for ever.
		text = strings.Map(func(r rune) rune {
			if r >= '0' && r <= '9' {
				return 'n'
			}
			return r
		}, text)
		want, wantErr := execute(text)
		if got, err := execute(string(countLoops([]byte(text)))); got != want || (err == nil) != (wantErr == nil) {
			t.Errorf("got %q and %v, want %q and %v", got, err, want, wantErr)
		}
	})
}
