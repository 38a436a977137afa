package publish

import (
	"testing"

	"github.com/hubward/hubward/internal/evaluate"
)

func TestOnlyASetOfPullRequestsMayStandWithNoApp(t *testing.T) {
	for name, test := range map[string]struct {
		set           *evaluate.AppSet
		renamed, want bool
	}{
		"a set that stands":       {set: &evaluate.AppSet{}, want: true},
		"one of pull requests":    {set: &evaluate.AppSet{PullRequests: true}, renamed: true},
		"one that is gone":        {},
		"one that may be renamed": {renamed: true, want: true},
	} {
		if got := shouldHaveApps(test.set, test.renamed); got != test.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
