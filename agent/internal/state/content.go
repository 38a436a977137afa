package state

import (
	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/render"
)

// Content is a render, apart from its objects.
type Content struct {
	// Digest is that of the app's spec.
	Digest digest.Digest `json:"digest"`
	// ContentID names what the app was rendered from. State of release 1 has none until the spec is read again.
	ContentID digest.Digest `json:"contentID,omitzero"`
	// Renderer is the version of the agent that rendered it, or of a later one that was seen to render the same.
	Renderer string `json:"renderer,omitempty"`
	Policy   `json:"policy"`
	// Revision counts the releases that the app has had. The first is an install, and the rest are upgrades.
	Revision int `json:"revision"`
	// Capabilities names the cluster's version and APIs at the time, if the render depends on them.
	Capabilities string   `json:"capabilities,omitempty"`
	Hooks        []Hook   `json:"hooks,omitempty"`
	Warnings     []string `json:"warnings,omitempty"`
	// Replay is set for a chart that calls random or clock functions.
	Replay *Replay `json:"replay,omitempty"`
}

// Replay is a second render of the same content, whose random values can be repeated and are never applied. Other
// content that gives the same with those values differs in nothing that the chart can see.
type Replay struct {
	Chance *render.Chance `json:"chance"`
	// Hashes are those of the objects and hooks that came out otherwise than in the release.
	Hashes []digest.Digest `json:"hashes,omitempty"`
}
