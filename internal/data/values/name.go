package values

import (
	"fmt"
	"strings"

	"github.com/hubward/hubward/internal/limit"
)

// Kubernetes' bounds on the names of objects and of namespaces.
const (
	longestName      = 253
	longestNamespace = 63
)

// Normalize makes text fit for a name, as Argo CD does: lower case, with a dash for each other character.
func Normalize(text string) string {
	name := strings.Map(func(r rune) rune {
		if isAlphanumeric(r) || r == '.' {
			return r
		}
		return '-'
	}, strings.ToLower(text))
	return strings.Trim(name[:min(len(name), longestName)], "-.")
}

// CheckName says why Kubernetes would refuse an object's name. It runs for every app, and so avoids
// the regular expressions of Kubernetes' own check.
func CheckName(name string) error {
	valid := len(name) <= longestName
	for label := range strings.SplitSeq(name, ".") {
		valid = valid && isLabel(label)
	}
	if valid {
		return nil
	}
	return invalidName(name, longestName, "digits, '-' and '.'")
}

// CheckNamespace says why Kubernetes would refuse a namespace's name.
func CheckNamespace(name string) error {
	if len(name) <= longestNamespace && isLabel(name) {
		return nil
	}
	return invalidName(name, longestNamespace, "digits and '-'")
}

func invalidName(name string, longest int, allowed string) error {
	return fmt.Errorf("%q is not a valid name: use up to %d lower-case letters, %s, with a letter or digit at each end",
		limit.Clip(name, longestName), longest, allowed)
}

func isLabel(label string) bool {
	return label != "" && label[0] != '-' && label[len(label)-1] != '-' &&
		!strings.ContainsFunc(label, func(r rune) bool { return !isAlphanumeric(r) && r != '-' })
}

func isAlphanumeric(r rune) bool { return r >= 'a' && r <= 'z' || r >= '0' && r <= '9' }
