package render

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hubward/hubward/internal/manifest"
)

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
func (r *renderer) hookOf(object *unstructured.Unstructured) (*Hook, error) {
	directives := manifest.DirectivesOf(object)
	names := splitList(directives.Hooks)
	// Helm 2's crd-install only put definitions first, as happens here anyway.
	if len(names) == 0 || slices.Contains(names, "crd-install") {
		return nil, nil
	}
	hook := &Hook{Object: object}
	weight := cmp.Or(directives.HookWeight, "0")
	var err error
	if hook.Weight, err = strconv.Atoi(strings.TrimSpace(weight)); err != nil {
		r.warnf("%s: hook weight %q is not an integer, and counts as 0", manifest.KeyOf(object), weight)
	}
	for _, name := range names {
		its, known := phases[name]
		if !known {
			return nil, fmt.Errorf("%q is not a hook that Helm or Argo CD knows", name)
		}
		for _, phase := range its {
			if !slices.Contains(hook.Phases, phase) {
				hook.Phases = append(hook.Phases, phase)
			}
		}
	}
	hook.DeletePolicies = r.deletePolicies(object, directives.HookDeletePolicies)
	return hook, nil
}

func (r *renderer) deletePolicies(object *unstructured.Unstructured, names string) []DeletePolicy {
	var policies []DeletePolicy
	for _, name := range splitList(names) {
		var policy DeletePolicy
		switch strings.ReplaceAll(name, "-", "") {
		case "beforehookcreation":
			policy = BeforeHookCreation
		case "hooksucceeded":
			policy = HookSucceeded
		case "hookfailed":
			policy = HookFailed
		default:
			r.warnf("%s: hook delete policy %q is unknown, and has no effect", manifest.KeyOf(object), name)
			continue
		}
		if !slices.Contains(policies, policy) {
			policies = append(policies, policy)
		}
	}
	if len(policies) == 0 {
		return []DeletePolicy{BeforeHookCreation}
	}
	return policies
}
