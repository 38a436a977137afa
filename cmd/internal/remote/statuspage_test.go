package remote

import (
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func TestTheStatusOfAThousandFailingClustersFitsOneScreen(t *testing.T) {
	status := &v1alpha1.FleetStatus{
		Commit:        "4f2a9c1d",
		ClusterCounts: v1alpha1.ClusterCounts{Total: 1000, Connected: 900, Disconnected: 100},
		AppStates:     map[v1alpha1.AppState]int{v1alpha1.AppFailed: 900, v1alpha1.AppHealthy: 89_100, v1alpha1.AppUnknown: 10_000},
		Rollouts:      []v1alpha1.RolloutStatus{{AppSet: "web", Phase: v1alpha1.RolloutHalted, Message: "Halted at wave prod"}},
	}
	for i := range 1000 {
		cluster := v1alpha1.ClusterSummary{Name: fmt.Sprint("c", i), Listed: true, Connection: v1alpha1.ConnectionConnected, Message: strings.Repeat("a long\nerror ", 300)}
		if i < 100 {
			status.Failures = append(status.Failures, v1alpha1.FailureGroup{
				State: v1alpha1.AppFailed, Message: cluster.Message, Count: 1, Apps: []string{"web"}, Clusters: []string{cluster.Name}, ClusterCount: 1,
			})
		} else if i >= 900 {
			cluster.Connection = v1alpha1.ConnectionDisconnected
		}
		status.Clusters = append(status.Clusters, cluster)
	}

	drawn := newPage(io.Discard)
	drawStatus(drawn, status)
	text := drawn.String()
	const columns, rows = 120, 40
	used := 0
	for line := range strings.Lines(text) {
		used += 1 + len(line)/columns
	}
	if used > rows {
		t.Errorf("it takes %d rows:\n%s", used, text)
	}
	rest := text
	for _, phrase := range []string{"1,000: 900 connected, 100 disconnected", "900 failed", "web on c0", "and 895 apps with other causes", "Halted at wave prod", "and 95 more"} {
		var found bool
		if _, rest, found = strings.Cut(rest, phrase); !found {
			t.Fatalf("%q is missing or out of order in:\n%s", phrase, text)
		}
	}
}

func TestTheStatusLeadsWithTheWorstAndCountsEveryProblem(t *testing.T) {
	status := &v1alpha1.FleetStatus{
		Problems: slices.Repeat([]v1alpha1.Problem{{Severity: v1alpha1.SeverityWarning, Message: "doubtful"}}, 10), ProblemCount: 45,
		Failures: []v1alpha1.FailureGroup{{State: v1alpha1.AppFailed, Message: "broken"}},
		Rollouts: []v1alpha1.RolloutStatus{{AppSet: "pay", Phase: v1alpha1.RolloutAborted, NotBackCount: 2}, {AppSet: "web", Phase: v1alpha1.RolloutHalted}},
	}
	status.Problems[2].Omitted = 36
	drawn := newPage(io.Discard)
	drawStatus(drawn, status)
	if !regexp.MustCompile(`(?s)broken.*Halted.*Aborted.*Since the abort of pay.*doubtful.*and 5 more`).MatchString(drawn.String()) {
		t.Error(drawn.String())
	}
}
