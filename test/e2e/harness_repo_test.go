package e2e

import (
	"fmt"
	"maps"
)

// everyDirectory is an AppSet that puts each directory of apps/ on every cluster, in the test's namespace.
const everyDirectory = `apiVersion: hubward.io/v1alpha1
kind: AppSet
metadata: {name: everything}
spec:
  generators:
    - matrix:
        generators:
          - clusters: {}
          - git: {directories: [{path: "apps/*"}]}
  template:
    metadata: {name: "{{path.basename}}"}
    spec:
      destination: {namespace: $NS}
      source: {path: "{{path.path}}"}
`

// configMapApps returns a control repo with an app for each name, as configMapApp writes it.
func configMapApps(value string, names ...string) files {
	repo := files{"appsets/everything.yaml": everyDirectory}
	for _, name := range names {
		maps.Copy(repo, configMapApp(name, value))
	}
	return repo
}

// configMapApp returns apps/NAME, which is one ConfigMap of that name with a value under the key "value".
func configMapApp(name, value string) files {
	return files{"apps/" + name + "/configmap.yaml": configMapManifest(name, value)}
}

func configMapManifest(name, value string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: %s}\ndata: {value: %q}\n", name, value)
}

// with returns the files of both; other's win.
func (f files) with(other files) files {
	both := maps.Clone(f)
	maps.Copy(both, other)
	return both
}
