package state

import (
	"slices"
	"testing"

	"github.com/hubward/hubward/internal/data/digest"
)

func TestAnAbortRecallsEveryAttemptSinceTheContentThatItSendsBack(t *testing.T) {
	named := func(name string) Earlier { return Earlier{ContentRef: ContentRef{ID: digest.Of([]byte(name))}} }
	all := []Earlier{named("attempt"), named("completed"), named("older")}
	for to, want := range map[string][]Earlier{"completed": all[1:], "unknown": all} {
		past := Past{Earlier: all}
		past.ForgetSince(named(to).ContentRef)
		if !slices.EqualFunc(past.Earlier, want, func(a, b Earlier) bool { return a.Is(b.ContentRef) }) {
			t.Errorf("going back to %s leaves %v", to, past.Earlier)
		}
	}
}
