package model

import (
	"cmp"
	"errors"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/hubward/hubward/agent/internal/live"
	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/kube/health"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Live is what watches and discovery have told of the cluster. No method waits for the API server.
type Live interface {
	Get(object state.Ref) Observed
	// Last returns how an object was when it went, if that was not long ago.
	Last(key manifest.Key) (live.Object, bool)
	// Capabilities changes whenever the cluster's version or APIs do.
	Capabilities() string
	// Definition returns the name that a kind's CustomResourceDefinition would have, or "".
	Definition(kind schema.GroupKind) string
	// JudgeBy sets the user's health rules, and reports whether that has voided any verdict.
	JudgeBy(rules []v1alpha1.HealthRule) bool
}

// Observed is what the watches know of an object.
type Observed struct {
	live.Object
	Exists bool
	// Expired says that a Job which does not exist is not missing either; see Cluster.Look.
	Expired bool
	// Synced says that an object which was not seen does not exist. Until then Err is what is in the way, if anything.
	Synced bool
	Err    error
	// Unserved says that the cluster is known not to have the kind.
	Unserved bool
}

// IsPending reports whether the watch has yet to say anything.
func (o Observed) IsPending() bool { return !o.Exists && !o.Synced && o.Err == nil }

// IsMissing reports whether the object is known not to exist.
func (o Observed) IsMissing() bool { return !o.Exists && o.Synced }

// Matches reports whether the object is as the entry's apply left it.
func (o Observed) Matches(entry *state.Entry) bool {
	return o.Expired || o.Exists && o.UID == entry.UID && o.Fingerprint == entry.Fingerprint
}

// Judgement returns the object's health, also if it is not there.
func (o Observed) Judgement() health.Verdict {
	switch {
	case errors.Is(o.Err, live.ErrOutage) && o.Exists && o.Health != v1alpha1.HealthDegraded:
		return health.Verdict{Health: v1alpha1.HealthUnknown, Message: o.Err.Error()}
	case o.Exists, o.Expired:
		return o.Verdict
	case o.Synced:
		return health.Verdict{Health: v1alpha1.HealthProgressing, Message: "it is missing"}
	case o.Err != nil:
		return health.Verdict{Health: v1alpha1.HealthUnknown, Message: "it cannot be watched: " + o.Err.Error()}
	}
	return health.Verdict{Health: v1alpha1.HealthUnknown, Message: "it has not been read yet"}
}

// Recall adds what only the agent's record can tell: the health that an expired Job ended with, and whether the
// applied manifest leaves the object out. An annotation on the live object may be anyone's.
func (o *Observed) Recall(applied *state.Object, outcome state.Outcome) {
	if o.Expired = outcome.Expired && !o.Exists; o.Expired {
		if o.Verdict = (health.Verdict{Health: v1alpha1.HealthHealthy}); outcome.Failure != "" {
			o.Verdict = health.Verdict{Health: v1alpha1.HealthDegraded, Message: outcome.Failure}
		}
	}
	if (o.Exists || o.Expired) && o.Health != v1alpha1.HealthHealthy && manifest.IgnoresHealth(applied.Manifest) {
		o.Verdict = health.Verdict{Health: v1alpha1.HealthHealthy}
	}
}

// Look returns what is known of an entry's object. A Job that has gone by its ttlSecondsAfterFinished counts as still
// there, as it ended: made again, it would run for ever.
func (c *Cluster) Look(entry *state.Entry) Observed {
	seen := c.Live.Get(entry.Ref)
	seen.Recall(&entry.Object, c.outcome(entry, seen))
	return seen
}

// Unseen is the failure of a Job or Pod that nobody saw end.
const Unseen = "it went while the agent was not watching, so whether it succeeded is unknown"

const runAgain = "; hubward sync runs it again"

// outcome says how a Job has ended. It may do so while nobody watches, so only one seen to go unfinished runs again.
func (c *Cluster) outcome(entry *state.Entry, seen Observed) state.Outcome {
	outcome := entry.Outcome
	if !entry.Is(state.JobKind) || entry.Expired || entry.UID == "" {
		return outcome
	}
	last := seen.Object
	if !seen.Exists {
		last, _ = c.Live.Last(entry.Key())
	}
	if last.UID != entry.UID {
		last = live.Object{}
	} else {
		outcome.GivenTTL = last.Expires && !entry.Expires
	}
	if !entry.Expires && !outcome.GivenTTL {
		return outcome
	}
	switch last.Ending().Health {
	case v1alpha1.HealthProgressing:
		return outcome
	case v1alpha1.HealthHealthy:
		outcome.Succeeded = true
	case v1alpha1.HealthDegraded:
		outcome.Failure = cmp.Or(outcome.Failure, last.Message, "it has failed")
	}
	if outcome.Expired = seen.IsMissing(); outcome.Expired && !outcome.Succeeded {
		outcome.Failure = cmp.Or(outcome.Failure, Unseen+runAgain)
	}
	return outcome
}

// see is Look that also puts a Job's end on record.
func (a *App) see(entry *state.Entry) Observed {
	seen := a.cluster.Live.Get(entry.Ref)
	if seen.IsMissing() || seen.Exists && seen.UID == entry.UID {
		entry.Unconfirmed = false
	}
	if outcome := a.cluster.outcome(entry, seen); outcome != entry.Outcome {
		entry.Outcome, a.Unsaved = outcome, true
	}
	if (entry.Expires || entry.GivenTTL) && !entry.Expired && entry.UID != "" && seen.IsMissing() {
		entry.UID = ""
		a.Barrier = a.Save()
	}
	seen.Recall(&entry.Object, entry.Outcome)
	return seen
}
