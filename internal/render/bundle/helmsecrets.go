package bundle

import (
	"errors"
	"regexp"
	"strings"

	"github.com/hubward/hubward/internal/kube/manifest"
)

// secretsURL matches what sends a value file through the helm-secrets plugin, which passes on one that is not encrypted as it is.
// A ? makes the file optional. The key that some forms name is passed over, since the agent has its own.
var secretsURL = regexp.MustCompile(`^(?:secrets://(\?)?(?:sops!)?|secrets\+age-import(?:-kubernetes)?://(\?)?(?:sops!)?[^?!]+\?)`)

func withoutSecretsScheme(name string) string {
	if !strings.HasPrefix(name, "secrets") {
		return name
	}
	return secretsURL.ReplaceAllString(name, "")
}

func isOptionalSecret(name string) bool {
	match := secretsURL.FindStringSubmatch(name)
	return match != nil && match[1]+match[2] != ""
}

// secretReference matches what the plugin's other backend, vals, would look up.
var secretReference = regexp.MustCompile(`\bref\+\w+://`)

// cutSecretsScheme returns the file that a name means, and whether the name has that scheme.
func cutSecretsScheme(name string) (file string, hasScheme bool, err error) {
	file = withoutSecretsScheme(name)
	hasScheme = file != name
	plain := !strings.ContainsAny(file, "?!:") && strings.IndexAny(file, "/$") != 0
	if hasScheme && !plain || strings.HasPrefix(file, "secrets+") && strings.Contains(file, "://") {
		// The name is not quoted, since secrets+literal:// holds a secret.
		return "", true, errors.New("of the forms of helm-secrets only secrets://PATH and secrets+age-import://KEY?PATH are supported, with a path relative to the chart")
	}
	return file, hasScheme, nil
}

// refuseSecretReferences refuses a value file whose references would reach the chart in place of the secrets.
func refuseSecretReferences(made *part) error {
	files, err := Unpack(made.Data)
	for _, file := range append(files.In(AreaValues), files.In(AreaParameter)...) {
		if found := secretReference.Find(file.Data); found != nil {
			return manifest.Problemf(file.Name, lineOf(file.Data, string(found)), "references such as %s are not supported, since helm-secrets does not run", found)
		}
	}
	return err
}
