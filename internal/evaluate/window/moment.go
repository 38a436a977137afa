package window

import (
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/hubward/hubward/internal/limit"
)

// Moment is how a set's windows stand from one time until the next at which any starts or ends. It is safe for
// concurrent use, and nil where there are no windows.
type Moment struct {
	set         *Set
	from, until int64
	standings   map[*Window]standing
	strayed     map[*Window][]string
	strays      Strays
	// shuts says that some app may find its windows closed.
	shuts bool

	mu sync.Mutex
	// closures are by the windows that apply, of which a fleet has few combinations.
	closures map[string]*Closure
}

type standing struct {
	index  uint32
	active bool
}

// Closure says why changes to an app wait.
type Closure struct {
	// Reason names a window, and says until when.
	Reason string
	// Opens is when all of the app's windows are next open. It is zero if no such time was found.
	Opens time.Time
	// ManualSync says that a plain sync passes, and Halts that a release which is under way stops.
	ManualSync, Halts bool
}

// At returns how the windows stand. The set may be nil.
func (s *Set) At(now time.Time, strays Strays) *Moment {
	if s == nil {
		return nil
	}
	m := &Moment{
		set: s, from: now.Unix(), until: now.Unix() + day, strays: strays,
		standings: map[*Window]standing{}, strayed: map[*Window][]string{}, closures: map[string]*Closure{},
	}
	for i, w := range s.All() {
		active, changes := w.at(m.from, m.until)
		m.standings[w], m.until, m.shuts = standing{uint32(i), active}, changes, m.shuts || active == w.denies()
		if stray := strays[w.ID()]; stray.Until > m.from {
			m.strayed[w], m.until = stray.Clusters, min(m.until, stray.Until)
		}
	}
	return m
}

// IsOf reports whether At would give the same.
func (m *Moment) IsOf(s *Set, now time.Time, strays Strays) bool {
	if m == nil || s == nil {
		return m == nil && s == nil
	}
	return m.set == s && m.from <= now.Unix() && now.Unix() < m.until &&
		maps.EqualFunc(m.strays, strays, func(a, b Stray) bool { return a.Until == b.Until && slices.Equal(a.Clusters, b.Clusters) })
}

// Until returns when the moment ends, or zero.
func (m *Moment) Until() time.Time {
	if m == nil {
		return time.Time{}
	}
	return time.Unix(m.until, 0)
}

// Shuts reports whether any app may find its windows closed.
func (m *Moment) Shuts() bool { return m != nil && m.shuts }

// IsActive reports whether the moment is within one of the set's windows.
func (m *Moment) IsActive(w *Window) bool { return m.standings[w].active }

// SameAs reports whether two moments have the same windows active, and the same ones not.
func (m *Moment) SameAs(other *Moment) bool {
	if m == nil || other == nil || m == other {
		return m == other
	}
	return slices.EqualFunc(m.set.All(), other.set.All(), func(a, b *Window) bool { return a.ID() == b.ID() && m.IsActive(a) == other.IsActive(b) })
}

// Strayed returns, sorted, the clusters that go with a window in spite of its selector.
func (m *Moment) Strayed(w *Window) []string { return m.strayed[w] }

// Closure returns nil if changes to an app may go out. An app that is moving is given as it was and as it will be.
func (m *Moment) Closure(app ...Subject) *Closure {
	if !m.Shuts() {
		return nil
	}
	var scopes []scope
	for _, one := range app {
		scopes = m.set.scopes(scopes, one, m.strayed)
	}
	var key []byte
	for _, windows := range scopes {
		key = binary.AppendUvarint(key, uint64(len(windows)))
		for _, w := range windows {
			key = binary.AppendUvarint(key, uint64(m.standings[w].index))
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	closure, known := m.closures[string(key)]
	if !known {
		closure = m.close(scopes)
		m.closures[string(key)] = closure
	}
	return closure
}

func (m *Moment) close(scopes []scope) *Closure {
	var shutting []*Window
	closure := &Closure{ManualSync: true}
	for _, windows := range scopes {
		shutting = append(shutting, m.shutting(windows)...)
	}
	if shutting == nil {
		return nil
	}
	for _, w := range shutting {
		closure.ManualSync, closure.Halts = closure.ManualSync && w.ManualSync, closure.Halts || w.Halts
	}
	w, until := shutting[0], "with no opening in sight"
	if w.Starts == nil {
		closure.Reason = fmt.Sprintf("the windows of project %s cannot be read, so changes wait until its error is mended", w.Project)
		return closure
	}
	if opens, found := opening(scopes, m.from); found {
		closure.Opens = time.Unix(opens, 0).UTC()
		until = "until " + ShowTime(closure.Opens.In(w.Zone))
	}
	if closure.Reason = fmt.Sprintf("changes wait for window %s %s", w, until); w.denies() {
		closure.Reason = fmt.Sprintf("window %s keeps changes back %s", w, until)
	}
	return closure
}

// ShowTime writes a time for a message.
func ShowTime(t time.Time) string {
	if t.Second() != 0 {
		return t.Format("Mon 2006-01-02 15:04:05 MST")
	}
	return t.Format("Mon 2006-01-02 15:04 MST")
}

// shutting returns the windows that close a scope: its active deny windows or else, if none is active, its allow windows.
func (m *Moment) shutting(windows scope) []*Window {
	var denying, awaited []*Window
	allowed := false
	for _, w := range windows {
		switch active := m.IsActive(w); {
		case w.denies() && active:
			denying = append(denying, w)
		case active:
			allowed = true
		case !w.denies():
			awaited = append(awaited, w)
		}
	}
	if denying != nil || allowed {
		return denying
	}
	return awaited
}

// opening returns the first time at which every scope is open.
func opening(scopes []scope, from int64) (opens int64, found bool) {
	opens, to := from, from+horizon
	for range limit.WindowHandovers {
		tried := opens
		for _, windows := range scopes {
			if opens = noSoonerThan(windows, opens, to); opens >= to {
				return 0, false
			}
		}
		if opens == tried {
			return opens, true
		}
	}
	return 0, false
}

// noSoonerThan returns now if a scope is open, and otherwise a later time before which it stays closed.
func noSoonerThan(windows scope, now, to int64) int64 {
	undenied, allowed, hasAllow := now, to, false
	for _, w := range windows {
		switch active, _ := w.at(now, now+1); {
		case w.denies() && active:
			_, ends := w.at(now, to)
			undenied = max(undenied, ends)
		case w.denies():
		case active:
			allowed, hasAllow = now, true
		case allowed > now:
			_, allowed = w.at(now, allowed)
			hasAllow = true
		}
	}
	if hasAllow {
		return max(undenied, allowed)
	}
	return undenied
}
