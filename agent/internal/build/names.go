package build

import (
	"bytes"
	"slices"
	"strings"

	"github.com/hubward/hubward/internal/render"
)

// shortestInName keeps a value such as "web" or "true", which a name has by chance, from being masked in every status.
const shortestInName = 8

// secretsInNames returns the secrets that a render has put into its objects' names, namespaces, kinds or API versions,
// but for those that the spec has anyway.
func (j *job) secretsInNames(rendered *render.Result) (found []string) {
	if len(rendered.Secrets) == 0 {
		return nil
	}
	var names strings.Builder
	for _, object := range rendered.Objects {
		names.WriteString(render.ReferenceText(object))
	}
	for _, hook := range rendered.Hooks {
		names.WriteString(render.ReferenceText(hook.Object))
	}
	public, _ := j.spec.Encode() // It was decoded.
	for _, secret := range rendered.Secrets {
		lower := strings.ToLower(secret)
		if !strings.Contains(names.String(), secret) && !strings.Contains(names.String(), lower) {
			continue
		}
		// A kind is told in small letters as its resource, and an API version as its two parts.
		group, version, _ := strings.Cut(secret, "/")
		for _, spelling := range []string{secret, lower, group, version} {
			if len(spelling) >= shortestInName && !slices.Contains(found, spelling) && !bytes.Contains(public, []byte(spelling)) {
				found = append(found, spelling)
			}
		}
	}
	return found
}
