package state

import (
	"slices"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/render"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Past is what a rollback needs to know of an app. It goes along with the app's other writes.
type Past struct {
	// Healthy says that the applied release has been seen healthy as it was applied, and Relapsed that it has failed soon after.
	Healthy  bool `json:"healthy,omitempty"`
	Relapsed bool `json:"relapsed,omitempty"`
	// Overwritten is set from when another release sets out to change the applied one's objects until some release is applied whole.
	Overwritten bool `json:"overwritten,omitempty"`
	// Earlier are the last few contents that were healthy and that nobody has gone back from, the newest first.
	Earlier []Earlier `json:"earlier,omitempty"`
	// Kept names the release on the shelf.
	Kept ContentRef `json:"kept,omitzero"`
	// LastRead is set while the last spec that a snapshot named, and that was read, is not that of the latest release.
	LastRead *Terms `json:"lastRead,omitempty"`
	// Spent has the IDs of the last few pins that a commit has ended.
	Spent []string `json:"spent,omitempty"`
}

// ForgetSince drops the contents that came after the one which an abort sends back. None of them completed its rollout.
func (p *Past) ForgetSince(content ContentRef) {
	p.Earlier = p.Earlier[max(0, slices.IndexFunc(p.Earlier, func(earlier Earlier) bool { return earlier.Is(content) })):]
}

// ContentRef names a content, and a spec that has it. What release 1 stored has no ID.
type ContentRef struct {
	ID     digest.Digest `json:"id,omitzero"`
	Digest digest.Digest `json:"digest,omitzero"`
}

// Is reports whether the two name one content. The zero value names none.
func (r ContentRef) Is(other ContentRef) bool {
	return !r.ID.IsZero() && r.ID == other.ID || !r.Digest.IsZero() && r.Digest == other.Digest
}

// IsZero reports whether it names no content.
func (r ContentRef) IsZero() bool { return r == ContentRef{} }

// Earlier is a content that an app has had, and the doubts that it was applied under.
type Earlier struct {
	ContentRef
	Doubts []string `json:"doubts,omitempty"`
}

// Bounds are the parts of a spec that are neither content nor policy, and shape what is made of a render.
type Bounds struct {
	Permit                   *v1alpha1.Permit            `json:"permit,omitempty"`
	IgnoreDifferences        []v1alpha1.IgnoreDifference `json:"ignoreDifferences,omitempty"`
	RespectIgnoreDifferences *bool                       `json:"respectIgnoreDifferences,omitempty"`
}

// Terms are all that a spec says apart from its content. Pinned content runs under those of the app's present spec.
type Terms struct {
	Of     ContentRef `json:"of"`
	Policy Policy     `json:"policy"`
	Bounds Bounds     `json:"bounds,omitzero"`
}

// Pinned says which pin a release was made for, and under the terms of which spec.
type Pinned struct {
	Order string     `json:"order,omitempty"`
	Under ContentRef `json:"under,omitzero"`
}

// Ref names the content.
func (c *Content) Ref() ContentRef { return ContentRef{ID: c.ContentID, Digest: c.Digest} }

// IsPinned reports whether the release was made for a pin.
func (c *Content) IsPinned() bool { return c.Pinned.Order != "" }

// Terms returns those that the content runs under.
func (c *Content) Terms() Terms {
	terms := Terms{Of: c.Ref(), Policy: c.Policy, Bounds: c.Bounds}
	if c.IsPinned() {
		terms.Of = c.Pinned.Under
	}
	return terms
}

// Moments are the phases whose hooks run with a release. One that it does not have is "".
type Moments struct{ Before, Among, After, Failed render.Phase }

// Moments follows Helm, which runs the rollback hooks of the release that it goes back to, and Argo CD, which runs no
// hook on a rollback.
func (r *Release) Moments() Moments {
	switch {
	case r.RollsBack:
		return Moments{Before: render.PreRollback, After: render.PostRollback}
	case r.Revision > 1:
		return Moments{render.PreUpgrade, render.Sync, render.PostUpgrade, render.SyncFail}
	}
	return Moments{render.PreInstall, render.Sync, render.PostInstall, render.SyncFail}
}

// IsForRollbacks reports whether the hook runs at no other time.
func (h Hook) IsForRollbacks() bool { return render.AreRollbacks(h.Phases) }
