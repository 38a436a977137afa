package build

import (
	"bytes"
	"slices"
	"strings"

	"github.com/hubward/hubward/internal/render"
)

// shortestInName keeps a value such as "web" or "true", which a name has by chance, from being masked in every status.
const shortestInName = 8

// secretsInNames returns the secrets that a render has put into its objects' names, but for those that the spec has anyway.
func (j *job) secretsInNames(rendered *render.Result) (found []string) {
	if len(rendered.Secrets) == 0 {
		return nil
	}
	var names strings.Builder
	for _, object := range rendered.Objects {
		names.WriteString(object.GetName() + "\x00")
	}
	for _, hook := range rendered.Hooks {
		names.WriteString(hook.Object.GetName() + hook.Object.GetGenerateName() + "\x00")
	}
	public, _ := j.spec.Encode() // It was decoded.
	for _, secret := range rendered.Secrets {
		for _, spelling := range []string{secret, strings.ToLower(secret)} {
			if len(spelling) >= shortestInName && !slices.Contains(found, spelling) && strings.Contains(names.String(), spelling) && !bytes.Contains(public, []byte(spelling)) {
				found = append(found, spelling)
			}
		}
	}
	return found
}
