// Package rollout decides which clusters may have an AppSet's new content. Everything here is a pure
// function of the progress so far, what the clusters report, and the time.
package rollout

import (
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const (
	historyLength = 20
	// NamedClusters is how many clusters a status names; the rest are counted.
	NamedClusters = 10
)

// Progress is the stored state of one AppSet's rollout. But for those that have strayed, it names clusters only while it is active.
type Progress struct {
	ID        string    `json:"id"`
	StartedAt time.Time `json:"startedAt"`
	// Spec is kept so that the removal of the whole AppSet can follow its waves too.
	Spec      v1alpha1.Rollout `json:"spec"`
	Current   Content          `json:"current"`
	Completed Content          `json:"completed"`

	Phase    v1alpha1.RolloutPhase     `json:"phase"`
	Paused   bool                      `json:"paused,omitempty"`
	Wave     string                    `json:"wave,omitempty"`
	Failures []v1alpha1.ClusterFailure `json:"failures,omitempty"`
	// Halt says why the rollout halted.
	Halt  string         `json:"halt,omitempty"`
	Waves []WaveProgress `json:"waves,omitempty"`
	// Rollback is set while an abort that the rollout made by itself is in force.
	Rollback         *v1alpha1.AutomaticRollback  `json:"rollback,omitempty"`
	EarlierRollbacks []v1alpha1.AutomaticRollback `json:"earlierRollbacks,omitempty"`
	// Checks are the results as people are shown them. No wave passes on these.
	Checks []v1alpha1.CheckStatus `json:"checks,omitempty"`
	// Brought are the clusters, sorted, on which the change brings new apps that are known not to have been there before.
	Brought []string `json:"brought,omitempty"`
	// Named says that the clusters which were given a change are recorded by name. The first release stored only cursors.
	Named bool `json:"named,omitempty"`
	// Ahead are the clusters, sorted, that were given a change which never completed. Only an abort takes them back.
	Ahead []string `json:"ahead,omitempty"`
	// Strayed has the clusters that have left a manual wave, each with that wave. They go with it until it is next approved.
	Strayed map[string]string `json:"strayed,omitempty"`
	// Suspected says that the rollout may have been stopped in a past that the hub has lost.
	Suspected bool `json:"suspected,omitempty"`
	// FormerNames are those that the AppSet has had since it last completed, and that some agents still know it by.
	FormerNames []string `json:"formerNames,omitempty"`

	// Attempts are the last few commits that brought a change which has not completed. They outlast a revert.
	Attempts []string `json:"attempts,omitempty"`

	// Recalled are the clusters, sorted, that an abort has sent back and that have yet to be seen healthy there.
	// RecallNamed says that it has them all, which it does not after an abort by the first release, or a restore.
	Recalled    []string `json:"recalled,omitempty"`
	RecallNamed bool     `json:"recallNamed,omitempty"`
	// AbortedIn is the lowest sequence of a release that has the last abort.
	AbortedIn uint64 `json:"abortedIn,omitempty"`

	// Turn counts the steps that people and the waves have taken, and Placed is a digest of the waves and who is in them.
	Turn   int64         `json:"turn,omitempty"`
	Placed digest.Digest `json:"placed,omitzero"`

	// Handled is the serial of the last request that was looked at, and Refusal says why it was not carried out.
	Handled int64  `json:"handled,omitempty"`
	Refusal string `json:"refusal,omitempty"`
	// Outcomes are those of the last few requests, since one step may handle several.
	Outcomes []Outcome               `json:"outcomes,omitempty"`
	History  []v1alpha1.RolloutEvent `json:"history,omitempty"`
}

// New returns the progress of an AppSet that has had no change yet.
func New() *Progress { return &Progress{Phase: v1alpha1.RolloutComplete} }

// Content names what an AppSet resolved to across the fleet. The zero value is content that is not known.
type Content struct {
	ID     digest.Digest `json:"id,omitzero"`
	Commit string        `json:"commit,omitempty"`
	// Pins names the inputs from which it can be rebuilt.
	Pins digest.Digest `json:"pins,omitzero"`
	// AppSet is the set's name at those inputs, if it has been renamed since.
	AppSet string `json:"appSet,omitempty"`
	// Altered says that this version of Hubward makes something else of those inputs.
	Altered bool `json:"altered,omitempty"`
}

// WaveProgress is how far one wave has got.
type WaveProgress struct {
	Name string `json:"name"`
	// Released clusters have the current content. Superseded ones got an earlier change that never completed.
	Released   Cursor `json:"released,omitzero"`
	Superseded Cursor `json:"superseded,omitzero"`
	// Clusters are those, sorted, that were given the current content. They stay in the wave whatever the map says.
	Clusters []string `json:"clusters,omitempty"`
	// Asked says that the wave has come to need approval.
	Asked    bool `json:"asked,omitempty"`
	Approved bool `json:"approved,omitempty"`
	Passed   bool `json:"passed,omitempty"`
	// Forced says that a person passed the wave, so that its failures no longer count.
	Forced bool `json:"forced,omitempty"`
	// MostHealthy is the most clusters that were healthy at once, and ProgressAt when that last rose.
	MostHealthy  int       `json:"mostHealthy,omitempty"`
	ProgressAt   time.Time `json:"progressAt,omitzero"`
	HealthySince time.Time `json:"healthySince,omitzero"`
	// Shut says that a window or an order keeps the change from one of its clusters, so that its timeout stands still.
	Shut bool `json:"shut,omitempty"`
	// HasSoaked says that a soak has begun, even if it was broken off.
	HasSoaked bool `json:"hasSoaked,omitempty"`
	// SoakCut is when a person last ended a soak whose checks had yet to give their last answer.
	SoakCut time.Time `json:"soakCut,omitzero"`
	// FailedChecks are sorted by cluster.
	FailedChecks []FailedCheck `json:"failedChecks,omitempty"`
}

// Cursor is a set of a wave's clusters. They are released in order of name, so one name stands for them all.
type Cursor struct {
	All     bool   `json:"all,omitempty"`
	Through string `json:"through,omitempty"`
}

// Has reports whether the set has a cluster.
func (c Cursor) Has(cluster string) bool { return c.All || cluster <= c.Through }

func (c Cursor) union(other Cursor) Cursor {
	if c.All || other.All {
		return Cursor{All: true}
	}
	return Cursor{Through: max(c.Through, other.Through)}
}

// Serving is what a cluster is to be sent.
type Serving int

// A cluster gets the new content, or the last that completed, or keeps whatever it has.
const (
	ServeCurrent Serving = iota
	ServeCompleted
	ServeHold
)

// Serves says what a cluster of the named wave gets.
func (p *Progress) Serves(wave, cluster string) Serving {
	if p.Phase == v1alpha1.RolloutComplete {
		return ServeCurrent
	}
	switch progress := p.wave(wave); {
	case progress == nil, p.Suspected:
		return ServeHold
	case p.given(*progress).Has(cluster):
		return ServeCurrent
	case sortedNames(p.Ahead).Has(cluster) || progress.Superseded.Has(cluster):
		return ServeHold
	default:
		return ServeCompleted
	}
}

// Active reports whether some cluster may still lack the current content.
func (p *Progress) Active() bool { return p.Phase != v1alpha1.RolloutComplete }

// Stopped reports whether the rollout goes no further until someone resumes it.
func (p *Progress) Stopped() bool {
	return p.Paused || p.Phase == v1alpha1.RolloutHalted || p.Phase == v1alpha1.RolloutAborted
}

// Clone returns a copy that can be changed.
func (p *Progress) Clone() *Progress {
	clone := *p
	clone.Waves = slices.Clone(p.Waves)
	clone.History = slices.Clone(p.History)
	return &clone
}

func (p *Progress) wave(name string) *WaveProgress {
	for i := range p.Waves {
		if p.Waves[i].Name == name {
			return &p.Waves[i]
		}
	}
	return nil
}

func (p *Progress) record(now time.Time, by, reason, format string, args ...any) {
	if reason != reasonRefused {
		p.Turn++
	}
	serial := now.UnixMilli()
	if len(p.History) > 0 {
		serial = max(serial, p.History[len(p.History)-1].Serial+1)
	}
	p.History = append(p.History, v1alpha1.RolloutEvent{
		Serial: serial, At: metav1.NewTime(now.Truncate(time.Second)), By: by, Reason: reason, Message: fmt.Sprintf(format, args...),
	})
	p.History = p.History[max(0, len(p.History)-historyLength):]
}

// withLatest returns the last few of a list and one more, and leaves the list as it is, since releases share it.
func withLatest[T any](list []T, latest T) []T {
	return append(slices.Clip(list[max(0, len(list)+1-historyLength):]), latest)
}
