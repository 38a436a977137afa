package manifest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const (
	helmWeight       = "helm.sh/hook-weight"
	helmDeletePolicy = "helm.sh/hook-delete-policy"
)

// hookNames has, by annotation, what each of its values is to Argo CD, which heeds their case. It ignores those with no name.
var hookNames = map[string]map[string]string{
	argoHook: {
		"PreSync": "presync", "Sync": "sync", "PostSync": "postsync", "SyncFail": "syncfail", "Skip": "skip",
		"PreDelete": "predelete", "PostDelete": "postdelete",
	},
	helmHook: {
		"pre-install": "presync", "pre-upgrade": "presync", "post-install": "postsync", "post-upgrade": "postsync",
		"pre-delete": "predelete", "post-delete": "postdelete",
		"crd-install": "", "pre-rollback": "", "post-rollback": "", "test": "", "test-success": "", "test-failure": "",
	},
	argoDeletePolicy: {"BeforeHookCreation": "before-hook-creation", "HookSucceeded": "hook-succeeded", "HookFailed": "hook-failed"},
	helmDeletePolicy: {"before-hook-creation": "before-hook-creation", "hook-succeeded": "hook-succeeded", "hook-failed": "hook-failed"},
}

// ArgoDirectivesOf reads an object's annotations as Argo CD does, which gives Helm's the meaning of its own.
func ArgoDirectivesOf(object *unstructured.Unstructured) Directives {
	r := argoReading{Directives: DirectivesOf(object), annotations: textsAt(object, "metadata", "annotations")}
	if weight, err := strconv.ParseInt(r.text(helmWeight), 10, 32); err == nil && r.Order == nil && r.annotations[v1alpha1.AnnotationOrder] == nil {
		r.Order = new(int(weight))
	}
	if r.annotations[argoHook] == nil && (r.annotations[helmHook] == nil || r.text(helmHook) == "crd-install") {
		r.Hooks = ""
		return r.Directives
	}

	names, helms := r.names(argoHook), r.names(helmHook)
	// Helm's hooks give way only on the same object, and those of a deletion never do.
	if slices.ContainsFunc(names, func(name string) bool { return !isDeleteHook(name) }) {
		helms = slices.DeleteFunc(helms, func(name string) bool { return !isDeleteHook(name) })
	}
	names = append(names, helms...)
	r.ArgoHook, r.HookAfterHealthy = true, slices.Contains(names, "postsync")
	r.Skip = slices.Contains(names, "skip") || len(names) == 0 && (len(r.Ignored) > 0 || r.Hooks == "")
	for i, name := range names {
		names[i] = helmHooks[name]
	}
	r.Hooks = cmp.Or(strings.Join(names, ","), helmHooks["skip"])
	r.HookDeletePolicies = strings.Join(append(r.names(argoDeletePolicy), r.names(helmDeletePolicy)...), ",")
	return r.Directives
}

// argoReading is the state of one ArgoDirectivesOf.
type argoReading struct {
	Directives
	annotations map[string]any
}

func (r *argoReading) text(key string) string {
	text, _ := r.annotations[key].(string)
	return text
}

// names translates an annotation's list. It notes what Argo CD does not know, and refuses a hook that looks misspelt.
func (r *argoReading) names(key string) (names []string) {
	for written := range strings.SplitSeq(r.text(key), ",") {
		written = strings.TrimSpace(written)
		switch name, known := hookNames[key][written]; {
		case name != "":
			names = append(names, name)
		case known, written == "":
		default:
			problem := fmt.Sprintf("annotation %s: Argo CD does not know %q", key, written)
			meant, likely := values.Nearest(written, maps.Keys(hookNames[key]))
			if likely && hookNames[key][meant] != "" && (key == argoHook || key == helmHook) {
				r.Mistake = &KeyError{Key: key, Message: fmt.Sprintf("%s; did you mean %q?", problem, meant)}
				names = append(names, hookNames[key][meant])
			} else {
				r.Ignored = append(r.Ignored, problem)
			}
		}
	}
	return names
}
