package forecast

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/hubward/hubward/cmd/internal/cli"
	"github.com/hubward/hubward/cmd/internal/preview"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Section is one part of a report, as people read it. Its lines are printable, and have no line breaks.
type Section struct {
	Title string
	Lines []string
}

// Sections returns those that have anything to say, the most pressing first.
func (r *Report) Sections() (sections []Section) {
	add := func(title string, groups ...[]Group) {
		if lines := linesOf(slices.Concat(groups...)); len(lines) > 0 {
			sections = append(sections, Section{title, lines})
		}
	}
	add("Refused", r.Refusals)
	add("Restarted", r.Restarts)
	add("Recreated", r.Recreations)
	add("Pruned", r.Prunes)
	add("Left behind", r.LeftBehind)
	add("Would wait", r.Approvals, r.Waits)
	add("Not checked", r.NotChecked)
	add("Warnings", r.Warnings)
	add("Hooks that run", r.Hooks)
	add("Notes", r.Notes)
	return sections
}

// Rest sums up the changes that no section lists. It is empty if there are none.
func (r *Report) Rest() string {
	var parts []string
	for _, one := range []struct {
		action v1alpha1.PlannedAction
		what   string
	}{{v1alpha1.PlannedCreate, "created"}, {v1alpha1.PlannedUpdate, "updated in place"}, {v1alpha1.PlannedMove, "passed to another app"}} {
		if count := r.Objects[one.action]; count > 0 {
			parts = append(parts, counted(count, anyObject)+agree(count, " is ", " are ")+one.what)
		}
	}
	if parts == nil {
		return ""
	}
	return "Across the fleet, " + strings.Join(parts, "; ") + "."
}

func linesOf(groups []Group) (lines []string) {
	for i, group := range groups {
		if i == 0 || !slices.Equal(group.Clusters, groups[i-1].Clusters) {
			where := "on " + preview.Clusters(group.Clusters)
			if len(group.Clusters) == 0 {
				where = "on any cluster"
			}
			lines = append(lines, oneLine(where))
		}
		lines = append(lines, "  "+oneLine(group.String()))
	}
	return lines
}

// String gives all but the clusters.
func (g Group) String() string {
	parts := []string{cli.SomeOf(g.Apps, len(g.Apps)), "", g.Message}
	if g.Object != nil {
		parts[1] = fmt.Sprintf("%s %s", g.Object.Kind, path.Join(g.Object.Namespace, g.Object.Name))
	}
	text := strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ": ")
	if g.NeedsApproval {
		text += " (after approval)"
	}
	return text
}

func oneLine(text string) string { return cli.Printable(strings.Join(strings.Fields(text), " ")) }
