package manual

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/hubward/hubward/internal/testkit/devtool"
)

// WorkflowScript returns the shell lines with which a forge's workflow in examples/ci runs hubward.
func WorkflowScript(t testing.TB, forge string) string {
	t.Helper()
	var workflow struct {
		Hubward struct{ Script []string }
		Jobs    struct {
			Diff struct{ Steps []struct{ Run string } }
		}
	}
	content, err := os.ReadFile(filepath.Join(devtool.Root, "examples", "ci", forge+".yaml"))
	if err == nil {
		err = yaml.Unmarshal(content, &workflow)
	}
	if err != nil {
		t.Fatal(err)
	}
	if steps := workflow.Jobs.Diff.Steps; len(steps) > 0 {
		return steps[len(steps)-1].Run
	}
	return strings.Join(workflow.Hubward.Script, "\n")
}
