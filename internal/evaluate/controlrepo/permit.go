package controlrepo

import (
	"cmp"
	"path"
	"strconv"
	"strings"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/pattern"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/evaluate/tenancy"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// compilePermit gives nil for a document that has none.
func compilePermit(node *document.Node) (*v1alpha1.Permit, error) {
	written := node.Get("spec", "permit")
	if written.IsNull() {
		return nil, nil
	}
	var settings v1alpha1.AppSet
	if err := document.Decode(values.Map{"spec": values.Map{"permit": written.Value}}, &settings); err != nil {
		return nil, err
	}
	const field = "spec.permit."
	permit := settings.Spec.Permit
	for i, glob := range permit.Namespaces {
		if _, err := path.Match(glob, ""); err != nil || glob == "" || strings.Contains(glob, "{{") {
			return nil, document.FieldErrorf(field+"namespaces."+strconv.Itoa(i), "%q is not a glob; permit takes no templates", glob)
		}
	}
	for i, glob := range permit.DeniedNamespaces {
		if err := CheckNamespaceGlob(field+"deniedNamespaces."+strconv.Itoa(i), glob); err != nil {
			return nil, err
		}
	}
	for _, kinds := range []string{"namespacedKinds", "clusterKinds"} {
		if allow := written.Get(kinds, "allow"); allow != nil && len(allow.Items) == 0 {
			return nil, document.FieldErrorf(field+kinds+".allow", "it is empty; to allow every kind, take the line away")
		}
	}
	err := cmp.Or(
		CheckKinds(field+"namespacedKinds.allow", permit.NamespacedKinds.Allow), CheckKinds(field+"namespacedKinds.deny", permit.NamespacedKinds.Deny),
		CheckKinds(field+"clusterKinds.allow", permit.ClusterKinds.Allow), CheckKinds(field+"clusterKinds.deny", permit.ClusterKinds.Deny))
	if err != nil {
		return nil, err
	}
	return permit, nil
}

// CheckNamespaceGlob refuses a glob that cannot be matched, and so would deny nothing.
func CheckNamespaceGlob(field, glob string) error {
	if _, err := pattern.Parse(glob); err != nil || strings.ContainsAny(glob, "</") || strings.Contains(glob, "{{") {
		return document.FieldErrorf(field, "%q is not a glob for namespaces", glob)
	}
	return nil
}

// CheckKinds refuses a pattern that cannot be matched, and so would deny nothing.
func CheckKinds(field string, kinds []v1alpha1.KindPattern) error {
	for i, one := range kinds {
		field := field + "." + strconv.Itoa(i)
		if one.Kind == "" {
			return document.FieldErrorf(field, "a kind is required")
		}
		for _, glob := range []string{one.Group, one.Kind, one.Name} {
			if _, err := path.Match(glob, ""); err != nil || strings.Contains(glob, "{{") {
				return document.FieldErrorf(field, "%q is not a glob", glob)
			}
		}
	}
	return nil
}

// Scope returns what the set's apps may want, even if it has an error. Nil is anything.
func (s *AppSet) Scope() *v1alpha1.Permit {
	switch {
	case s.Team != nil:
		return tenancy.Both(s.Team.Team.Permit, s.Permit)
	case s.Reach != nil:
		return s.Reach()
	case s.Permit == nil && s.Ephemeral && s.Err == nil:
		// Each app has a namespace of its own, which is not known for one that fails.
		return &v1alpha1.Permit{Namespaces: []string{"*"}}
	}
	return s.Permit
}
