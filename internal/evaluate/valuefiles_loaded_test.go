package evaluate_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/internal/render/bundle"
	"github.com/hubward/hubward/internal/testkit/bundletest"
)

const (
	twoClusters = "{s1: {env: dev}, s2: {env: prod}}"
	eachCluster = "clusters: {}"
	computed    = "{{ .Files.Get .Values.f }}"
)

// readingFleet has one set, whose chart reads files. A file that reads "-> target" is a symbolic link.
type readingFleet struct {
	clusters, generator, valueFile, template string
	files                                    map[string]string
}

func (f readingFleet) evaluate(t *testing.T, cluster string) *evaluate.Result {
	t.Helper()
	dir := t.TempDir()
	write := func(name, content string) {
		file := filepath.Join(dir, name)
		err := os.MkdirAll(filepath.Dir(file), 0o700)
		if target, isLink := strings.CutPrefix(content, "-> "); err == nil && isLink {
			err = os.Symlink(target, file)
		} else if err == nil {
			err = os.WriteFile(file, []byte(content+"\n"), 0o600)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	write("clusters.yaml", f.clusters)
	write("web/Chart.yaml", "name: web")
	write("web/templates/cm.yaml", f.template+`{{ .Files.Get "logging.yaml" }}`)
	write("web/logging.yaml", "level: kept")
	write("appsets/web.yaml", fmt.Sprintf(`{apiVersion: hubward.io/v1alpha1, kind: AppSet, metadata: {name: web}, spec: {generators: [{%s}],
  template: {metadata: {name: web}, spec: {source: {path: web, helm: {ignoreMissingValueFiles: true, valueFiles: [%q]}}}}}}`, f.generator, f.valueFile))
	for name, content := range f.files {
		write(name, content)
	}
	control, err := filetree.Dir(dir)
	if err != nil {
		t.Fatal(err)
	}
	result, err := evaluate.New().Evaluate(t.Context(), control, bundletest.Control(control), evaluate.Options{Clusters: []string{cluster}})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// sent returns the names of the files in which a cluster's app gets some text.
func (f readingFleet) sent(t *testing.T, cluster, text string) (names []string) {
	t.Helper()
	result := f.evaluate(t, cluster)
	if len(result.Clusters[cluster].Apps) != 1 {
		t.Fatalf("%s has no app: %v", cluster, result.Problems)
	}
	for _, name := range result.Clusters[cluster].Apps[0].Bundles {
		files, err := bundle.Unpack(result.Bundles[name])
		if err != nil {
			t.Fatal(err)
		}
		for _, file := range files {
			if strings.Contains(string(file.Data), text) {
				names = append(names, filepath.Base(file.Name))
			}
		}
	}
	return names
}

func TestAFileThatAnotherAppLoadsIsWithheldUnderEveryName(t *testing.T) {
	t.Parallel()
	type files = map[string]string
	const secret, byCluster = "password: of-s2", "values-{{cluster}}.yaml"
	const listed = "list: {elements: [{cluster: s1, team: a}, {cluster: s2, team: b}]}"
	for name, c := range map[string]readingFleet{
		"a directory":        {twoClusters, eachCluster, "{{cluster}}/secrets.yaml", computed, files{"web/s2/secrets.yaml": secret}},
		"a key of the map":   {twoClusters, eachCluster, "{{env}}.yaml", computed, files{"web/prod.yaml": secret}},
		"a key of a row":     {twoClusters, listed, "{{team}}.yaml", computed, files{"web/b.yaml": secret}},
		"a function":         {twoClusters, eachCluster, "{{ .cluster | upper }}.yaml", computed, files{"web/S2.yaml": secret}},
		"a named link":       {twoClusters, eachCluster, byCluster, `{{ .Files.Get "l.txt" }}`, files{"web/values-s2.yaml": secret, "web/l.txt": "-> values-s2.yaml"}},
		"a link's target":    {twoClusters, eachCluster, byCluster, computed, files{"web/prod.yaml": secret, "web/values-s2.yaml": "-> prod.yaml"}},
		"a link from afar":   {twoClusters, eachCluster, "/envs/{{cluster}}.yaml", computed, files{"web/p.txt": secret, "envs/s2.yaml": "-> ../web/p.txt"}},
		"a link out":         {twoClusters, eachCluster, "/envs/{{cluster}}.yaml", computed, files{"envs/s2.yaml": secret, "web/all": "-> ../envs"}},
		"a linked directory": {twoClusters, eachCluster, "{{cluster}}/x.yaml", computed, files{"web/prod/x.yaml": secret, "web/s2": "-> prod", "loop/up": "-> ."}},
	} {
		if got := c.sent(t, "s1", secret); got != nil {
			t.Errorf("%s: s1 is sent %q", name, got)
		}
		if got := c.sent(t, "s1", "level: kept"); len(got) != 1 {
			t.Errorf("%s: the chart's own file is in %q", name, got)
		}
		got := c.sent(t, "s2", secret)
		for file, content := range c.files {
			if !slices.Contains(got, filepath.Base(file)) && (content == secret || file == "web/l.txt") {
				t.Errorf("%s: s2 is sent its own values only as %q", name, got)
			}
		}
	}
}

func TestAnotherClusterChangesNoBundleUnlessItHasAFile(t *testing.T) {
	t.Parallel()
	fleet := readingFleet{twoClusters, eachCluster, "{{env}}.yaml", computed, map[string]string{"web/prod.yaml": "password: x", "web/other.yaml": "a: b"}}
	before := fleet.evaluate(t, "s1").Clusters["s1"].Apps[0].Bundles
	for _, entry := range []string{"{env: test}", "{env: prod}", "{}", "broken"} {
		fleet.clusters = "{s1: {env: dev}, s2: {env: prod}, s3: " + entry + "}"
		if apps := fleet.evaluate(t, "s1").Clusters["s1"].Apps; len(apps) != 1 || !slices.Equal(apps[0].Bundles, before) {
			t.Errorf("s3: %s changes the app of s1", entry)
		}
	}
}

func TestAFileIsNotSentWhileTheRowsThatMayLoadItAreUnknown(t *testing.T) {
	t.Parallel()
	fleet := readingFleet{twoClusters, "git: {files: [{path: rows/*.yaml}]}", "{{team}}.yaml", computed, map[string]string{
		"rows/s1.yaml": "{cluster: s1, team: a}", "rows/s2.yaml": "{cluster: s2, team: b", "web/b.yaml": "password: x",
	}}
	result := fleet.evaluate(t, "s1")
	if len(result.Clusters["s1"].Apps) > 0 || !strings.Contains(fmt.Sprint(result.Problems), "cannot tell whether web/b.yaml") {
		t.Errorf("s1 is not held: %v", result.Problems)
	}
}
