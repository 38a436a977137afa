package event

import (
	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Orders are all the suspensions and pins of one cluster. They travel apart from snapshots and ahead of them, so that
// they arrive while the control repo cannot be read.
type Orders struct {
	// Serial rises with each write of the hub's record, and follows the clock. An agent ignores a lower one.
	Serial uint64  `json:"serial"`
	Orders []Order `json:"orders"`
	// Taking has, in a status, the IDs of the orders that the agent has been sent and cannot vouch for yet. Any other that is missing has ended.
	Taking []string `json:"taking,omitempty"`
	// Sequence is that of the hub's release when an order last ended. An agent whose snapshot is older waits a moment for
	// a newer before it repairs, since that may have the fix that a person made by hand.
	Sequence uint64 `json:"sequence,omitempty"`
}

// Order is a person's order, as it concerns one cluster.
type Order struct {
	v1alpha1.Order `json:",inline"`
	// Pin is set for a pin.
	Pin *Pin `json:"pin,omitempty"`
}

// Pin says which content an app is to keep.
type Pin struct {
	// Content is the content ID, and Digest that of a spec which has it. Both are zero for a cluster that could not be asked,
	// whose agent then takes the last healthy content other than From.
	Content digest.Digest `json:"content,omitzero"`
	Digest  digest.Digest `json:"digest,omitzero"`
	// From is the content ID that the person went back from. It is zero if that was the app's removal, and while only Change is known.
	From digest.Digest `json:"from,omitzero"`
	// Change is the hub's change that the person went back from, where the hub could not name its content, as with git down and no cache.
	Change uint64 `json:"change,omitempty"`
}

// LacksFrom reports whether the hub has yet to name the content that the person went back from.
func (p *Pin) LacksFrom() bool { return p.From.IsZero() && p.Change != 0 }
