// Package changelog says what each evaluation changed, and which commit brought an app its content. It does no I/O.
package changelog

import (
	"hash/fnv"
	"maps"
	"slices"
	"time"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Change is one evaluation that altered some app. Its JSON form is stored.
type Change struct {
	// ID is the sequence of the release that it came with.
	ID uint64 `json:"id"`
	// After is the ID of the change before it.
	After uint64    `json:"after,omitempty"`
	At    time.Time `json:"at"`
	// Commit is the control repo's. Pins names the inputs, and Before those of the release before it.
	Commit string        `json:"commit"`
	Pins   digest.Digest `json:"pins"`
	Before digest.Digest `json:"before,omitzero"`
	// Page names the record that has the inputs, once the change is filed.
	Page uint64 `json:"page,omitempty"`
	// Gap says that what came before it is not known, so that it may have changed any app.
	Gap bool `json:"gap,omitempty"`
	// Parts refer to Causes and Places by index, since a thousand of them may share one.
	Causes []Cause `json:"causes,omitempty"`
	Places []Names `json:"places,omitempty"`
	Parts  []Part  `json:"parts,omitempty"`
}

// Cause is what brought a change: a commit, something else, or with neither field nothing that is known.
type Cause struct {
	Commit *v1alpha1.Commit `json:"commit,omitempty"`
	Text   string           `json:"text,omitempty"`
}

// Effect says what became of the apps of a part.
type Effect string

// The effects.
const (
	Added   Effect = "added"
	Changed Effect = "changed"
	// Retuned apps have the same content under another policy, and Moved ones under another AppSet.
	Retuned Effect = "retuned"
	Moved   Effect = "moved"
	Removed Effect = "removed"
)

// Part is the apps of one AppSet, or one App, and of one project, that a change has done the same to.
type Part struct {
	AppSet  string `json:"appSet,omitempty"`
	Project string `json:"project,omitempty"`
	Effect  Effect `json:"effect"`
	Cause   int    `json:"cause,omitempty"`
	// It is about each of Apps on each of the clusters of its Place, less those in Except.
	Apps  Names `json:"apps"`
	Place int   `json:"place,omitempty"`
	// Sparse says that some of Apps were not on some of those clusters, or are excepted.
	Sparse bool `json:"sparse,omitempty"`
	// Except has marks, sorted. Vague says that there would be too many.
	Except []uint32 `json:"except,omitempty"`
	Vague  bool     `json:"vague,omitempty"`
}

// Key names the log that a part belongs to: that of its AppSet, or of its App.
func (p *Part) Key() string { return keyOf(p.AppSet, p.Apps.Some[0]) }

func keyOf(appSet, app string) string {
	if appSet == "" {
		return "/" + app
	}
	return appSet
}

// mark stands for an app on a cluster.
func mark(cluster, app string) uint32 {
	hash := fnv.New32a()
	hash.Write([]byte(cluster + "/" + app))
	return hash.Sum32()
}

// Names is a sorted list of names.
type Names struct {
	// Some has the first few of Count.
	Some  []string `json:"some"`
	Count int      `json:"count"`
	// List is the key of them all in a log's Lists, where they may have been dropped since. It is empty if Some has
	// them all, or they were too many.
	List string `json:"list,omitempty"`
}

// IsOpen reports whether the names were too many to list. A part then takes them for all there are, less its exceptions.
func (n Names) IsOpen() bool { return n.List == "" && n.Count > len(n.Some) }

// Log is changes, the oldest first. It never changes once it is shared.
type Log struct {
	Changes []*Change `json:"changes,omitempty"`
	// Lists has the long lists of names, each once however many changes share it.
	Lists map[string][]string `json:"lists,omitempty"`
	// Dropped is the time of the latest change that has been dropped, wholly or in part.
	Dropped time.Time `json:"dropped,omitzero"`
}

// All returns as many of the names as are known.
func (l *Log) All(names Names) []string {
	if list, kept := l.Lists[names.List]; kept {
		return list
	}
	return names.Some
}

// Last returns the ID of the latest change, or zero.
func (l *Log) Last() uint64 {
	if len(l.Changes) == 0 {
		return 0
	}
	return l.Changes[len(l.Changes)-1].ID
}

// With returns the log and, after it, those changes of a later one that it lacks.
func (l *Log) With(later *Log) *Log {
	if later.Last() <= l.Last() {
		return l
	}
	joined := &Log{Changes: slices.Clip(l.Changes), Lists: map[string][]string{}, Dropped: l.Dropped}
	for _, change := range later.Changes {
		if change.ID <= l.Last() {
			continue
		}
		if len(joined.Changes) > 0 && change.After != joined.Last() {
			gapped := *change
			gapped.Gap, change = true, &gapped
		}
		joined.Changes = append(joined.Changes, change)
	}
	if later.Dropped.After(l.Dropped) {
		joined.Dropped = later.Dropped
	}
	maps.Copy(joined.Lists, l.Lists)
	maps.Copy(joined.Lists, later.Lists)
	return joined
}
