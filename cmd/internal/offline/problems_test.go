package offline

import (
	"strings"
	"testing"

	"github.com/hubward/hubward/cmd/internal/cli"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func TestAnEntryCountsForTheProblemsThatItStandsFor(t *testing.T) {
	problems := []v1alpha1.Problem{
		{Severity: v1alpha1.SeverityError}, {Severity: v1alpha1.SeverityError, Omitted: 35}, {Severity: v1alpha1.SeverityWarning, Omitted: 3},
	}
	var out strings.Builder
	printProblems(&out, problems, 1)
	summary := validateOutput{Problems: problems}.summary(cli.PaletteFor(&out))
	if !strings.Contains(out.String(), "and 38 more") || !strings.HasPrefix(summary, "36 errors, 3 warnings") {
		t.Errorf("got %s%s", out.String(), summary)
	}
}
