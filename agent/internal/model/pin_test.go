package model

import (
	"slices"
	"testing"

	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/data/digest"
)

func TestAPinThatNamesAChangeLeavesOnlyWhatThatBrought(t *testing.T) {
	by := func(content string, change uint64) state.Revision {
		return state.Revision{ID: digest.Of([]byte(content)), Origin: state.Origin{Change: change}}
	}
	good, bad, unexplained := by("good", 4), by("bad", 5), by("bad", 0)
	for name, c := range map[string]struct {
		history []state.Revision
		change  uint64
		want    []state.ContentRef
	}{
		"it got the change":     {[]state.Revision{good, bad}, 5, []state.ContentRef{bad.Ref()}},
		"it is behind a wave":   {[]state.Revision{by("first", 0), good}, 5, nil},
		"an abort took it back": {[]state.Revision{good, bad, good}, 5, []state.ContentRef{bad.Ref()}},
		"it was not told why":   {[]state.Revision{good, unexplained}, 5, []state.ContentRef{bad.Ref()}},
		"no change is named":    {[]state.Revision{good, bad}, 0, nil},
	} {
		if got := broughtSince(c.history, c.change); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
