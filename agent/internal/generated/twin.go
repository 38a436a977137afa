package generated

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var secretName = regexp.MustCompile(`(?i)secret|password`)

// pairTwins finds what checksums repeat. A template that is included for its checksum draws again, so under Helm the
// checksum is of a password that no Secret has. Here the second call gets the first one's answer.
func (t *Trace) pairTwins() {
	byOrigin, alike := map[string]*call{}, map[string][]*call{}
	for _, c := range t.calls {
		if c.isData() {
			byOrigin[c.Origin] = cmp.Or(byOrigin[c.Origin], c)
			alike[c.likeness()] = append(alike[c.likeness()], c)
		}
	}
	type turn struct {
		Place
		likeness string
	}
	turns := map[turn]int{}
	for _, c := range t.calls {
		candidates := alike[c.likeness()]
		if c.role > inChecksum || len(candidates) == 0 || len(c.spans) == 0 || c.spans[0].part != derived || t.isRestart(c) {
			continue
		}
		if twin := byOrigin[c.Origin]; slices.Contains(candidates, twin) && (c.role == inChecksum || !isClock(c.Function)) {
			c.twin = twin
		} else if c.role == inChecksum {
			// A named template leaves no origin, so its calls are paired in order.
			next := turn{c.spans[0].mark.Place, c.likeness()}
			c.twin = candidates[turns[next]%len(candidates)]
			turns[next]++
		}
	}
}

// isRestart reports whether a call's answer is hashed all by itself, which charts do to restart pods with each release.
func (t *Trace) isRestart(c *call) bool {
	at := c.spans[0]
	sum := fmt.Sprintf("%x", sha256.Sum256([]byte(partsOf(c.Draw)[whole])))
	return strings.Contains(t.textOf(at), sum) && !secretName.MatchString(at.path)
}

// likeness is the same for calls that may be twins. Arguments that may be random themselves are left out.
func (c *call) likeness() string {
	if isText(c.Function) || c.Function == "randInt" {
		return c.Args.String()
	}
	return c.Function
}
