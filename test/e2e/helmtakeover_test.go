package e2e

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hubward/hubward/internal/testkit/devtool"
)

func TestTheAgentTakesOverItsOwnChartFromHelm(t *testing.T) {
	t.Parallel()
	f := newFleet(t, setup{Files: configMapApps("one", "a")})
	cluster, chart := f.agent("east").Cluster, os.DirFS(filepath.Join(devtool.Root, "install/charts/agent"))
	f.helmInstall(cluster, "agent", "name: east")
	objects := func() string {
		return f.direct("east", "get", "deployments,serviceaccounts", "--namespace", f.Namespace,
			"-o", `jsonpath={range .items[*]}{.metadata.uid} {.metadata.generation} {.spec}{"\n"}{end}`).ok()
	}
	before := objects()

	repo := files{}
	must(t, fs.WalkDir(chart, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(chart, path)
		repo["agent/"+path] = string(content)
		return err
	}))
	app := func(values string) files {
		return files{"appsets/agent.yaml": strings.NewReplacer("VALUES", values, "AGENT", f.Namespace).Replace(`apiVersion: hubward.io/v1alpha1
kind: AppSet
metadata: {name: agent}
spec:
  generators: [{clusters: {}}]
  template:
    metadata: {name: agent}
    spec:
      destination: {namespace: AGENT}
      source: {path: agent, helm: {releaseName: hubward, valuesObject: VALUES}}
`)}
	}
	f.commit(repo.with(app("{name: other}")))
	f.waitOutput([]string{"approve", "--dry-run"}, "Helm release "+f.Namespace+"/hubward", "containers[agent].args")
	f.helm(cluster, "status", "hubward").ok()

	f.commit(app("{name: east}"))
	f.waitApplied()
	f.helm(cluster, "uninstall", "hubward").exits(1, "not found")
	if after := objects(); after != before {
		t.Errorf("the objects were\n%s\nand are\n%s", before, after)
	}
}
