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

// section is one entry of a diff, as people read it.
type section struct{ title, body string }

func sectionsOf(difference preview.Difference, palette cli.Palette) (sections []section) {
	for _, change := range difference.Policy {
		sections = append(sections, section{"policy: " + policyTitle(change), fieldsBody(change.Fields, palette)})
	}
	for _, change := range difference.Changes {
		sections = append(sections, section{changeTitle(change), changeBody(change, palette)})
	}
	for _, change := range difference.SameObjects {
		sections = append(sections, section{policyTitle(change), fieldsBody(change.Fields, palette)})
	}
	return sections
}

func diffSummary(difference preview.Difference) string {
	if difference.Empty() {
		return "No changes."
	}
	apps, clusters, unknown, same := map[string]bool{}, map[string]bool{}, map[string]bool{}, map[string]bool{}
	for _, change := range difference.Changes {
		if change.Action == preview.Unknown {
			unknown[change.App] = true
			continue
		}
		apps[change.App] = true
		for _, cluster := range change.Clusters {
			clusters[cluster] = true
		}
	}
	for _, change := range difference.SameObjects {
		for _, app := range change.Apps {
			same[app] = true
		}
	}
	var sentences []string
	if len(difference.Policy) > 0 {
		sentences = append(sentences, cli.Count(len(difference.Policy), "change")+" of policy.")
	}
	if len(apps) > 0 {
		sentences = append(sentences, fmt.Sprintf("Changes to %s on %s.", cli.Count(len(apps), "app"), cli.Count(len(clusters), "cluster")))
	}
	if len(same) > 0 {
		sentences = append(sentences, fmt.Sprintf("New inputs for %s give the same objects.", cli.Count(len(same), "app")))
	}
	if len(unknown) > 0 {
		sentences = append(sentences, cli.Count(len(unknown), "app")+" could not be compared.")
	}
	return strings.Join(sentences, " ")
}

func policyTitle(change preview.PolicyChange) string {
	title := change.Summary
	if len(change.Apps) > 0 {
		title = cli.SomeOf(change.Apps, len(change.Apps)) + ": " + title
	} else if change.AppSet != "" {
		title = "AppSet " + change.AppSet + ": " + title
	}
	if len(change.Clusters) > 0 {
		title += " (" + preview.Clusters(change.Clusters) + ")"
	}
	return cli.Printable(title)
}

func fieldsBody(fields []preview.FieldChange, palette cli.Palette) string {
	var body strings.Builder
	for _, field := range fields {
		body.WriteString(palette.Diff(field.Diff))
	}
	return body.String()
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
	if len(change.Windows) > 0 {
		names := make([]string, len(change.Windows))
		for i, w := range change.Windows {
			names[i] = w.String()
		}
		title += " (windows: " + strings.Join(names, ", ") + ")"
	}
	return cli.Printable(title)
}

func changeBody(change preview.Change, palette cli.Palette) string {
	var body strings.Builder
	if change.Note != "" {
		body.WriteString(cli.Printable(change.Note) + "\n")
	}
	for _, object := range change.Objects {
		body.WriteString(palette.Yellow(cli.Printable(fmt.Sprintf("@@ %s: %s @@", object.Key, object.Action))) + "\n")
		body.WriteString(palette.Diff(object.Diff))
	}
	return body.String()
}

func printDiff(out io.Writer, report diffReport) error {
	palette, difference := cli.PaletteFor(out), report.Difference
	if report.Live != nil {
		return printLive(out, report.Live, palette)
	}
	for _, one := range sectionsOf(difference, palette) {
		fmt.Fprintf(out, "%s\n%s\n", palette.Bold(one.title), one.body)
	}
	_, err := fmt.Fprintln(out, diffSummary(difference))
	return err
}

func printMarkdownDiff(out io.Writer, report diffReport) error {
	var page strings.Builder
	page.WriteString("### Fleet diff\n\n")
	if report.Live != nil {
		page.WriteString(markdownLive(report.Live, markdownBytes/2))
	}
	sections := sectionsOf(report.Difference, cli.Palette{})
	if report.Base.Fleet {
		sections = nil
	} else {
		page.WriteString(diffSummary(report.Difference) + "\n\n")
	}
	fmt.Fprintf(&page, "<p>%s</p>\n\n", htmlLine(report.sentence()))
	if len(report.Problems) > 0 {
		var problems strings.Builder
		printProblems(&problems, report.Problems, shownProblems)
		page.WriteString(fencedWithin(strings.Split(strings.TrimSuffix(problems.String(), "\n"), "\n"), markdownBytes/3) + "\n")
	}
	for i, one := range sections {
		if page.Len() > markdownBytes {
			fmt.Fprintf(&page, "And %d more; `hubward diff` shows them all.\n", len(sections)-i)
			break
		}
		switch title, body := htmlLine(one.title), fenced("diff", one.body); {
		case one.body == "":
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

// htmlLine keeps a text within its HTML block, which a blank line would end.
func htmlLine(text string) string { return html.EscapeString(strings.Join(strings.Fields(text), " ")) }

// fenced makes a code block that no text inside it can end.
func fenced(language, text string) string {
	fence := "```"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	return fence + language + "\n" + text + fence + "\n"
}
