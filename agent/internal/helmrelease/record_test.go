package helmrelease

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hubward/hubward/internal/limit"
)

func zipped(text string) string {
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	_, _ = zipper.Write([]byte(text))
	_ = zipper.Close()
	return packed.String()
}

func TestARecordIsReadWholeOrRefusedByName(t *testing.T) {
	// Helm 3 writes a time that is not set as an empty string.
	const good = `{"name":"a","info":{"deleted":""},"manifest":"---\n# Source: a\n---\nkind: Service\n","hooks":[{"manifest":"kind: Job","last_run":{"started_at":""}}]}`
	for name, c := range map[string]struct{ content, problem string }{
		"compressed":    {zipped(good), ""},
		"plain":         {good, ""},
		"empty":         {"", "holds no release"},
		"cut short":     {zipped(good)[:40], "not gzip"},
		"no header":     {zipped(good)[:5], "header"},
		"other JSON":    {zipped(`["hunter2"]`), "holds no release"},
		"bad manifest":  {zipped(`{"name":"a","manifest":"password: [hunter2"}`), "damaged"},
		"huge":          {zipped(strings.Repeat(" ", limit.HelmRecordBytes) + good), "limit of 32 MiB"},
		"huge document": {zipped(`{"name":"a","manifest":"` + strings.Repeat("a", limit.HelmDocumentBytes+1) + `"}`), "limit of 4 MiB"},
	} {
		decoded, err := decode(&unstructured.Unstructured{Object: map[string]any{
			"kind": "ConfigMap", "data": map[string]any{"release": base64.StdEncoding.EncodeToString([]byte(c.content))},
		}})
		var objects, hooks []*unstructured.Unstructured
		if err == nil {
			objects, hooks, err = decoded.objects()
		}
		if c.problem == "" && (err != nil || len(objects) != 1 || len(hooks) != 1) {
			t.Errorf("%s: got %d objects, %d hooks and %v", name, len(objects), len(hooks), err)
		} else if c.problem != "" && (err == nil || !strings.Contains(err.Error(), c.problem) || strings.Contains(err.Error(), "hunter2")) {
			t.Errorf("%s: got %v, want %q", name, err, c.problem)
		}
	}
}
