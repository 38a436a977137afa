package window

import (
	"fmt"
	"iter"
	"time"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const horizon = limit.WindowHours * hour

// Description is a window as people are shown it.
type Description struct {
	// Name is a window's own. One of an AppProject has none, and goes by its place in the list.
	Name string `json:"name"`
	// Project is empty for a window of hubward.yaml.
	Project  string              `json:"project,omitempty"`
	Kind     v1alpha1.WindowKind `json:"kind"`
	Schedule string              `json:"schedule"`
	Duration string              `json:"duration"`
	TimeZone string              `json:"timeZone"`
	File     string              `json:"file"`
	Line     int                 `json:"line"`
}

// String names the window in a message.
func (d Description) String() string {
	if d.Project == "" {
		return d.Name
	}
	return d.Name + " of project " + d.Project
}

// Timing says when a window is active.
type Timing struct {
	// Starts is nil for a window that cannot be read, which is always active.
	Starts *Schedule
	Lasts  time.Duration
	Zone   *time.Location
	// ByClock measures Lasts on the zone's clock, as Argo CD does, and not in time that has passed.
	ByClock bool
}

// Window is one of ours or of an AppProject. It never changes.
type Window struct {
	Description
	Timing
	// Definition is equal for windows that are written alike, wherever they are.
	Definition digest.Digest
	// A nil selector has no say. The others must all match or, with AnySelector, at least one.
	Clusters         func(name string, keys values.Map) bool
	Apps, Namespaces func(name string) bool
	AnySelector      bool
	// ManualSync lets a plain sync pass it. Halts stops a release that is under way.
	ManualSync, Halts bool
}

// Unreadable stands for the windows of a project that has an error.
func Unreadable(project, file string, line int) *Window {
	return &Window{Description: Description{Name: "windows", Project: project, Kind: v1alpha1.WindowDeny, File: file, Line: line}}
}

// ID is equal for a window that a commit has left as it was.
func (w *Window) ID() string { return w.Project + "/" + w.Definition.Short() }

// CheckKind refuses anything but allow and deny.
func CheckKind(kind v1alpha1.WindowKind) error {
	if kind != v1alpha1.WindowAllow && kind != v1alpha1.WindowDeny {
		return fmt.Errorf("must be %s or %s, not %q", v1alpha1.WindowAllow, v1alpha1.WindowDeny, kind)
	}
	return nil
}

// CheckDuration refuses one that no window can have.
func CheckDuration(duration time.Duration) error {
	if duration < time.Second || duration > limit.WindowHours*time.Hour {
		return fmt.Errorf("must be from 1s to the limit of %dh, not %s", limit.WindowHours, duration)
	}
	return nil
}

func (w *Window) denies() bool { return w.Kind == v1alpha1.WindowDeny }

// covers takes a strayed cluster for one that the selector matches.
func (w *Window) covers(app Subject, keys values.Map, strayed bool) bool {
	some, all := false, true
	note := func(matches bool) { some, all = some || matches, all && matches }
	if w.Clusters != nil {
		note(strayed || w.Clusters(app.Cluster, keys))
	}
	if w.Apps != nil {
		note(w.Apps(app.Name))
	}
	if w.Namespaces != nil {
		note(w.Namespaces(app.Namespace))
	}
	if w.AnySelector {
		return some
	}
	return all
}

// spans yields the start and end of each time that the window is active, in order, from those that end after from
// to those that start before to. They may overlap.
func (t Timing) spans(from, to int64) iter.Seq2[int64, int64] {
	lasts := int64(t.Lasts / time.Second)
	return func(yield func(start, end int64) bool) {
		switch {
		case t.Starts == nil, t.Starts.isEveryMinute() && lasts >= minute:
			yield(from, to)
		case t.ByClock:
			t.spansByClock(from, to, lasts, yield)
		default:
			for start := range t.Starts.starts(t.Zone, from-lasts+1, to) {
				if !yield(start, start+lasts) {
					return
				}
			}
		}
	}
}

func (t Timing) spansByClock(from, to, lasts int64, yield func(start, end int64) bool) {
	for p := range periods(t.Zone, from, to) {
		for reading := range t.Starts.readings(p.from+p.offset-lasts+1, p.to+p.offset) {
			end := min(reading-p.offset+lasts, p.to)
			if !yield(max(reading-p.offset, p.from), end) {
				return
			} else if end == p.to {
				break
			}
		}
	}
}

// at reports whether the window is active at a time, and when that changes. It looks no further than to, which it then returns.
func (t Timing) at(now, to int64) (active bool, changes int64) {
	changes = now
	for start, end := range t.spans(now, to) {
		if start > changes && !active {
			return false, start
		} else if start > changes {
			break
		}
		if active, changes = true, max(changes, end); changes >= to {
			break
		}
	}
	if !active {
		return false, to
	}
	return true, min(changes, to)
}
