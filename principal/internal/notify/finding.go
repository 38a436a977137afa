package notify

import (
	"slices"
	"time"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/summary"
)

// class is a kind of trouble. Findings of two classes are never one incident. It is stored.
type class string

const (
	classFailure    class = "failure"
	classMistake    class = "mistake"
	classOutage     class = "outage"
	classHold       class = "hold"
	classWave       class = "wave"
	classPlan       class = "plan"
	classOffline    class = "offline"
	classDrift      class = "drift"
	classSuspension class = "suspension"
	classPin        class = "pin"
	// classComplete is news, which has no end.
	classComplete class = "complete"
)

// pace says how long things must last before they count.
type pace time.Duration

// brief is for what the hub has decided, and only lets its consequences gather.
func (p pace) brief() time.Duration { return time.Duration(p) / 5 }

// usual is for what an agent or a plugin says, and may take back.
func (p pace) usual() time.Duration { return time.Duration(p) }

// patient outlasts a poll of a repo, and an agent's restart.
func (p pace) patient() time.Duration { return time.Duration(p) * 9 / 2 }

// rule is what sets a class apart.
type rule struct {
	// events are those under which a receiver gets it, the most fitting first.
	events []v1alpha1.NotificationEvent
	// start and end are how long it must have lasted, and have been gone.
	start, end func(pace) time.Duration
}

var rules = map[class]rule{
	classFailure:    {events(v1alpha1.EventFailed), pace.usual, pace.usual},
	classMistake:    {events(v1alpha1.EventHeld, v1alpha1.EventFailed), pace.usual, pace.usual},
	classOutage:     {events(v1alpha1.EventHeld), pace.patient, pace.usual},
	classHold:       {events(v1alpha1.EventHeld), pace.usual, pace.usual},
	classWave:       {events(v1alpha1.EventApproval), pace.brief, pace.brief},
	classPlan:       {events(v1alpha1.EventApproval), pace.usual, pace.usual},
	classOffline:    {events(v1alpha1.EventOffline), pace.patient, pace.usual},
	classDrift:      {events(v1alpha1.EventDrifted), pace.usual, pace.usual},
	classSuspension: {events(v1alpha1.EventSuspended), pace.brief, pace.brief},
	classPin:        {events(v1alpha1.EventPinned), pace.brief, pace.brief},
	classComplete:   {events(v1alpha1.EventComplete), pace.brief, pace.brief},
}

// haltRule is for the findings of classFailure that are about a whole rollout.
var haltRule = rule{events(v1alpha1.EventHalted, v1alpha1.EventFailed), pace.brief, pace.usual}

func events(all ...v1alpha1.NotificationEvent) []v1alpha1.NotificationEvent { return all }

// eventAmong returns the event by which a receiver that wants some gets the rule's findings, or nothing.
func (r rule) eventAmong(wanted []v1alpha1.NotificationEvent) v1alpha1.NotificationEvent {
	for _, event := range r.events {
		if slices.Contains(wanted, event) {
			return event
		}
	}
	return ""
}

// origin is enough of an app to tell which repos it comes from.
type origin struct {
	project, appSet string
	reads           *evaluate.ReadList
}

// finding is one thing that is wrong now, in one place, as one audience may see it.
type finding struct {
	class class
	origin
	cluster, app string
	// title is empty where it follows from the apps and clusters that have the finding.
	title, message string
	// causes are equal for findings with the same cause. links join findings whose causes may differ.
	causes, links []string
	since         time.Time
	// content is what the app has, so that a failure of the next content starts anew.
	content digest.Digest
	// earlier says that a gate keeps the latest content from the app.
	earlier bool

	// rollout is set for a finding that is about a change which is in its waves.
	rollout *stage
	// where has the clusters of a finding that is not of one, and named those of them that its audience is told.
	where, named []string
	// blame finds the change that brought it. It may be nil.
	blame func() change
}

// stage is how far one rollout had come.
type stage struct {
	// Episode is when it started, and is the same for all the AppSets that one commit changed.
	Episode int64  `json:"episode"`
	Wave    string `json:"wave,omitempty"`
	// Step is the serial of the event that has halted or completed it, if one has.
	Step int64 `json:"step,omitempty"`
	// Mended says that a halt has been seen to end. The next change, which shuts the wave again, does not undo that.
	Mended bool `json:"mended,omitempty"`
}

// change is a commit, and when it came. Either may be unknown.
type change struct {
	commit *v1alpha1.Commit
	at     time.Time
}

func (f *finding) change() change {
	if f.blame == nil {
		return change{}
	}
	return f.blame()
}

func (f *finding) isHalt() bool {
	return f.class == classFailure && f.rollout != nil && f.rollout.Step != 0
}

func (f *finding) rule() rule {
	if f.isHalt() {
		return haltRule
	}
	return rules[f.class]
}

// ripens returns when the finding has lasted long enough to be told.
func (f *finding) ripens(p pace) time.Time { return f.since.Add(f.rule().start(p)) }

// causesOf keeps only digests, since a message may be long.
func causesOf(message, cluster, app string) (causes []string) {
	for _, key := range summary.CauseKeys(message, cluster, app) {
		causes = append(causes, digest.Of([]byte(key)).Short())
	}
	return causes
}

// sooner returns the earlier of two times, of which a zero one means never.
func sooner(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
