package summary

import (
	"regexp"
	"slices"
	"strings"

	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// planMention finds the plan in the words with which agents of every release ask for an approval.
var planMention = regexp.MustCompile(`(?:deletion held: (?:the app is manual, and )?|hubward approve of )plan (\w+)`)

// planNotes says, for the ID of each of a cluster's plans, whether it is approved. An agent that is offline cannot know.
type planNotes map[string]bool

func notesOn(plans []v1alpha1.Plan) planNotes {
	notes := planNotes{}
	for _, plan := range plans {
		notes[plan.ID] = plan.Approval != nil
	}
	return notes
}

// about returns the plan whose approval a text asks for, or "".
func (n planNotes) about(text string) string {
	if len(n) == 0 || !strings.Contains(text, "hubward approve") {
		return ""
	}
	if match := planMention.FindStringSubmatch(text); match != nil {
		if _, listed := n[match[1]]; listed {
			return match[1]
		}
	}
	return ""
}

func (n planNotes) firstWarning(reported *v1alpha1.AppStatus) string {
	if reported == nil {
		return ""
	}
	for _, warning := range reported.Warnings {
		if n.about(warning) == "" {
			return warning
		}
	}
	return ""
}

// update returns a report that asks for no approval that has been given. It leaves the original as it is, since that is shared.
func (n planNotes) update(reported *v1alpha1.AppStatus) *v1alpha1.AppStatus {
	approved := func(text string) bool { return n[n.about(text)] }
	if reported == nil || !approved(reported.Message) && !slices.ContainsFunc(reported.Warnings, approved) {
		return reported
	}
	updated := *reported
	if updated.Warnings = slices.DeleteFunc(slices.Clone(reported.Warnings), approved); approved(reported.Message) {
		updated.Message = approvedMessage(n.about(reported.Message))
	}
	return &updated
}
