package offline

import (
	"fmt"
	"html"
	"io"
	"strings"

	"github.com/hubward/hubward/cmd/internal/cli"
	"github.com/hubward/hubward/cmd/internal/preview"
)

// markdownBytes keeps the output within what GitHub takes as one comment.
const markdownBytes = 60_000

func diffSummary(changes []preview.Change) string {
	apps, clusters, unknown := map[string]bool{}, map[string]bool{}, map[string]bool{}
	for _, change := range changes {
		if change.Action == preview.Unknown {
			unknown[change.App] = true
			continue
		}
		apps[change.App] = true
		for _, cluster := range change.Clusters {
			clusters[cluster] = true
		}
	}
	summary := "No changes"
	if len(apps) > 0 {
		summary = fmt.Sprintf("Changes to %s on %s", cli.Count(len(apps), "app"), cli.Count(len(clusters), "cluster"))
	}
	if len(unknown) > 0 {
		summary += fmt.Sprintf("; %s could not be compared", cli.Count(len(unknown), "app"))
	}
	return summary + "."
}

func changeTitle(change preview.Change) string {
	action := string(change.Action)
	if change.Action == preview.Unknown {
		action = "not compared (" + change.Reason + ")"
	}
	title := fmt.Sprintf("%s: %s on %s", change.App, action, preview.Clusters(change.Clusters))
	if len(change.Waves) > 0 {
		title += " (waves: " + strings.Join(change.Waves, ", ") + ")"
	}
	return cli.Printable(title)
}

func changeBody(change preview.Change, palette cli.Palette) string {
	var body strings.Builder
	for _, object := range change.Objects {
		body.WriteString(palette.Yellow(cli.Printable(fmt.Sprintf("@@ %s: %s @@", object.Key, object.Action))) + "\n")
		for line := range strings.Lines(cli.Printable(object.Diff)) {
			switch line = strings.TrimSuffix(line, "\n"); {
			case strings.HasPrefix(line, "+"):
				line = palette.Green(line)
			case strings.HasPrefix(line, "-"):
				line = palette.Red(line)
			}
			body.WriteString(line + "\n")
		}
	}
	return body.String()
}

func printDiff(out io.Writer, changes []preview.Change) error {
	palette := cli.PaletteFor(out)
	for _, change := range changes {
		fmt.Fprintf(out, "%s\n%s\n", palette.Bold(changeTitle(change)), changeBody(change, palette))
	}
	_, err := fmt.Fprintln(out, diffSummary(changes))
	return err
}

func printMarkdownDiff(out io.Writer, difference preview.Difference) error {
	var page strings.Builder
	fmt.Fprintf(&page, "### Fleet diff\n\n%s\n\n", diffSummary(difference.Changes))
	if len(difference.Problems) > 0 {
		var problems strings.Builder
		printProblems(&problems, difference.Problems, shownProblems)
		page.WriteString(fenced("text", problems.String()) + "\n")
	}
	for i, change := range difference.Changes {
		if page.Len() > markdownBytes {
			fmt.Fprintf(&page, "And %d more; `hubward diff` shows them all.\n", len(difference.Changes)-i)
			break
		}
		title := html.EscapeString(strings.Join(strings.Fields(changeTitle(change)), " "))
		body := fenced("diff", changeBody(change, cli.Palette{}))
		switch {
		case len(change.Objects) == 0:
			fmt.Fprintf(&page, "<p>%s</p>\n\n", title)
		case page.Len()+len(body) > markdownBytes:
			fmt.Fprintf(&page, "<p>%s (too long to show here)</p>\n\n", title)
		default:
			fmt.Fprintf(&page, "<details open><summary>%s</summary>\n\n%s\n</details>\n\n", title, body)
		}
	}
	_, err := io.WriteString(out, page.String())
	return err
}

// fenced makes a code block that no text inside it can end.
func fenced(language, text string) string {
	fence := "```"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	return fence + language + "\n" + text + fence + "\n"
}
