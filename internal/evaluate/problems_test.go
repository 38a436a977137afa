package evaluate

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func TestProblemsThatAreOnlyCountedStayWithinTheirLimit(t *testing.T) {
	const rows = 20_000
	var ofSet problemList
	for i := range rows {
		ofSet.add(v1alpha1.Problem{Severity: v1alpha1.SeverityError, File: "set.yaml", Line: 7, App: fmt.Sprint("app-", i), Message: strings.Repeat("x", 1000)})
	}
	var result Result
	result.found.merge(&ofSet)
	all, lost := result.found.finish(), rows-limit.ProblemsPerLine-len(result.found.unlisted)
	if result.found.unlistedBytes > limit.UnlistedProblemBytes || lost == 0 || !strings.HasPrefix(all[len(all)-1].Message, "and 19990 more errors") {
		t.Fatalf("%d bytes are kept, and the list ends with %v", result.found.unlistedBytes, all[len(all)-1])
	}
	own := result.ProblemsWhere(func(problem v1alpha1.Problem) bool { return problem.App == "" || problem.App == "app-5000" })
	if len(own) != 2 || own[0].App != "app-5000" || !strings.HasPrefix(own[1].Message, fmt.Sprintf("and %d more errors", lost)) {
		t.Errorf("one app has %v", own)
	}
}
