// Package mask keeps secrets out of what people read: errors, values, objects and diffs.
package mask

import (
	"regexp"
	"strings"
)

// Placeholder stands in for a secret value.
const Placeholder = "***"

const (
	secretWords = `passw(or)?d?|passphrase|secret|token|credentials?|stringdata|dockerconfig(json)?|(api|access|private|signing|encryption|license)[-_]?key`
	// shortWords are too common within other words to count anywhere but as a key's last part.
	shortWords = `(^|[._-])(pass|pwd|dsn)$|tls\.key`
)

var (
	// secretKey also matches keys such as secretName, whose values are harmless to hide where they stand.
	secretKey = regexp.MustCompile(`(?i)` + secretWords + `|` + shortWords)
	// credentialKey matches only the keys of secrets themselves, and not of their names or settings.
	credentialKey = regexp.MustCompile(`(?i)(` + secretWords + `)$|` + shortWords)
	// secretText finds a key in PEM, and a secret that is set within a file or a patch.
	secretText  = regexp.MustCompile(`(?i)PRIVATE KEY-----|kind"?:\s*"?Secret|(` + secretWords + `)\w*["']?\s*[:=]`)
	urlPassword = regexp.MustCompile(`(://[^/@\s:]*:)[^/@\s]+@`)
)

// IsSecretKey reports whether what is under a key, or a dotted path of keys, looks secret.
func IsSecretKey(key string) bool { return secretKey.MatchString(key) }

// holdsData reports whether a member of a map is the data of a Secret, or of Kustomize's generator of one.
func holdsData(parent map[string]any, key string) bool {
	return key == "stringData" || key == "literals" || key == "data" && parent["kind"] == "Secret"
}

// isNamed reports whether a pattern matches a member's key. An environment variable or a Helm parameter has its
// key in "name".
func isNamed(pattern *regexp.Regexp, parent map[string]any, key string) bool {
	name, _ := parent["name"].(string)
	return pattern.MatchString(key) || key == "value" && pattern.MatchString(name)
}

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
