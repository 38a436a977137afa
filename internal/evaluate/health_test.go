package evaluate

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hubward/hubward/internal/limit"
)

func TestHealthRulesAreKnownOrUnknownAndNeverWronglyEmpty(t *testing.T) {
	const head = "apiVersion: hubward.io/v1alpha1\nkind: ControlRepo\nspec:\n  health:\n"
	const good = head + "  - {kind: Kite, healthy: status.flying}\n"
	var bulky strings.Builder
	for i := 0; bulky.Len() < 2*limit.HealthRulesBytes; i++ {
		fmt.Fprintf(&bulky, "  - {kind: Kite%d, healthy: \"status.word == '%s'\"}\n", i, strings.Repeat("x", 4000))
	}
	evaluator := New()
	none := evaluateWith(t, evaluator, repo(nil), scenario{})
	for name, test := range map[string]struct {
		files   files
		rules   int
		problem string
	}{
		"a rule":                 {files{"hubward.yaml": good, setFile: standalone("web", "a", plain)}, 1, ""},
		"a rule and no map":      {files{"hubward.yaml": good, "clusters.yaml": "a: ["}, 1, "clusters.yaml:"},
		"a rule that is wrong":   {files{"hubward.yaml": good + "  - kind: Boat\n    healthy: 'status.afloat ='\n"}, 0, "hubward.yaml:7: spec.health[1].healthy: "},
		"a rule that lacks half": {files{"hubward.yaml": good + "  - kind: Boat\n    degraded: status.sunk\n"}, 0, "hubward.yaml:6: spec.health[1].healthy: is required"},
		"too much text":          {files{"hubward.yaml": head + bulky.String()}, 0, "over the limit"},
	} {
		result := evaluateWith(t, evaluator, repo(test.files), scenario{})
		if len(result.Health) != test.rules || result.HealthUnknown != (test.rules == 0) || result.ID() == none.ID() {
			t.Errorf("%s gives the rules %v, unknown: %v", name, result.Health, result.HealthUnknown)
		}
		if problems := fmt.Sprint(result.Problems); !strings.Contains(problems, test.problem) || (test.problem == "") != (len(result.Problems) == 0) {
			t.Errorf("%s gives the problems %s, want %q", name, problems, test.problem)
		}
	}
}
