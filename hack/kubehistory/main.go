// Command kubehistory writes which releases of Kubernetes have each built-in kind and field. It reads every minor
// release of Kubernetes' API modules, so run it only when go.mod's has changed: go run ./hack/kubehistory
package main

import (
	"encoding/json"
	"fmt"
	"go/format"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"
)

const (
	output = "cmd/internal/kubeschema/zz_generated.history.go"
	// oldest is the first release whose types have lifecycle data.
	oldest = 19
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "kubehistory:", err)
		os.Exit(1)
	}
}

func run() error {
	linked, err := exec.Command("go", "list", "-m", "-f", "{{.Version}}", "k8s.io/api").Output()
	if err != nil {
		return fmt.Errorf("finding the version of k8s.io/api: %w", err)
	}
	current := strings.TrimSpace(string(linked))
	parsed, err := version.ParseSemantic(current)
	if err != nil {
		return err
	}
	var releases []*release
	for minor := oldest; minor <= int(parsed.Minor()); minor++ {
		tag, roots := fmt.Sprintf("v0.%d.0", minor), map[string]string{}
		if minor == int(parsed.Minor()) {
			tag, roots["k8s.io/kube-aggregator@"+current] = current, "pkg/apis"
		}
		roots["k8s.io/api@"+tag], roots["k8s.io/apiextensions-apiserver@"+tag] = ".", "pkg/apis"
		read := newRelease(minor)
		for module, root := range roots {
			if err := withModule(module, func(dir string) error { return read.addGroups(filepath.Join(dir, root)) }); err != nil {
				return fmt.Errorf("%s: %w", module, err)
			}
		}
		releases = append(releases, read)
	}
	source, err := format.Source(tables(releases))
	if err != nil {
		return err
	}
	return os.WriteFile(output, source, 0o644)
}

// withModule keeps the module out of the user's cache, where all of them would take half a gigabyte.
func withModule(module string, use func(dir string) error) error {
	cache, err := os.MkdirTemp("", "kubehistory-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(cache)
	download := exec.Command("go", "mod", "download", "-modcacherw", "-json", module)
	download.Dir, download.Env = cache, append(os.Environ(), "GOMODCACHE="+cache)
	answer, err := download.Output()
	if err != nil {
		return fmt.Errorf("%w: %s", err, answer)
	}
	var found struct{ Dir string }
	if err := json.Unmarshal(answer, &found); err != nil {
		return err
	}
	return use(found.Dir)
}
