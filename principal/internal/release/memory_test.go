package release

import (
	"testing"

	"github.com/hubward/hubward/internal/event"
)

func TestOnlyASequenceInAGapWasForgotten(t *testing.T) {
	release := &Release{Hub: "hub", Sequence: 20}
	release.NoteGap(&Release{Sequence: 10})
	for sequence, want := range map[uint64]bool{9: false, 10: false, 11: true, 19: true, 20: false, 21: false} {
		if got := release.Forgot(event.Position{Hub: "hub", Sequence: sequence}); got != want {
			t.Errorf("sequence %d: got %t", sequence, got)
		}
	}
	if release.Forgot(event.Position{Hub: "other", Sequence: 15}) || release.Restored().Forgot(event.Position{Hub: "hub", Sequence: 15}) {
		t.Error("another hub's sequence, or one that has been dealt with, counts as forgotten")
	}
	for range 2 * rememberedGaps {
		release.NoteGap(release)
	}
	if len(release.Gaps) != rememberedGaps {
		t.Errorf("it keeps %d gaps", len(release.Gaps))
	}
}

func TestAFormerHubIsAStrangerOnlyOnce(t *testing.T) {
	release, former := New(), event.Position{Hub: "former"}
	if release.IsStranger(event.Position{}) || release.IsStranger(event.Position{Hub: release.Hub}) || !release.IsStranger(former) {
		t.Error("only another hub is a stranger")
	}
	if release.NoteFormerHub(former.Hub); release.IsStranger(former) {
		t.Error("it is still a stranger")
	}
}
