package render

import (
	"encoding/base64"
	"fmt"
	"regexp"
	"strings"
)

var secretKey = regexp.MustCompile(`(?i)(password|passwd|secret|token|apikey|accesskey|privatekey|credentials?)$`)

// secretsIn adds what may be secret in a document: the data of Secrets, the literals of their generators,
// and values under telling keys. Libraries quote their input in errors, and errors reach logs and status.
func secretsIn(secrets []string, value any, secret bool) []string {
	switch typed := value.(type) {
	case nil, bool:
	case []any:
		for _, item := range typed {
			secrets = secretsIn(secrets, item, secret)
		}
	case map[string]any:
		isSecret := typed["kind"] == "Secret"
		for key, item := range typed {
			_, isText := item.(string)
			secrets = secretsIn(secrets, item, secret || key == "stringData" || key == "literals" ||
				isSecret && key == "data" || isText && secretKey.MatchString(key))
		}
	default:
		if secret {
			secrets = secretLines(secrets, fmt.Sprint(typed))
		}
	}
	return secrets
}

// secretLines adds each line of a text, or its value if the line reads KEY=value.
func secretLines(secrets []string, text string) []string {
	secrets = append(secrets, base64.StdEncoding.EncodeToString([]byte(text)))
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		_, value, _ := strings.Cut(line, "=")
		secrets = append(secrets, line, value)
	}
	return secrets
}
