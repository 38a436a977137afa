package evaluate_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/internal/render/bundle"
	"github.com/hubward/hubward/internal/testkit/bundletest"
)

func TestAChartThatComputesANameIsSentNoOtherAppsValues(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ written, file string }{
		{"values-{{cluster}}.yaml", "values-%s.yaml"},
		{"{{cluster}}.yaml", "%s.yaml"},
		{"envs/{{cluster}}/config.yaml", "envs/%s/config.yaml"},
		{"/web/envs/{{cluster}}.yaml", "envs/%s.yaml"},
		{"../web/{{cluster}}-secrets.yaml", "%s-secrets.yaml"},
	} {
		content := bundletest.Files(`
-- clusters.yaml --
{east: {}, west: {}}
-- appsets/web.yaml --
apiVersion: hubward.io/v1alpha1
kind: AppSet
metadata: {name: web}
spec:
  generators: [{clusters: {}}]
  layers: [{path: "web/layers/{{cluster}}.yaml", optional: true}]
  template: {metadata: {name: web}, spec: {source: {path: web, helm: {valueFiles: ["` + c.written + `"]}}}}
---
{apiVersion: hubward.io/v1alpha1, kind: App, metadata: {name: bare}, spec: {destination: {name: east}, source: {path: web}}}
-- web/Chart.yaml --
name: web
-- web/templates/cm.yaml --
{{ .Files.Get .Values.file }}{{ .Values.key }}
-- web/layers/west.yaml --
key: layer-of-west
-- web/logging.yaml --
level: kept
`)
		for _, cluster := range []string{"east", "west", "future"} {
			content["web/"+fmt.Sprintf(c.file, cluster)] = "key: only-" + cluster
		}
		control := filetree.Files(content)
		result, err := evaluate.New().Evaluate(t.Context(), control, bundletest.Control(control), evaluate.Options{Clusters: []string{"east"}})
		if err != nil || len(result.Clusters["east"].Apps) != 2 {
			t.Fatalf("%s: %v, %v", c.written, err, result.Problems)
		}
		for _, app := range result.Clusters["east"].Apps {
			var sent []string
			for _, name := range app.Bundles {
				files, err := bundle.Unpack(result.Bundles[name])
				if err != nil {
					t.Fatal(err)
				}
				for _, file := range files {
					if text := strings.TrimSpace(string(file.Data)); strings.HasPrefix(text, "key:") || strings.HasPrefix(text, "level:") {
						sent = append(sent, text)
					}
				}
			}
			if want := map[string][]string{"web": {"level: kept", "key: only-east"}, "bare": {"level: kept"}}[app.Name]; !slices.Equal(sent, want) {
				t.Errorf("%s: %s is sent %q, want %q", c.written, app.Name, sent, want)
			}
		}
	}
}
