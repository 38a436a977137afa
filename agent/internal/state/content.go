package state

import (
	"github.com/hubward/hubward/agent/internal/generated"
	"github.com/hubward/hubward/internal/data/digest"
)

// Content is a render, apart from its objects.
type Content struct {
	// Digest is that of the app's spec.
	Digest digest.Digest `json:"digest"`
	// ContentID names what the app was rendered from. State of release 1 has none until the spec is read again.
	ContentID digest.Digest `json:"contentID,omitzero"`
	// Values are those of the cluster that it was rendered from too.
	Values []Value `json:"values,omitempty"`
	// Renderer is the version of the agent that rendered it, or of a later one that was seen to render the same.
	Renderer string `json:"renderer,omitempty"`
	Policy   `json:"policy"`
	// Revision counts the releases that the app has had. The first is an install, and the rest are upgrades.
	Revision int `json:"revision"`
	// Rendered is the revision that its charts were told, where a rollback has given it a later one.
	Rendered int `json:"rendered,omitempty"`
	// Count is how many objects it had once it was applied. State of release 1 does not say.
	Count  int    `json:"count,omitempty"`
	Bounds Bounds `json:"bounds,omitzero"`
	Pinned Pinned `json:"pinned,omitzero"`
	// ArgoCD says that it was rendered as Argo CD would. A release that is kept may differ from its spec in that.
	ArgoCD bool `json:"argoCD,omitempty"`
	// Capabilities names the cluster's version and APIs at the time, if the render depends on them.
	Capabilities string   `json:"capabilities,omitempty"`
	Hooks        []Hook   `json:"hooks,omitempty"`
	Warnings     []string `json:"warnings,omitempty"`
	// Generated has the values of a chart's random and clock functions.
	Generated generated.Record `json:"generated,omitzero"`
	Helm      Helm             `json:"helm,omitzero"`
}
