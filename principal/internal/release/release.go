// Package release is the leader's word on what the fleet should have. From it, and the inputs that it pins,
// every replica derives the same snapshots.
//
// It is one record, written in one step, so that no crash and no change of leader can leave the commit,
// the guard and the rollouts out of step with each other.
package release

import (
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/internal/evaluate/rollout"
	"github.com/hubward/hubward/internal/evaluate/window"
	"github.com/hubward/hubward/internal/ops"
	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/changelog"
)

// rememberedCommits is how far back `hubward wait` can tell that a commit has been overtaken.
const rememberedCommits = 100

// Release never changes once it is saved.
type Release struct {
	Format int `json:"format"`
	// Hub is made once, with the first release. Sequence rises with each.
	Hub      string `json:"hub"`
	Sequence uint64 `json:"sequence"`
	// StoredIn is the UID of the Secret that the release was written to. One that is found in another was restored.
	StoredIn string `json:"storedIn,omitempty"`
	// Commits are the latest commits of the control repo that were evaluated, newest first.
	Commits []string `json:"commits,omitempty"`
	// Pins names the inputs of the latest evaluation. It is zero until there has been one.
	Pins digest.Digest `json:"pins,omitzero"`
	// Result is the ID of what those inputs came to, and Evaluator the version of Hubward that evaluated them.
	// A replica serves a release only if it comes to the same.
	Result    digest.Digest `json:"result,omitzero"`
	Evaluator string        `json:"evaluator,omitempty"`
	// Inputs has those pins, and the older ones that rollouts still need.
	Inputs map[digest.Digest]json.RawMessage `json:"inputs,omitempty"`
	// Charts has what each chart version held when it was first used, so that one which is overwritten is held.
	Charts source.ChartSums `json:"charts,omitempty"`
	// Family says which children each app of apps has, for when it does not render.
	Family json.RawMessage `json:"family,omitempty"`
	// RepoError says why the control repo could not be read at the last try.
	RepoError string `json:"repoError,omitempty"`
	// Refusal says why its head is not followed, where commits must be signed.
	Refusal *v1alpha1.Refusal `json:"refusal,omitempty"`
	// Guarded has, for each cluster, the AppSets whose apps may not be removed without approval.
	Guarded map[string][]string `json:"guarded,omitempty"`
	// Manual has, for each cluster whose agent would remove them unasked, the manual apps that it has and the
	// latest evaluation lacks, each with its AppSet.
	Manual   map[string]map[string]string `json:"manual,omitempty"`
	Rollouts map[string]*rollout.Progress `json:"rollouts,omitempty"`
	// Owners has the projects of apps that the latest evaluation lacks, and that some cluster may still have.
	Owners Owners `json:"owners,omitempty"`
	// Namespaces has in the same way those that apps have left, where windows go by namespace.
	Namespaces Owners `json:"namespaces,omitempty"`
	// Strays are the clusters that go with a closed window whose selector they have left.
	Strays window.Strays `json:"strays,omitempty"`
	// Emptied names, in order, the blank files of the latest evaluation that have had content.
	Emptied []string `json:"emptied,omitempty"`
	// Uncounted are the clusters, sorted, that have yet to report their apps since the hub's state was lost or put back.
	Uncounted []string `json:"uncounted,omitempty"`
	// Change is the ID of the latest change, in the history's sense.
	Change uint64 `json:"change,omitempty"`
	// Unfiled has the changes that the history is not known to have yet. They are written with the release, so that no crash loses one.
	Unfiled changelog.Log `json:"unfiled,omitzero"`
	// Gaps and FormerHubs tell from what an agent has seen that the hub has forgotten something.
	Gaps       []Gap    `json:"gaps,omitempty"`
	FormerHubs []string `json:"formerHubs,omitempty"`
}

// Draft returns a copy whose members can be replaced, and whose maps can be changed.
func (r *Release) Draft() *Release {
	draft := *r
	draft.Inputs = maps.Clone(r.Inputs)
	draft.Rollouts = maps.Clone(r.Rollouts)
	return &draft
}

// Restored returns what can be trusted of a release from a backup. The fleet may have moved on since, so none of
// its content may be served: not as the latest, and not to the waves that a rollout has yet to reach.
func (r *Release) Restored() *Release {
	restored := r.Draft()
	restored.Pins, restored.Result, restored.Gaps = digest.Digest{}, digest.Digest{}, nil
	for appSet, progress := range restored.Rollouts {
		progress = progress.Clone()
		progress.Completed, progress.RecallNamed = rollout.Content{}, false
		restored.Rollouts[appSet] = progress
	}
	return restored
}

// Pin makes an evaluation the latest.
func (r *Release) Pin(result *evaluate.Result, pins []byte) {
	commit := result.Commit
	r.Pins, r.Result, r.Evaluator = digest.Of(pins), result.ID(), ops.Version()
	if r.Inputs == nil {
		r.Inputs = map[digest.Digest]json.RawMessage{}
	}
	r.Inputs[r.Pins] = pins
	if !result.MapUnknown {
		r.Family = result.Family
	}
	if len(r.Commits) == 0 || r.Commits[0] != commit {
		older := slices.DeleteFunc(slices.Clone(r.Commits), func(other string) bool { return other == commit })
		r.Commits = append([]string{commit}, older[:min(len(older), rememberedCommits-1)]...)
	}
}

// DropUnusedInputs keeps the record from growing with history.
func (r *Release) DropUnusedInputs() {
	used := map[digest.Digest]bool{r.Pins: true}
	for _, progress := range r.Rollouts {
		used[progress.Current.Pins], used[progress.Completed.Pins] = true, true
	}
	for _, change := range r.Unfiled.Changes {
		used[change.Pins] = true
	}
	maps.DeleteFunc(r.Inputs, func(pins digest.Digest, _ json.RawMessage) bool { return !used[pins] })
}

// Follow gives a draft its place in the sequence. Following the clock means that a hub restored from an
// old backup still comes after everything that its agents have seen.
func (r *Release) Follow(previous *Release, now time.Time) {
	r.Sequence = max(previous.Sequence+1, uint64(max(now.UnixMilli(), 0)))
}
