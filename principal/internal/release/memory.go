package release

import (
	"slices"

	"github.com/hubward/hubward/internal/event"
)

const (
	// rememberedGaps is for how many changes of leader an agent may stay away and still show that the hub was put back.
	rememberedGaps = 32
	rememberedHubs = 16
)

// Gap lies between the release that a leader found and the first that it wrote. There was no release in between, unless
// the hub's storage was put back to a snapshot, of which nothing else tells.
type Gap struct {
	After  uint64 `json:"after"`
	Before uint64 `json:"before"`
}

// NoteGap records that the release is the first of a leader which found the given one.
func (r *Release) NoteGap(found *Release) {
	r.Gaps = append(slices.Clone(r.Gaps[max(0, len(r.Gaps)+1-rememberedGaps):]), Gap{found.Sequence, r.Sequence})
}

// Forgot reports whether an agent has seen a release of this hub that the hub no longer knows of.
func (r *Release) Forgot(seen event.Position) bool {
	return seen.Hub == r.Hub && slices.ContainsFunc(r.Gaps, func(gap Gap) bool { return gap.After < seen.Sequence && seen.Sequence < gap.Before })
}

// IsStranger reports whether an agent has served a hub of which this one has not heard: the one before, whose state was lost.
func (r *Release) IsStranger(seen event.Position) bool {
	return seen.Hub != "" && seen.Hub != r.Hub && !slices.Contains(r.FormerHubs, seen.Hub)
}

// NoteFormerHub records that the loss of a hub has been dealt with.
func (r *Release) NoteFormerHub(hub string) {
	r.FormerHubs = append(slices.Clone(r.FormerHubs[max(0, len(r.FormerHubs)+1-rememberedHubs):]), hub)
}
