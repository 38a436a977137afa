package resourceproxy

import (
	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// AskRollback asks where a rollback would take an app, and what it would change. It changes nothing.
const AskRollback Question[RollbackQuery, RollbackReply] = "/v1/rollback"

// RollbackQuery names an app, and the content to go back to.
type RollbackQuery struct {
	App string `json:"app"`
	// Content and Digest are as in a pin. Both are zero for the last healthy content before the present one.
	Content digest.Digest `json:"content,omitzero"`
	Digest  digest.Digest `json:"digest,omitzero"`
	// Blobs are that spec and its bundles, in any order, for an agent that has said that it lacks the content. They
	// come with the question, since the replica that asks need not be the one that the agent fetches from.
	Blobs [][]byte `json:"blobs,omitempty"`
	// WithoutChanges asks only for From and To, which takes no render and no request to the cluster.
	WithoutChanges bool `json:"withoutChanges,omitempty"`
}

// RollbackReply is an agent's answer to a RollbackQuery.
type RollbackReply struct {
	// Refusal says why the app cannot go back there.
	Refusal string `json:"refusal,omitempty"`
	// From is the content that the app has or was last told to have, pins aside. It is nil for an app that is being
	// removed, and has no ID if its spec could not be read. To is nil if there is nothing to go back to.
	From *v1alpha1.Revision `json:"from,omitempty"`
	To   *v1alpha1.Revision `json:"to,omitempty"`
	// Lacks says that the changes are not known until the question comes with Blobs.
	Lacks bool `json:"lacks,omitempty"`
	// Notes, Changes and ChangeCount are those of an Effect.
	Notes       []string                `json:"notes,omitempty"`
	Changes     []v1alpha1.ObjectChange `json:"changes,omitempty"`
	ChangeCount int                     `json:"changeCount,omitempty"`
}
