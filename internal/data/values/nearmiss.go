package values

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// NearMiss describes a key or value that may decide whether the selector matches, and that differs from the selector's
// only in what Fold leaves out. It returns "" if there is none.
func (s Selector) NearMiss(keys Map) string {
	var miss string
	for _, r := range s {
		exact, loose := r.Matches(keys), r.misspelt(keys)
		switch {
		case loose == "" && !exact:
			return ""
		case loose == "":
		case miss == "":
			miss = fmt.Sprintf("%s differs only in spelling from what the selector %s names", loose, r)
		}
	}
	return miss
}

// NearlyMatches reports whether the selector would match, were the keys spelt as it spells them.
func (s Selector) NearlyMatches(keys Map) bool {
	return !slices.ContainsFunc(s, func(r Requirement) bool { return r.Matches(keys) == (r.misspelt(keys) != "") })
}

// misspelt returns the key, and its value, whose spelling alone reverses the requirement's verdict, or "".
func (r Requirement) misspelt(keys Map) string {
	key := r.Key
	value, exists := Lookup(keys, key)
	if !exists {
		if key, value = lookupAlike(keys, r.Key); value == nil {
			return ""
		}
		key = strconv.QuoteToASCII(key)
	}
	if r.Operator == metav1.LabelSelectorOpExists || r.Operator == metav1.LabelSelectorOpDoesNotExist {
		if exists {
			return ""
		}
		// The selector says nothing of the value, which may be a secret.
		return "the key " + key
	}
	text := Text(value)
	if exists && slices.Contains(r.Values, text) || !slices.ContainsFunc(r.Values, func(wanted string) bool { return alike(wanted, text) }) {
		return ""
	}
	return key + ": " + strconv.QuoteToASCII(text)
}

// lookupAlike finds a dotted key under another spelling. Of several it takes the lowest, so that every run agrees.
func lookupAlike(keys Map, dotted string) (found string, value any) {
	head, rest, nested := strings.Cut(dotted, ".")
	for key, member := range keys {
		if members, isMap := member.(Map); nested && isMap && alike(key, head) {
			var below string
			below, member = lookupAlike(members, rest)
			key += "." + below
		} else if !alike(key, dotted) {
			continue
		}
		if member != nil && (value == nil || key < found) {
			found, value = key, member
		}
	}
	return found, value
}

func alike(a, b string) bool { return Fold(a) == Fold(b) }
