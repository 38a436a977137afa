package state

import (
	"cmp"
	"encoding/json"
	"time"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// History is an app's past on this cluster. Both lists have the oldest first.
type History struct {
	Revisions []Revision `json:"revisions,omitempty"`
	Repairs   []Repair   `json:"repairs,omitempty"`
}

// Ended returns the time of the last revision.
func (h *History) Ended() time.Time {
	if len(h.Revisions) == 0 {
		return time.Time{}
	}
	return h.Revisions[len(h.Revisions)-1].At
}

// Revision is one content that the app was to have, or its removal.
type Revision struct {
	// ID is zero until the spec has been read.
	ID digest.Digest `json:"id,omitzero"`
	// Digest is that of the spec that it came in, and Respec that of the last one with the same content, if that is another.
	Digest  digest.Digest `json:"digest,omitzero"`
	Respec  digest.Digest `json:"respec,omitzero"`
	Removal bool          `json:"removal,omitempty"`
	// Pin is the ID of the order that brought it, if one did.
	Pin string `json:"pin,omitempty"`
	// Found says that it is older than the history, and so has no time.
	Found bool      `json:"found,omitempty"`
	At    time.Time `json:"at,omitzero"`
	Origin
	Project string           `json:"project,omitempty"`
	Outcome v1alpha1.Outcome `json:"outcome"`
	Message string           `json:"message,omitempty"`
}

// Ref names the revision's content, by the last spec that had it.
func (r *Revision) Ref() ContentRef {
	return ContentRef{ID: r.ID, Digest: cmp.Or(r.Respec, r.Digest)}
}

// Origin is what the hub has said brought a content.
type Origin struct {
	Commit *v1alpha1.Commit `json:"commit,omitempty"`
	Cause  string           `json:"cause,omitempty"`
	Change uint64           `json:"change,omitempty"`
}

// Repair is the undoing of what one manager did to one object, however often.
type Repair struct {
	// Object is as the hub may see it.
	Object string `json:"object"`
	By     string `json:"by,omitempty"`
	// Fields are the first paths. Deleted says that the whole object was gone.
	Fields     []string `json:"fields,omitempty"`
	MoreFields bool     `json:"moreFields,omitempty"`
	Deleted    bool     `json:"deleted,omitempty"`
	// Others says that it also stands for the same manager's edits of other objects.
	Others  bool      `json:"others,omitempty"`
	Count   int       `json:"count"`
	At      time.Time `json:"at"`
	Project string    `json:"project,omitempty"`
}

// PutFormer stores the history of an app that has no record: one that was removed, or has had no release. It goes on the
// page of the app's record, so as to share the write that drops that.
func (s *Store) PutFormer(name string, history *History) {
	encoded := encode(history)
	s.mu.Lock()
	defer s.mu.Unlock()
	home := s.pageOf[name]
	if earlier := s.dropFormer(name); home == nil {
		home = earlier
	}
	if home == nil {
		home = s.pageWithRoom(len(encoded))
	}
	if home.former == nil {
		home.former = map[string]json.RawMessage{}
	}
	home.former[name], home.size, home.dirty = encoded, home.size+len(encoded), true
	s.issued++
	s.dirtied.Raise()
}

// DropFormer leaves such a history out of the next write of its page, and causes none.
func (s *Store) DropFormer(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.dropFormer(name)
}

func (s *Store) dropFormer(name string) (home *page) {
	for _, candidate := range s.pages {
		if encoded := candidate.former[name]; encoded != nil {
			home, candidate.size = candidate, candidate.size-len(encoded)
			delete(candidate.former, name)
		}
	}
	return home
}

// readFormer takes those of a page. Pages are read newest first, and a history that cannot be read is not worth stopping for.
func (stored *Stored) readFormer(from *page, former map[string]json.RawMessage) {
	from.former = former
	for name, encoded := range former {
		history := new(History)
		if stored.Former[name] != nil || json.Unmarshal(encoded, history) != nil {
			delete(former, name)
			continue
		}
		if stored.Former == nil {
			stored.Former = map[string]*History{}
		}
		stored.Former[name], from.size = history, from.size+len(encoded)
	}
}
