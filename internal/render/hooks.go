package render

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/internal/render/appspec"
)

// Phase is a moment at which hooks run.
type Phase string

// The phases, under Helm's names.
const (
	PreInstall   Phase = "pre-install"
	PostInstall  Phase = "post-install"
	PreUpgrade   Phase = "pre-upgrade"
	PostUpgrade  Phase = "post-upgrade"
	PreDelete    Phase = "pre-delete"
	PostDelete   Phase = "post-delete"
	PreRollback  Phase = "pre-rollback"
	PostRollback Phase = "post-rollback"
	// Sync hooks run among the objects, and SyncFail hooks when applying new content has failed. Helm has neither phase.
	Sync     Phase = "sync"
	SyncFail Phase = "sync-fail"
)

// IsRollback reports whether the phase is one of a rollback.
func (p Phase) IsRollback() bool { return p == PreRollback || p == PostRollback }

// AreRollbacks reports whether a hook of some phases runs on rollbacks alone.
func AreRollbacks(phases []Phase) bool {
	return len(phases) > 0 && !slices.ContainsFunc(phases, func(phase Phase) bool { return !phase.IsRollback() })
}

// DeletePolicy says when a hook's object is deleted.
type DeletePolicy string

// The delete policies, under Helm's names. Its third, before-hook-creation, holds for every hook that is not InPlace.
const (
	HookSucceeded DeletePolicy = "hook-succeeded"
	HookFailed    DeletePolicy = "hook-failed"
)

// Hook is an object that is created at certain moments rather than kept in place.
type Hook struct {
	// Object may have a generateName in place of a name.
	Object         *unstructured.Unstructured
	Phases         []Phase
	Weight         int
	DeletePolicies []DeletePolicy
	Manner
}

// Manner is how a hook that runs as under Argo CD differs from Helm's.
type Manner struct {
	// Argo says that it starts with the rest of its wave, and that its delete policies go by the whole sync.
	Argo bool `json:"argo,omitempty"`
	// AfterHealthy says that a post-install or post-upgrade hook waits until the app is healthy. Helm does not wait, and
	// some charts only get healthy through such a hook.
	AfterHealthy bool `json:"afterHealthy,omitempty"`
	// InPlace says that it is applied over the object of an earlier run, as its delete policies lack before-hook-creation.
	InPlace bool `json:"inPlace,omitempty"`
}

// DirectivesOf reads an object's annotations as its app means them.
func DirectivesOf(spec *appspec.Spec, object *unstructured.Unstructured) manifest.Directives {
	if spec.ArgoCD {
		return manifest.ArgoDirectivesOf(object)
	}
	return manifest.DirectivesOf(object)
}

// phases has every hook name in lower case. One with no phases never runs.
var phases = map[string][]Phase{
	"pre-install":   {PreInstall},
	"post-install":  {PostInstall},
	"pre-upgrade":   {PreUpgrade},
	"post-upgrade":  {PostUpgrade},
	"pre-delete":    {PreDelete},
	"post-delete":   {PostDelete},
	"pre-rollback":  {PreRollback},
	"post-rollback": {PostRollback},
	"test":          nil,
	"test-success":  nil,
	"test-failure":  nil,
	"sync":          {Sync},
	"sync-fail":     {SyncFail},
}

func splitList(text string) []string {
	return strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return r == ',' || r == ' ' || r == '\n' })
}

// helmDrops reports whether Argo CD never sees an object of a chart, as `helm template` does not know one of its hooks.
// One that looks misspelt stays, to be refused.
func (r *renderer) helmDrops(located manifest.Located) bool {
	for _, name := range splitList(located.Object.GetAnnotations()[helmHook]) {
		if _, known := helmsHooks[name]; !known && manifest.ArgoDirectivesOf(located.Object).Mistake == nil {
			r.warnf("%s %s is left out, since Helm knows no hook %q", located.Object.GetKind(), located.Object.GetName(), name)
			return true
		}
	}
	return false
}

// hookOf returns nil for an ordinary object, and a hook without phases for one that is never applied.
// It fails for an object that is to be applied, and whose directives have a mistake.
func (r *renderer) hookOf(object *unstructured.Unstructured) (*Hook, error) {
	directives := DirectivesOf(r.Spec, object)
	for _, problem := range directives.Ignored {
		r.warnf("%s: %s, and it has no effect", manifest.KeyOf(object), problem)
	}
	names := splitList(directives.Hooks)
	// Helm 2's crd-install only put definitions first, as happens here anyway.
	if len(names) == 0 || slices.Contains(names, "crd-install") {
		return nil, directives.Mistake
	}
	hook := &Hook{Object: object, Manner: Manner{Argo: directives.ArgoHook, AfterHealthy: directives.HookAfterHealthy}}
	weight := cmp.Or(directives.HookWeight, "0")
	var err error
	if hook.Weight, err = strconv.Atoi(strings.TrimSpace(weight)); err != nil && directives.Mistake == nil {
		r.warnf("%s: hook weight %q is not an integer, and counts as 0", manifest.KeyOf(object), weight)
	}
	for _, name := range names {
		its, known := phases[name]
		if !known {
			return nil, fmt.Errorf("%q is not a hook that Helm or Argo CD knows%s", name, values.SuggestIfLikely(name, maps.Keys(phases)))
		}
		for _, phase := range its {
			if !slices.Contains(hook.Phases, phase) {
				hook.Phases = append(hook.Phases, phase)
			}
		}
	}
	if len(hook.Phases) > 0 && directives.Mistake != nil {
		return nil, directives.Mistake
	}
	if len(hook.Phases) == 0 && directives.Skip {
		r.result.Skipped = append(r.result.Skipped, manifest.KeyOf(object))
	}
	r.readDeletePolicies(hook, directives.HookDeletePolicies)
	return hook, nil
}

func (r *renderer) readDeletePolicies(hook *Hook, names string) {
	replaced := false
	for _, name := range splitList(names) {
		switch strings.ReplaceAll(name, "-", "") {
		case "beforehookcreation":
			replaced = true
		case "hooksucceeded":
			hook.DeletePolicies = append(hook.DeletePolicies, HookSucceeded)
		case "hookfailed":
			hook.DeletePolicies = append(hook.DeletePolicies, HookFailed)
		default:
			r.warnf("%s: hook delete policy %q is unknown, and deletes nothing", manifest.KeyOf(hook.Object), name)
		}
	}
	hook.InPlace = hook.Argo && len(hook.DeletePolicies) > 0 && !replaced
}
