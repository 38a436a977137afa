package wanted

import (
	"testing"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func TestASyncLetsNothingThroughThatCameAfterIt(t *testing.T) {
	with := func(content string, manual bool) *Targets {
		return &Targets{wanted: []*evaluate.App{{Name: "web", Digest: digest.Of([]byte(content)), Manual: manual}}}
	}
	held, removed := &Targets{Holds: []event.Hold{{App: "web"}}}, new(Targets)
	for name, c := range map[string]struct {
		then, now *Targets
		outdated  bool
	}{
		"the same content":       {with("1", true), with("1", true), false},
		"newer manual content":   {with("1", true), with("2", true), true},
		"newer ordinary content": {with("1", false), with("2", false), false},
		"a removal since":        {with("1", true), removed, true},
		"the same removal":       {removed, removed, false},
		"back after a removal":   {removed, with("1", true), true},
		"held since":             {with("1", true), held, false},
		"mended since":           {held, with("1", true), true},
		"removed after a hold":   {held, removed, true},
	} {
		if c.now.Outdates(v1alpha1.SyncRequest{App: "web", For: c.then.Of("web", "").Subject()}) != c.outdated {
			t.Errorf("%s: outdated should be %t", name, c.outdated)
		}
	}
}
