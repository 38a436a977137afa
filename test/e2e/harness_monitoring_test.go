package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/hubward/hubward/internal/testkit/devtool"
	"github.com/hubward/hubward/internal/testkit/localfleet"
	"github.com/hubward/hubward/internal/testkit/wait"
)

var metricName = regexp.MustCompile(`\b(hubward|process|go)_[a-z_]+\b`)

// requireMonitoredMetrics requires that a fleet which has been at work serves each metric that the example
// alerts and the dashboard name.
func (f *fleet) requireMonitoredMetrics() {
	f.t.Helper()
	for _, file := range []string{"alerts.yaml", "dashboard.json"} {
		content, err := os.ReadFile(filepath.Join(devtool.Root, "install/monitoring", file))
		must(f.t, err)
		_, err = yaml.YAMLToJSONStrict(content)
		must(f.t, err)
		names := metricName.FindAllString(string(content), -1)
		if len(names) == 0 {
			f.t.Errorf("%s names no metric", file)
		}
		wait.For(f.t, "the metrics of "+file, func() error {
			served := f.servedMetrics()
			if missing := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return served[name] }); len(missing) > 0 {
				return fmt.Errorf("nothing serves %v", missing)
			}
			return nil
		})
	}
}

func (f *fleet) servedMetrics() map[string]bool {
	f.t.Helper()
	servers := []localfleet.Server{f.agent(f.clusters[0]).Server}
	for _, principal := range f.Principals {
		servers = append(servers, principal.Server)
	}
	served := map[string]bool{}
	for _, server := range servers {
		text, err := server.Metrics(f.ctx())
		must(f.t, err)
		for line := range strings.Lines(text) {
			served[line[:max(strings.IndexAny(line, "{ "), 0)]] = true
		}
	}
	return served
}
