package manifest

import (
	"bytes"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// The annotations that Applications may have, as well as objects.
const (
	ArgoWave        = "argocd.argoproj.io/sync-wave"
	ArgoSyncOptions = "argocd.argoproj.io/sync-options"
)

const (
	argoHook         = "argocd.argoproj.io/hook"
	argoDeletePolicy = "argocd.argoproj.io/hook-delete-policy"
)

var keepingOption = regexp.MustCompile(`\b(Prune|Delete)=(false|confirm)\b`)

// helmHooks has Helm's names for Argo CD's hooks. Skip is never applied, as a test is not.
var helmHooks = map[string]string{
	"presync":    "pre-install,pre-upgrade",
	"sync":       "sync",
	"postsync":   "post-install,post-upgrade",
	"syncfail":   "sync-fail",
	"predelete":  "pre-delete",
	"postdelete": "post-delete",
	"skip":       "test",
}

// IsArgoHook reports whether a manifest, as JSON, is a hook by Argo CD's annotation. It decodes few.
func IsArgoHook(encoded []byte) bool {
	var object unstructured.Unstructured
	return bytes.Contains(encoded, []byte(argoHook+`"`)) && object.UnmarshalJSON(encoded) == nil && object.GetAnnotations()[argoHook] != ""
}

// argoMeaning is what the annotations ask for, in Hubward's and Helm's terms.
type argoMeaning struct {
	// Order is the wave as written, and is also a hook's weight.
	Order          string
	Keep, Recreate bool
	// Hooks and HookDeletePolicies are lists with commas. A name that Argo CD does not know stays as it is.
	Hooks, HookDeletePolicies string
	HookAfterHealthy, Skip    bool
}

// readArgo translates the annotations that get gives by name.
func readArgo(get func(name string) string) argoMeaning {
	options := get(ArgoSyncOptions)
	meaning := argoMeaning{
		Order: get(ArgoWave), HookDeletePolicies: get(argoDeletePolicy),
		Keep: keepingOption.MatchString(options), Recreate: strings.Contains(options, "Force=true"),
	}
	names := strings.Fields(strings.ReplaceAll(strings.ToLower(get(argoHook)), ",", " "))
	for i, name := range names {
		meaning.Skip = meaning.Skip || name == "skip"
		meaning.HookAfterHealthy = meaning.HookAfterHealthy || name == "postsync"
		if translated, known := helmHooks[name]; known {
			names[i] = translated
		}
	}
	meaning.Hooks = strings.Join(names, ",")
	return meaning
}
