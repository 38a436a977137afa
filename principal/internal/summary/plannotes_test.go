package summary

import (
	"slices"
	"testing"

	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func TestARequestForApprovalIsNoWarningAndEndsWithTheApproval(t *testing.T) {
	for _, request := range []string{
		"deletion held: plan 1a2b waits for hubward approve",
		"it renders no objects; deletion held: plan 1a2b waits until no app is held or fails to render, or for hubward approve",
		"deletion held: the app is manual, and plan 1a2b waits for hubward approve or hubward sync",
		"new content waits for hubward sync, or for hubward approve of plan 1a2b",
	} {
		reported := &v1alpha1.AppStatus{Message: request, Warnings: []string{request, "another"}}
		waiting := notesOn([]v1alpha1.Plan{{ID: "1a2b"}, {ID: "3c4d", Approval: new(v1alpha1.Approval)}})
		if waiting.firstWarning(reported) != "another" || waiting.update(reported) != reported {
			t.Errorf("while it waits, %q gives %+v", request, waiting.update(reported))
		}
		approved := notesOn([]v1alpha1.Plan{{ID: "1a2b", Approval: new(v1alpha1.Approval)}}).update(reported)
		if approved.Message != approvedMessage("1a2b") || !slices.Equal(approved.Warnings, []string{"another"}) || reported.Warnings[0] != request {
			t.Errorf("once approved, %q gives %+v", request, approved)
		}
		if notesOn([]v1alpha1.Plan{{ID: "3c4d"}}).firstWarning(reported) != request {
			t.Errorf("%q is hidden, though no plan stands for it", request)
		}
	}
}
