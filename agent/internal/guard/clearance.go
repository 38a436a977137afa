package guard

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Clearance is the guard's leave to delete one very object. No other package can make one, and the zero value clears nothing.
type Clearance struct {
	ref state.Ref
	uid types.UID
}

// Object returns what may be deleted.
func (c Clearance) Object() (state.Ref, types.UID) { return c.ref, c.uid }

// Clearance returns the leave to delete an object that Decide had no objection to. One whose plan has just been
// approved gets it from the next decision, once the approval is on record.
func (d *Decision) Clearance(uid types.UID) (Clearance, bool) {
	clearance, cleared := d.cleared[uid]
	return clearance, cleared
}

// Replacement is an object that its own app deletes: a hook's, or one that is recreated.
type Replacement struct {
	App string
	state.Ref
	UID types.UID
	// Hash is that of the manifest that calls for the deletion, so that an approval covers no other.
	Hash digest.Digest
	// Why says what the deletion is for, and Data which PersistentVolumeClaim would lose by it, if any.
	Why, Data string
	// Adopted says that Hubward did not make the object, and Doubt which slip the deletion may follow from, if any.
	Adopted bool
	Doubt   string
}

// Replace clears a replacement, or returns the plan that it waits for.
func Replace(replacement Replacement, approvals []string) (Clearance, *v1alpha1.Plan) {
	var reasons []string
	object := func(objection string) {
		reasons = append(reasons, fmt.Sprintf("%s would be deleted, as %s, and %s", replacement.Ref, replacement.Why, objection))
	}
	if replacement.Data != "" {
		object("it " + replacement.Data)
	}
	if replacement.Adopted {
		object("it was not made by Hubward")
	}
	if replacement.Doubt != "" {
		object(slip(replacement.Doubt))
	}
	if reasons != nil {
		draft := newDraft()
		draft.add(App{Name: replacement.App}, Object{Ref: replacement.Ref, UID: replacement.UID, Data: replacement.Data}, reasons)
		draft.terms = append(draft.terms, replacement.Why+" "+replacement.Hash.String())
		if plan := draft.plan(); !slices.Contains(approvals, plan.ID) {
			return Clearance{}, &plan
		}
	}
	return Clearance{replacement.Ref, replacement.UID}, nil
}
