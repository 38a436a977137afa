package offline

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/hubward/hubward/cmd/internal/cli"
	"github.com/hubward/hubward/cmd/internal/preview"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/internal/evaluate/explain"
	"github.com/hubward/hubward/internal/limit"
)

// shownValueBytes keeps a certificate or a script from pushing the other columns off the screen.
const shownValueBytes = 100

func newExplainCommand() *cobra.Command {
	var flags repoFlags
	command := &cobra.Command{
		Use:   "explain --cluster NAME --app NAME",
		Short: "Show where each value of an app came from, or why a cluster lacks it",
		Long: `Show each field and value of one app on one cluster, with the file and line that set it and those that
it overrode: the cluster map, layers, generators, the chart's values and value files.

For a child of an app of apps, show its chain of parents too. Show the windows that its changes wait for.

For an app that the cluster does not have, show which selector, pattern or fallback dropped it. The exit
code is 1 only if an error may concern the app.`,
		Example: `  hubward explain --cluster east-1 --app web
  hubward explain --cluster east-1 --app web -o json`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if len(flags.Clusters) != 1 || len(flags.Apps) != 1 {
				return cli.Usagef("explain needs one --cluster and one --app")
			}
			explanation, fleet, err := flags.explain(command)
			if err != nil {
				return err
			}
			if flags.format != "" {
				return outcome(flags.format.Print(command.OutOrStdout(), explanation), explanation.Problems)
			}
			err = printExplanation(command.OutOrStdout(), explanation, fleet)
			printProblems(command.ErrOrStderr(), explanation.Problems, shownProblems)
			return outcome(err, explanation.Problems)
		},
	}
	flags.add(command)
	return command
}

func (f *repoFlags) explain(command *cobra.Command) (*explain.Explanation, *evaluate.Result, error) {
	progress := cli.StartProgress(command.ErrOrStderr(), "Reading the control repo")
	defer progress.Stop()
	round, err := f.open(command.Context(), f.revision)
	if err != nil {
		return nil, nil, err
	}
	defer round.Close()
	explanation, fleet, err := explain.App(command.Context(), round.Control(), round, evaluate.Options{Workers: Workers()}, f.Clusters[0], f.Apps[0])
	if err != nil {
		return nil, nil, err
	}
	// An app that does not exist is a fair question here; a cluster that does not is still a wrong call.
	return explanation, fleet, checkSelection(preview.Selection{Clusters: f.Clusters}, fleet)
}

func printExplanation(out io.Writer, e *explain.Explanation, fleet *evaluate.Result) error {
	palette := cli.PaletteFor(out)
	fmt.Fprintln(out, palette.Bold(cli.Printable(headline(e, fleet))))
	table := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	printFamily(table, e)
	printWindows(table, e)
	printValues(table, palette, "FIELD", "default", e.Fields)
	printValues(table, palette, "HELM VALUE", "the template", e.Values)
	printValues(table, palette, "ROW KEY", "the generator", e.Keys)
	if err := table.Flush(); err != nil {
		return err
	}
	for i, step := range e.Steps[:min(len(e.Steps), shownProblems)] {
		if i == 0 {
			fmt.Fprintln(out)
		}
		fmt.Fprintln(out, cli.Printable(fmt.Sprintf("%s:%d: %s", step.File, step.Line, step.Message)))
	}
	if more := len(e.Steps) - shownProblems; more > 0 {
		fmt.Fprintf(out, "and %d more; -o yaml lists them all\n", more)
	}
	return nil
}

func headline(e *explain.Explanation, fleet *evaluate.Result) string {
	switch e.State {
	case explain.Held:
		return fmt.Sprintf("App %s on cluster %s is held: an error leaves it unknown, so the cluster keeps what it has.", e.App, e.Cluster)
	case explain.Absent:
		if len(e.Children) > 0 {
			return fmt.Sprintf("App %s is an app of apps with nothing else to apply, so cluster %s has only its children.", e.App, e.Cluster)
		}
		line := fmt.Sprintf("App %s is absent from cluster %s: no AppSet or App gives it there.", e.App, e.Cluster)
		if nearest, likely := values.Nearest(e.App, slices.Values(appNames(fleet))); likely {
			line += fmt.Sprintf(" The cluster has an app %s.", nearest)
		}
		return line
	}
	line := fmt.Sprintf("App %s on cluster %s", e.App, e.Cluster)
	if e.AppSet != "" {
		line += ", from AppSet " + e.AppSet
	}
	if e.Row != "" {
		line += " (" + e.Row + ")"
	}
	return line
}

func printFamily(table io.Writer, e *explain.Explanation) {
	if len(e.Parents) > 0 {
		fmt.Fprint(table, "\nMADE BY\tAPPSET\tFROM\n")
	}
	for depth, parent := range e.Parents {
		fmt.Fprintf(table, "%s%s\t%s\t%s\n", strings.Repeat("  ", depth), cell(parent.String()), cmp.Or(parent.AppSet, "-"),
			position(explain.Write{File: parent.File, Line: parent.Line}))
	}
	if len(e.Children) > 0 {
		fmt.Fprint(table, "\nMAKES\n")
	}
	for _, child := range e.Children {
		fmt.Fprintln(table, cell(child))
	}
}

func printWindows(table io.Writer, e *explain.Explanation) {
	if len(e.Windows) > 0 {
		fmt.Fprint(table, "\nWINDOW\tWHEN\tFROM\n")
	}
	for _, w := range e.Windows {
		when := fmt.Sprintf("%s for %s from %q, %s", w.Kind, w.Duration, w.Schedule, w.TimeZone)
		fmt.Fprintf(table, "%s\t%s\t%s\n", cell(w.String()), cell(when), position(explain.Write{File: w.File, Line: w.Line}))
	}
}

func printValues(table io.Writer, palette cli.Palette, heading, unwritten string, found []explain.Value) {
	if len(found) > 0 {
		fmt.Fprintf(table, "\n%s\tVALUE\tFROM\n", heading)
	}
	for _, value := range found {
		from := cmp.Or(position(value.Write), unwritten)
		if value.Template != "" {
			from += "  " + palette.Dim(cell(value.Template))
		}
		fmt.Fprintf(table, "%s\t%s\t%s\n", cell(value.Key), cell(values.JSON(value.Value)), from)
		for _, lost := range value.Overrode {
			fmt.Fprintf(table, "  overrode\t%s\t%s\n", cell(values.JSON(lost.Value)), palette.Dim(position(lost)))
		}
	}
}

func position(write explain.Write) string {
	if write.Line == 0 {
		return cli.Printable(write.File)
	}
	return fmt.Sprintf("%s:%d", cli.Printable(write.File), write.Line)
}

func cell(text string) string {
	return limit.Clip(strings.NewReplacer("\n", `\n`, "\t", `\t`).Replace(cli.Printable(text)), shownValueBytes)
}
