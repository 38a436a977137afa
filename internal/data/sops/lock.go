package sops

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hubward/hubward/internal/limit"
)

// Lock says who can open a file. All of it is public, and its encoding is part of a spec.
type Lock struct {
	// Groups has the age recipients of each key group. Most files have one group.
	Groups [][]string `json:"groups,omitempty"`
	// Threshold is how many groups it takes, if that is more than one.
	Threshold int `json:"threshold,omitempty"`
	// Others are the file's types of key that Hubward lacks, such as pgp.
	Others []string `json:"others,omitempty"`
}

// Recipients returns those of all groups, sorted and each once.
func (l Lock) Recipients() []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(l.Groups...))))
}

// OpensWith reports whether the keys of some recipients are enough.
func (l Lock) OpensWith(recipients []string) bool {
	opened := 0
	for _, group := range l.Groups {
		if slices.ContainsFunc(group, func(recipient string) bool { return slices.Contains(recipients, recipient) }) {
			opened++
		}
	}
	return opened >= max(l.Threshold, 1)
}

// String completes "the file is encrypted for".
func (l Lock) String() string {
	text := ListRecipients(l.Recipients())
	if l.Threshold > 1 {
		text += fmt.Sprintf(", in %d key groups of which it takes %d", len(l.Groups), l.Threshold)
	}
	others := strings.Join(l.Others, " and ") + " keys, which Hubward does not support"
	switch {
	case len(l.Others) == 0:
		return text
	case len(l.Recipients()) == 0:
		return others
	}
	return text + ", and for " + others
}

// ListRecipients names the first few recipients for a message.
func ListRecipients(recipients []string) string {
	// A post-quantum recipient has two thousand characters.
	const most, longest = 4, 64
	if len(recipients) == 0 {
		return "no key"
	}
	var named []string
	for _, recipient := range recipients[:min(len(recipients), most)] {
		named = append(named, limit.Clip(recipient, longest))
	}
	text := strings.Join(named, ", ")
	if len(recipients) > most {
		text += fmt.Sprintf(" and %d more", len(recipients)-most)
	}
	return text
}
