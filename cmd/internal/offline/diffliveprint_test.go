package offline

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hubward/hubward/cmd/internal/forecast"
)

func TestALongLivePlanFitsACommentAndKeepsEverySectionAsText(t *testing.T) {
	live := &forecast.Report{Summary: "<i>", NotChecked: []forecast.Group{{Message: "the cluster is offline", Clusters: []string{"west"}}}}
	for i := range 500 {
		live.Refusals = append(live.Refusals, forecast.Group{Message: fmt.Sprint(i, "\n```\n# @all ", strings.Repeat("`", 900)), Clusters: []string{"east"}})
	}
	var page strings.Builder
	if err := printMarkdownDiff(&page, diffReport{Live: live}); err != nil {
		t.Fatal(err)
	}
	got := page.String()
	if len(got) > markdownBytes || strings.Contains(got, "\n# @all") || strings.Contains(got, "<i>") ||
		!strings.Contains(got, "lines more\n"+strings.Repeat("`", 901)+"\n") || !strings.Contains(got, "the cluster is offline") {
		t.Errorf("%d bytes:\n%.3000s", len(got), got)
	}
}
