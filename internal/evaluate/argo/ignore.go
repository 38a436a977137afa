package argo

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/hubward/hubward/internal/kube/ignore"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const respectOption = "RespectIgnoreDifferences=true"

// ignoreDifferences gives an app its rules, with the meaning that they have in Argo CD. It sets a field that the first
// release lacks only where that release would read the rule otherwise.
func (c *conversion) ignoreDifferences(into *v1alpha1.AppSpec) error {
	for i, rule := range c.from.Spec.IgnoreDifferences {
		rule.JSONPointers = slices.DeleteFunc(rule.JSONPointers, func(pointer string) bool {
			if !strings.HasPrefix(pointer, "/") {
				c.warnf(ignore.Field(i, "jsonPointers"), "%q does not start with /, and has no effect", pointer)
			}
			return !strings.HasPrefix(pointer, "/")
		})
		if err := ignore.Check(i, rule); err != nil {
			return err
		}
		if why := matchesNothing(rule); why != "" {
			c.warnf(ignore.Field(i), "the rule matches no object, as in Argo CD: %s", why)
			continue
		}
		isPattern := func(text string) bool { return text != "*" && ignore.IsGlob(text) }
		rule.Globs = rule.Group == "" || isPattern(rule.Group) || isPattern(rule.Kind)
		into.IgnoreDifferences = append(into.IgnoreDifferences, ignore.Simplify(rule))
	}
	if len(into.IgnoreDifferences) > 0 && !slices.Contains(c.from.Spec.SyncPolicy.SyncOptions, respectOption) {
		into.SyncPolicy.RespectIgnoreDifferences = new(false)
	}
	return nil
}

// matchesNothing says why, or is empty for a rule that may match.
func matchesNothing(rule v1alpha1.IgnoreDifference) string {
	switch {
	case rule.Kind == "":
		return `it has no kind; "*" is every kind`
	case rule.Name == "*" || rule.Namespace == "*":
		return "name and namespace are no globs; leave one out to match all"
	case rule.Group == "" && !ignore.IsGlob(rule.Kind) && !scheme.Scheme.Recognizes(corev1.SchemeGroupVersion.WithKind(rule.Kind)):
		return "no group means the core group, which has no " + rule.Kind
	}
	return ""
}
