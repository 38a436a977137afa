package bundle

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/hubward/hubward/internal/kube/manifest"
)

// secretsScheme sends a value file through the helm-secrets plugin, which passes on one that is not encrypted as it is.
const secretsScheme = "secrets://"

// secretReference matches what the plugin's other backend, vals, would look up.
var secretReference = regexp.MustCompile(`\bref\+\w+://`)

// cutSecretsScheme returns the file that a name means, and whether the name has that scheme.
func cutSecretsScheme(name string) (file string, hasScheme bool, err error) {
	file, hasScheme = strings.CutPrefix(name, secretsScheme)
	plain := !strings.ContainsAny(file, "?!:") && strings.IndexAny(file, "/$") != 0
	if hasScheme && !plain || strings.HasPrefix(name, "secrets+") && strings.Contains(name, "://") {
		// The name is not quoted, since secrets+literal:// holds a secret.
		return "", true, fmt.Errorf("of the forms of helm-secrets only %sPATH is supported, with a path relative to the chart", secretsScheme)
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
