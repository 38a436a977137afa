// Package cause tells which messages, from many clusters, say that the same thing is wrong.
package cause

import (
	"net/http"
	"path"
	"regexp"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
)

// Cause is a message in parts: those that say what is wrong, and those that differ from one place to the next though
// the same thing is wrong. Files with their lines, values, versions and codes are of the first kind.
type Cause []part

type part struct {
	text string
	// placeholder is set for a part that may differ.
	placeholder string
}

var (
	// incidental has a group for each of placeholders. Kubernetes makes the ends of names from these 27 characters, and
	// a hook's name ends in hex digits.
	incidental = regexp.MustCompile(`\b([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})\b` +
		`|\b(\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-]\d\d:\d\d))` +
		`|(\b\d{1,3}(?:\.\d{1,3}){3}(?::\d+)?\b|\[[0-9a-f]*:[0-9a-f]*:[0-9a-f:.]*\](?::\d+)?)` +
		`|-((?:(?:[bcdfghj-np-tv-xz24-9]{6,10}|\d{8})-|[0-9a-f]{5}-)?[bcdfghj-np-tv-xz24-9]{5}|[0-9a-f]{5}|\d{8})(?:$|[^\w./-]|\.$)`)
	placeholders = []string{"<uid>", "<time>", "<address>", "*"}
	duration     = regexp.MustCompile(`^(\d+h)?(\d+m)?[\d.]+m?s$`)

	// valueWords come before something that tells one mistake from another, and countWords before a count.
	valueWords = sets.New("value", "got", "line", "column", "offset", "code", "status", "error", "http", "port", "version", "number", "index", "signal", "with")
	countWords = sets.New("of", "termination", "active", "succeeded", "failed", "ready", "available", "updated", "current", "restarts", "count", "attempt", "generation")
	fileTypes  = sets.New(".yaml", ".yml", ".json", ".tpl", ".txt", ".env", ".toml", ".star", ".jsonnet", ".libsonnet")
)

const digits, punctuation = "0123456789", "\"'`()[]{},.:;"

// WithMessage adds the parts of a message. The names of its own cluster and app may be empty.
func (c Cause) WithMessage(message, cluster, app string) Cause {
	names := []part{{cluster, "<cluster>"}, {app, "<app>"}}
	if len(app) > len(cluster) {
		// An app may be named after its cluster.
		names[0], names[1] = names[1], names[0]
	}
	words := strings.SplitAfter(message, " ")
	for i, word := range words {
		core := strings.Trim(word, punctuation+" \n")
		before, after := "", ""
		if i > 0 {
			before = strings.ToLower(strings.Trim(words[i-1], punctuation+" "))
		}
		if i+1 < len(words) {
			after = words[i+1]
		}
		start := strings.Index(word, core)
		switch placeholder := placeholderFor(before, word, core, after); {
		case placeholder != "":
			c = append(c, part{text: word[:start]}, part{core, placeholder}, part{text: word[start+len(core):]})
		case isRatio(core) && !valueWords.Has(before):
			some, all, _ := strings.Cut(core, "/")
			c = append(c, part{text: word[:start]}, part{some, "<n>"}, part{text: "/"}, part{all, "<n>"}, part{text: word[start+len(core):]})
		case isPosition(core):
			c = append(c, part{text: word})
		default:
			c = c.withNames(word, names, !valueWords.Has(before))
		}
	}
	return c
}

// placeholderFor judges a whole word, whose core is without punctuation, by its neighbours.
func placeholderFor(before, word, core, after string) string {
	switch {
	case before == "plan" && len(core) > 5 && strings.Trim(core, digits+"abcdef") == "":
		return "<id>"
	case !strings.ContainsAny(core, digits) || valueWords.Has(before):
		return ""
	case before == "node":
		return "<node>"
	case strings.ContainsAny(word, `"'`):
		return ""
	case duration.MatchString(core):
		return "<time>"
	}
	number, err := strconv.ParseUint(core, 10, 31)
	// The scheduler counts nodes with "507 Insufficient cpu", which only looks like an HTTP status.
	status, _, _ := strings.Cut(http.StatusText(int(number)), " ")
	if err != nil || status != "" && status == strings.Trim(after, punctuation+" ") && status != "Insufficient" {
		return ""
	}
	if countsNext := strings.HasSuffix(word, core+" ") && after != ""; countsNext || countWords.Has(before) {
		return "<n>"
	}
	return ""
}

func isRatio(word string) bool {
	some, all, found := strings.Cut(word, "/")
	return found && some != "" && all != "" && strings.Trim(some+all, digits) == ""
}

// isPosition reports whether a word is a file with a line in it.
func isPosition(word string) bool {
	file := strings.TrimRight(word, digits+":")
	return strings.HasPrefix(word[len(file):], ":") && fileTypes.Has(path.Ext(file))
}

// withNames adds a text in which some names may stand as whole words. Unless it is a value, other things may differ in it too.
func (c Cause) withNames(text string, names []part, mayDiffer bool) Cause {
	if len(names) == 0 {
		return c.withIncidentals(text, mayDiffer)
	}
	name := names[0]
	for from := 0; name.text != ""; {
		skipped := strings.Index(text[from:], name.text)
		if skipped < 0 {
			break
		}
		start := from + skipped
		if end := start + len(name.text); isAlphanumeric(text, start-1) || isAlphanumeric(text, end) {
			from = start + 1
		} else {
			c = append(c.withNames(text[:start], names[1:], mayDiffer), name)
			text, from = text[end:], 0
		}
	}
	return c.withNames(text, names[1:], mayDiffer)
}

func isAlphanumeric(text string, at int) bool {
	return at >= 0 && at < len(text) && (text[at] >= '0' && text[at] <= '9' || text[at]|0x20 >= 'a' && text[at]|0x20 <= 'z')
}

func (c Cause) withIncidentals(text string, mayDiffer bool) Cause {
	const shortest = len("-x2k4z")
	end := 0
	if mayDiffer && len(text) >= shortest && strings.ContainsAny(text, digits+"-") {
		for _, match := range incidental.FindAllStringSubmatchIndex(text, -1) {
			for i, placeholder := range placeholders {
				if from, to := match[2*i+2], match[2*i+3]; from >= 0 {
					c, end = append(c, part{text: text[end:from]}, part{text[from:to], placeholder}), to
				}
			}
		}
	}
	return append(c, part{text: text[end:]})
}

// Key is the same for messages that have the same cause.
func (c Cause) Key() string {
	var key strings.Builder
	for _, part := range c {
		if part.placeholder != "" {
			key.WriteString("\x00" + part.placeholder)
		} else {
			key.WriteString(strings.ReplaceAll(part.text, "\x00", "\x00\x00"))
		}
	}
	return key.String()
}

// Widen makes the message true of another with the same key too.
func (c Cause) Widen(other Cause) {
	var theirs []string
	for _, part := range other {
		if part.placeholder != "" {
			theirs = append(theirs, part.text)
		}
	}
	for i := range c {
		if c[i].placeholder == "" {
			continue
		}
		if c[i].text != theirs[0] {
			c[i].text = c[i].placeholder
		}
		theirs = theirs[1:]
	}
}

func (c Cause) String() string {
	var message strings.Builder
	for _, part := range c {
		message.WriteString(part.text)
	}
	return message.String()
}
