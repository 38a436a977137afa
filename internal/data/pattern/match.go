package pattern

import "strings"

// Match reports whether a slash-separated name fits the pattern.
func (p *Pattern) Match(name string) (Captures, bool) {
	parts := strings.Split(name, "/")
	for _, one := range p.alternatives {
		m := matcher{repeats: one.repeats}
		if captured, matched := m.match(one.segments, parts, nil); matched {
			return captured, true
		}
	}
	return nil, false
}

type matcher struct {
	repeats bool
	// exhausted says that a ** has been tried at every length. An earlier one could only leave it less of the name,
	// so going back to that is of no use, and takes exponential time. A repeated capture is the exception.
	exhausted bool
}

func (m *matcher) match(segments []segment, parts []string, captured Captures) (Captures, bool) {
	if len(segments) == 0 {
		return captured, len(parts) == 0
	}
	if segments[0].isAnyDepth() {
		for skipped := 0; skipped <= len(parts) && !m.exhausted; skipped++ {
			if all, matched := m.match(segments[1:], parts[skipped:], captured); matched {
				return all, true
			}
		}
		m.exhausted = !m.repeats
		return nil, false
	}
	if len(parts) == 0 {
		return nil, false
	}
	captured, matched := segments[0].match(parts[0], captured)
	if !matched {
		return nil, false
	}
	return m.match(segments[1:], parts[1:], captured)
}
