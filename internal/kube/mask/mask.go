// Package mask keeps secrets out of what people read: errors, values, objects and diffs.
package mask

import "strings"

// Placeholder stands in for a secret value.
const Placeholder = "***"

// URL returns a URL, however malformed, without its user, password and query. A user name can be a token.
func URL(text string) string {
	scheme, rest, found := strings.Cut(text, "://")
	if scheme += "://"; !found {
		scheme, rest = "", text
	}
	host := strings.LastIndex(rest, "@") + 1
	if strings.Contains(rest[:host], "?") {
		// Either the password has a ? or the query an @, and what is safe under one reading is secret under the other.
		return scheme + Placeholder
	}
	rest, _, _ = strings.Cut(rest[host:], "?")
	return scheme + rest
}
