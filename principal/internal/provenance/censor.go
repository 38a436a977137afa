package provenance

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/hubward/hubward/internal/evaluate/explain"
	"github.com/hubward/hubward/internal/kube/manifest"
)

// shortestSecret keeps a word such as "admin" under a key such as "secrets.user" from being masked everywhere.
const shortestSecret = 6

const secretWords = `passw|passphrase|secret|token|credential|stringdata|dockerconfig|(api|access|private|signing|encryption|license)[-_]?key`

var (
	secretKey = regexp.MustCompile(`(?i)` + secretWords + `|(^|[._-])(pass|pwd|dsn)$|tls\.key`)
	// secretText finds a key in PEM, a URL with a password, and a secret that is set within a file or a patch.
	secretText = regexp.MustCompile(`(?i)PRIVATE KEY-----|://[^/@\s]*:[^/@\s]+@|kind"?:\s*"?Secret|(` + secretWords + `)\w*["']?\s*[:=]`)
)

// censor masks what looks secret, and any other value that has such a secret in it.
type censor struct {
	everything bool
	// known are the secrets, longest first.
	known []string
}

func newCensor(everything bool, lists ...[]explain.Value) *censor {
	c := &censor{everything: everything}
	learn := func(text string, secret bool) string {
		if secret && len(text) >= shortestSecret {
			c.known = append(c.known, text)
		}
		return text
	}
	for _, value := range slices.Concat(lists...) {
		for _, write := range append([]explain.Write{value.Write}, value.Overrode...) {
			rewrite(write.Value, secretKey.MatchString(value.Key), learn)
		}
	}
	slices.SortFunc(c.known, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	return c
}

func (c *censor) hides(key string) bool { return c.everything || secretKey.MatchString(key) }

func (c *censor) value(key string, value any) any {
	if c.everything {
		return manifest.Mask
	}
	return rewrite(value, c.hides(key), func(text string, secret bool) string {
		if secret && text != "" {
			return manifest.Mask
		}
		return c.text(text)
	})
}

func (c *censor) text(text string) string {
	if secretText.MatchString(text) {
		return manifest.Mask
	}
	for _, secret := range c.known {
		text = strings.ReplaceAll(text, secret, manifest.Mask)
	}
	return text
}

// rewrite copies a value with each string edited, and each number under a secret key masked.
func rewrite(value any, secret bool, edit func(text string, secret bool) string) any {
	switch typed := value.(type) {
	case nil, bool:
		return value
	case string:
		return edit(typed, secret)
	case []any:
		items := make([]any, len(typed))
		for i, item := range typed {
			items[i] = rewrite(item, secret, edit)
		}
		return items
	case map[string]any:
		// An environment variable or a Helm parameter has its key in "name".
		name, _ := typed["name"].(string)
		members := make(map[string]any, len(typed))
		for key, member := range typed {
			telling := secretKey.MatchString(key) || key == "value" && secretKey.MatchString(name) || key == "data" && typed["kind"] == "Secret"
			members[key] = rewrite(member, secret || telling, edit)
		}
		return members
	}
	if secret {
		return manifest.Mask
	}
	return value
}
