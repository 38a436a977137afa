package apply

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hubward/hubward/internal/kube/ignore"
)

// ignoredIn returns the places in a live object that the rules name. With an error it returns those that it has found.
func ignoredIn(live *unstructured.Unstructured, rules ignore.Rules) ([]jsontext.Pointer, error) {
	pointers, err := rules.Find(live.Object)
	for _, fields := range trustedFields(live, rules) {
		pointers = appendLeaves(pointers, fields, live.Object, ownersOf(live), "")
	}
	return pointers, err
}

// trusts reports whether the rules leave a manager its fields. Hubward and Argo CD have those of the manifest itself.
func trusts(rules ignore.Rules, manager string) bool {
	return slices.Contains(rules.Managers, manager) &&
		!slices.Contains([]string{FieldManager, ArgoManager, argoProcessManager}, manager)
}

// trustedFields returns the FieldsV1 trees of the trusted managers, but for the status.
func trustedFields(live *unstructured.Unstructured, rules ignore.Rules) (trees []map[string]any) {
	if len(rules.Managers) == 0 {
		return nil
	}
	for _, entry := range managedFields(live) {
		manager, _ := entry["manager"].(string)
		if fields, _ := entry["fieldsV1"].(map[string]any); trusts(rules, manager) && entry["subresource"] != "status" {
			trees = append(trees, fields)
		}
	}
	return trees
}

// appendLeaves adds the values that a FieldsV1 tree has. Who has only made a map or an item does not have what others put in it.
func appendLeaves(pointers []jsontext.Pointer, fields map[string]any, value any, all owners, at jsontext.Pointer) []jsontext.Pointer {
	for element, below := range fields {
		if !strings.Contains(element, ":") || at == "" && element == "f:status" {
			continue
		}
		member, token := locate(value, element)
		switch children, _ := below.(map[string]any); {
		case member == nil:
		case len(children) > 0:
			pointers = appendLeaves(pointers, children, member, all.at(element), at.AppendToken(token))
		case !all.at(element).divide():
			pointers = append(pointers, at.AppendToken(token))
		}
	}
	return pointers
}
