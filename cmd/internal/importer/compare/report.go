package compare

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hubward/hubward/cmd/internal/cli"
	"github.com/hubward/hubward/cmd/internal/preview"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Verdict is how one app compares.
type Verdict string

// Only Same counts as the same.
const (
	Same    Verdict = "same"
	Differs Verdict = "differs"
	// Held is an app that has an error in Hubward.
	Held Verdict = "held"
	// Missing is an app that only Argo CD has, and Extra one that only Hubward has.
	Missing Verdict = "missing"
	Extra   Verdict = "extra"
	// Unchecked is an app whose objects are not known on one side.
	Unchecked Verdict = "unchecked"
)

// Report is a whole comparison.
type Report struct {
	Same  int   `json:"same"`
	Total int   `json:"total"`
	Apps  []App `json:"apps"`
	// Problems are the repo's errors that concern no one app.
	Problems []v1alpha1.Problem `json:"problems,omitempty"`
}

// App is the comparison of one app. Its changes lead from what Argo CD has to what Hubward would have.
type App struct {
	Name    string                 `json:"name"`
	Cluster string                 `json:"cluster,omitempty"`
	Verdict Verdict                `json:"verdict"`
	Reason  string                 `json:"reason,omitempty"`
	Fields  []preview.FieldChange  `json:"fields,omitempty"`
	Objects []preview.ObjectChange `json:"objects,omitempty"`
	// NamesOnly says why the content of some objects was not compared, if so.
	NamesOnly string `json:"namesOnly,omitempty"`
}

func (a App) is(verdict Verdict, format string, args ...any) App {
	a.Verdict, a.Reason = verdict, fmt.Sprintf(format, args...)
	return a
}

func (r *Report) finish() {
	slices.SortFunc(r.Apps, func(a, b App) int {
		return cmp.Or(strings.Compare(a.Cluster, b.Cluster), strings.Compare(a.Name, b.Name))
	})
	r.Total = len(r.Apps)
	for _, app := range r.Apps {
		if app.Verdict == Same {
			r.Same++
		}
	}
}

// Text gives the report for a person, with the count in its last line.
func (r *Report) Text(palette cli.Palette) string {
	var text strings.Builder
	namesOnly := 0
	for _, app := range r.Apps {
		app.write(&text, palette)
		if app.Verdict == Same && app.NamesOnly != "" {
			namesOnly++
		}
	}
	for _, problem := range r.Problems {
		fmt.Fprintf(&text, "%s %s\n", palette.Red("error:"), cli.Printable(problem.Error()))
	}
	text.WriteString("\n")
	if namesOnly > 0 {
		fmt.Fprintf(&text, "For %s of those that are the same, the names of the objects were compared and not all of their content.\n", cli.Thousands(namesOnly))
	}
	verb := "are"
	if r.Total == 1 {
		verb = "is"
	}
	fmt.Fprintf(&text, "%s of %s %s the same\n", cli.Thousands(r.Same), cli.Count(r.Total, "app"), verb)
	return text.String()
}

func (a App) write(text *strings.Builder, palette cli.Palette) {
	paint, line := palette.Red, a.Name
	if a.Verdict == Same {
		paint = palette.Green
	}
	if a.Cluster != "" {
		line = a.Cluster + "/" + line
	}
	if a.Reason != "" {
		line += ": " + a.Reason
	}
	if a.NamesOnly != "" {
		line += " (names only: " + a.NamesOnly + ")"
	}
	fmt.Fprintf(text, "%s %s\n", paint(fmt.Sprintf("%-9s", a.Verdict)), cli.Printable(line))
	indent := func(width int, lines string) {
		for line := range strings.Lines(lines) {
			fmt.Fprintf(text, "%*s%s\n", width, "", cli.Printable(strings.TrimSuffix(line, "\n")))
		}
	}
	for _, field := range a.Fields {
		indent(12, field.Diff)
	}
	for _, object := range a.Objects {
		how := map[preview.Action]string{preview.Added: "only Hubward makes it", preview.Removed: "only Argo CD makes it", preview.Changed: "it differs"}
		indent(12, object.String()+": "+how[object.Action])
		indent(14, object.Diff)
	}
}
