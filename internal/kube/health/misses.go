package health

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

var coreKinds = sync.OnceValue(func() *runtime.Scheme {
	scheme := runtime.NewScheme()
	_ = corev1.AddToScheme(scheme) // Adding to an empty scheme cannot fail.
	return scheme
})

// NearMisses returns the rules that match none of some kinds, and seem meant for one of them. That is no error, since
// a rule may be for a kind that is yet to come, and a few kinds really are in lower case.
func NearMisses(rules []v1alpha1.HealthRule, kinds map[schema.GroupKind]bool) (misses []RuleError) {
	sorted := slices.SortedFunc(maps.Keys(kinds), func(a, b schema.GroupKind) int { return strings.Compare(a.String(), b.String()) })
	for i, source := range rules {
		if slices.ContainsFunc(sorted, func(kind schema.GroupKind) bool {
			return coversGroup(source.Group, kind.Group) && (source.Kind == anyKind || source.Kind == kind.Kind)
		}) {
			continue
		}
		at := slices.IndexFunc(sorted, func(kind schema.GroupKind) bool {
			return isNearKind(source.Kind, kind.Kind) && isNearGroup(source, kind.Group)
		})
		if at < 0 {
			continue
		}
		miss := RuleError{Index: i, Field: "kind"}
		var meant []string
		if !coversGroup(source.Group, sorted[at].Group) {
			miss.Field, meant = "group", append(meant, fmt.Sprintf("group: %q", sorted[at].Group))
		}
		if source.Kind != anyKind && source.Kind != sorted[at].Kind {
			meant = append(meant, fmt.Sprintf("kind: %q", sorted[at].Kind))
		}
		miss.Message = fmt.Sprintf("the rule for %s matches no object; did you mean %s?", subjectOf(source), strings.Join(meant, " and "))
		misses = append(misses, miss)
	}
	return misses
}

func coversGroup(pattern, group string) bool {
	end, isWild := strings.CutPrefix(pattern, "*")
	return pattern == group || isWild && strings.HasSuffix(group, end)
}

func isNearKind(written, kind string) bool {
	plurals := []string{kind + "es", strings.TrimSuffix(kind, "y") + "ies"}
	return written == anyKind || values.WithinOneEdit(written, kind) ||
		slices.ContainsFunc(plurals, func(plural string) bool { return strings.EqualFold(written, plural) })
}

// isNearGroup is false for an unrelated group, since many have a Cluster or a Policy.
func isNearGroup(source v1alpha1.HealthRule, group string) bool {
	written := strings.TrimPrefix(source.Group, "*.")
	switch {
	case coversGroup(source.Group, group):
		return true
	case written == "":
		return source.Kind != anyKind && !coreKinds().Recognizes(corev1.SchemeGroupVersion.WithKind(source.Kind))
	case values.WithinOneEdit(written, group):
		return true
	}
	return source.Kind != anyKind && (strings.HasPrefix(group, written+".") || strings.HasSuffix(group, "."+written))
}
