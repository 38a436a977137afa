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
)

// Phase is a moment at which hooks run.
type Phase string

// The phases, under Helm's names.
const (
	PreInstall  Phase = "pre-install"
	PostInstall Phase = "post-install"
	PreUpgrade  Phase = "pre-upgrade"
	PostUpgrade Phase = "post-upgrade"
	PreDelete   Phase = "pre-delete"
	PostDelete  Phase = "post-delete"
	// SyncFail hooks run when applying new content has failed. Helm has no such phase.
	SyncFail Phase = "sync-fail"
)

// DeletePolicy says when a hook's object is deleted.
type DeletePolicy string

// The delete policies, under Helm's names. Its third, before-hook-creation, holds for every hook.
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
}

// phases has every hook name in lower case. One with no phases never runs.
var phases = map[string][]Phase{
	"pre-install":   {PreInstall},
	"post-install":  {PostInstall},
	"pre-upgrade":   {PreUpgrade},
	"post-upgrade":  {PostUpgrade},
	"pre-delete":    {PreDelete},
	"post-delete":   {PostDelete},
	"pre-rollback":  nil,
	"post-rollback": nil,
	"test":          nil,
	"test-success":  nil,
	"test-failure":  nil,
	"sync-fail":     {SyncFail},
}

func splitList(text string) []string {
	return strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return r == ',' || r == ' ' || r == '\n' })
}

// hookOf returns nil for an ordinary object, and a hook without phases for one that is never applied.
// It fails for an object that is to be applied, and whose directives have a mistake.
func (r *renderer) hookOf(object *unstructured.Unstructured) (*Hook, error) {
	directives := manifest.DirectivesOf(object)
	names := splitList(directives.Hooks)
	// Helm 2's crd-install only put definitions first, as happens here anyway.
	if len(names) == 0 || slices.Contains(names, "crd-install") {
		return nil, directives.Mistake
	}
	hook := &Hook{Object: object}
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
	hook.DeletePolicies = r.deletePolicies(object, directives.HookDeletePolicies)
	return hook, nil
}

func (r *renderer) deletePolicies(object *unstructured.Unstructured, names string) []DeletePolicy {
	var policies []DeletePolicy
	for _, name := range splitList(names) {
		switch strings.ReplaceAll(name, "-", "") {
		case "beforehookcreation":
		case "hooksucceeded":
			policies = append(policies, HookSucceeded)
		case "hookfailed":
			policies = append(policies, HookFailed)
		default:
			r.warnf("%s: hook delete policy %q is unknown, and deletes nothing", manifest.KeyOf(object), name)
		}
	}
	return policies
}
