package offline

import (
	"fmt"
	"io"

	"github.com/hubward/hubward/cmd/internal/cli"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// shownProblems keeps one mistake on a thousand clusters from filling the screen.
const shownProblems = 50

// printProblems writes problems for people, errors first.
func printProblems(out io.Writer, problems []v1alpha1.Problem, most int) {
	palette := cli.PaletteFor(out)
	var shown []v1alpha1.Problem
	for _, severity := range []v1alpha1.Severity{v1alpha1.SeverityError, v1alpha1.SeverityWarning} {
		paint := palette.Red
		if severity == v1alpha1.SeverityWarning {
			paint = palette.Yellow
		}
		for _, problem := range problems {
			if problem.Severity == severity && len(shown) < most {
				fmt.Fprintln(out, paint(string(severity)+":"), cli.Printable(problem.Error()))
				shown = append(shown, problem)
			}
		}
	}
	if more := v1alpha1.CountProblems(problems) - v1alpha1.CountProblems(shown); more > 0 {
		fmt.Fprintf(out, "and %d more; --cluster and --app narrow the list, and `hubward validate` shows all of it\n", more)
	}
}

func countErrors(problems []v1alpha1.Problem) int {
	return v1alpha1.CountProblems(problems, v1alpha1.SeverityError)
}

// outcome is how a command ends once it has printed its output, with what error, and its problems.
func outcome(printing error, problems []v1alpha1.Problem) error {
	if printing == nil && countErrors(problems) > 0 {
		return cli.ErrReported
	}
	return printing
}
