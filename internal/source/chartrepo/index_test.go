package chartrepo

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v3"
	kubeyaml "sigs.k8s.io/yaml"
)

// largeIndex has text in its descriptions that looks like the structure around them.
func largeIndex(charts int) (index map[string]any, web []chartVersion) {
	entries := map[string][]map[string]any{}
	for i := range charts {
		name := fmt.Sprint([]string{"app-", "web-"}[i%2], i)
		if i == 1 {
			name = "web"
		}
		for minor := range 20 {
			one := chartVersion{Version: fmt.Sprint("1.", minor), URLs: []string{name + ".tgz"}, Digest: fmt.Sprintf("%064d", minor)}
			entries[name] = append(entries[name], map[string]any{
				"description": "web:\n- version: 9.9.9\n\n# entries:\n" + strings.Repeat("words ", 150), "version": one.Version, "urls": one.URLs,
				"digest": one.Digest, "dependencies": []map[string]string{{"name": "web", "version": "8.8.8"}},
			})
			if name == "web" {
				web = append(web, one)
			}
		}
	}
	return map[string]any{"apiVersion": "v1", "entries": entries, "generated": "now"}, web
}

func TestAnIndexOfAnySizeAndStyleGivesTheSameVersions(t *testing.T) {
	t.Parallel()
	windows := func(index any) ([]byte, error) {
		content, err := kubeyaml.Marshal(index)
		return []byte("\ufeff---\r\n" + strings.ReplaceAll(string(content), "\n", "\r\n")), err
	}
	for _, charts := range []int{3, 60} {
		index, want := largeIndex(charts)
		for style, marshal := range map[string]func(any) ([]byte, error){"Helm's": kubeyaml.Marshal, "indented": yaml.Marshal, "JSON": json.Marshal, "Windows": windows} {
			content, err := marshal(index)
			if err != nil || len(content) > wholeIndexBytes != (charts > 3) {
				t.Fatalf("%s: %d bytes, %v", style, len(content), err)
			}
			got, err := readIndex(bytes.NewReader(content), "web")
			if diff := cmp.Diff(want, got); err != nil || diff != "" {
				t.Errorf("%s, %d charts: %v (-want +got):\n%s", style, charts, err, diff)
			}
		}
	}
}

func FuzzScanningAnIndex(f *testing.F) {
	f.Add("entries:\n  web:\n  - version: 1.0.0\n    urls:\n    - web.tgz\n")
	f.Fuzz(func(t *testing.T, index string) {
		if entries, _ := scanYAML(strings.NewReader(index), "web"); len(entries) > 0 && !strings.Contains(index, "web") {
			t.Errorf("found %v", entries)
		}
	})
}

func BenchmarkReadingALargeIndex(b *testing.B) {
	index, _ := largeIndex(1000)
	content, err := kubeyaml.Marshal(index)
	if err != nil {
		b.Fatal(err)
	}
	b.SetBytes(int64(len(content)))
	b.ReportAllocs()
	for b.Loop() {
		if _, err := readIndex(bytes.NewReader(content), "web"); err != nil {
			b.Fatal(err)
		}
	}
}
