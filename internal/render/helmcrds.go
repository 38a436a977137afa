package render

import (
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hubward/hubward/internal/kube/manifest"
)

// scaleKind is what discovery lists in an API for a definition's scale subresource.
const scaleKind = "Scale"

// withOwnAPIs returns the APIs that a cluster serves once the chart's crds/ are applied. `helm install` applies them
// before it renders. A sorted list stays sorted, so the chart renders alike before and after they arrive.
func (c *loadedChart) withOwnAPIs(apis []string) []string {
	var own []string
	// defined has each kind as "group/Kind".
	defined := map[string]bool{}
	for _, definition := range c.definitions {
		if kind, _, ok := DefinedKind(definition.Object); ok && !defined[kind.Group+"/"+kind.Kind] {
			defined[kind.Group+"/"+kind.Kind] = true
			own = append(own, servedAPIs(definition.Object, kind.Group, kind.Kind)...)
		}
	}
	if len(own) == 0 {
		return apis
	}
	all := slices.Concat(withoutKinds(apis, defined), own)
	slices.Sort(all)
	return slices.Compact(all)
}

func servedAPIs(definition *unstructured.Unstructured, group, kind string) (apis []string) {
	field, _, _ := unstructured.NestedFieldNoCopy(definition.Object, "spec", "versions")
	versions, _ := field.([]any)
	for _, item := range versions {
		version, _ := item.(map[string]any)
		if name, named := version["name"].(string); named && version["served"] == true {
			api := group + "/" + name
			apis = append(apis, api, api+"/"+kind)
			if scale, _, _ := unstructured.NestedFieldNoCopy(version, "subresources", "scale"); scale != nil {
				apis = append(apis, api+"/"+scaleKind)
			}
		}
	}
	return apis
}

// withoutKinds drops kinds in all of their versions, and the APIs that had no others.
func withoutKinds(apis []string, kinds map[string]bool) []string {
	lost, inUse := map[string]bool{}, map[string]bool{}
	var kept []string
	for _, name := range apis {
		if parts := strings.Split(name, "/"); len(parts) == 3 {
			api := parts[0] + "/" + parts[1]
			if kinds[parts[0]+"/"+parts[2]] {
				lost[api] = true
				continue
			}
			inUse[api] = inUse[api] || parts[2] != scaleKind
		}
		kept = append(kept, name)
	}
	return slices.DeleteFunc(kept, func(name string) bool {
		api := strings.TrimSuffix(name, "/"+scaleKind)
		return lost[api] && !inUse[api]
	})
}

// withOwnDefinitions adds to the answer of a lookup the definitions of crds/ that the cluster does not have yet.
func (c *loadedChart) withOwnDefinitions(found map[string]any, apiVersion, kind, name string) map[string]any {
	if kind != "CustomResourceDefinition" || name != "" && len(found) > 0 {
		return found
	}
	items, _ := found["items"].([]any)
	listed := map[string]bool{}
	for _, item := range items {
		listed[nameOf(item)] = true
	}
	for _, definition := range c.definitions {
		switch object := definition.Object; {
		case object.GetAPIVersion() != apiVersion || object.GetKind() != kind:
		case object.GetName() == name:
			return object.DeepCopy().Object
		case name == "" && !listed[object.GetName()]:
			items = append(items, object.DeepCopy().Object)
		}
	}
	if len(items) > len(listed) {
		slices.SortFunc(items, func(a, b any) int { return strings.Compare(nameOf(a), nameOf(b)) })
		found["items"] = items
	}
	return found
}

func nameOf(item any) string {
	object, _ := item.(map[string]any)
	name, _, _ := unstructured.NestedString(object, "metadata", "name")
	return name
}

// loadDefinitions reads crds/, of the chart and of the subcharts that are on, and adds their APIs to the templates' scope.
// Of several objects with one name Helm would create only the first.
func (c *loadedChart) loadDefinitions(scope common.Values) error {
	taken := map[manifest.Key]bool{}
	for _, file := range c.CRDObjects() {
		parsed, err := manifest.Parse(c.fileOf(file.File.Data), file.File.Data)
		if err != nil {
			return err
		}
		for _, object := range parsed {
			if key := manifest.KeyOf(object.Object); !taken[key] {
				taken[key], c.definitions = true, append(c.definitions, object)
			}
		}
	}
	if capabilities, found := scope["Capabilities"].(*common.Capabilities); found {
		capabilities.APIVersions = c.withOwnAPIs(capabilities.APIVersions)
	}
	return nil
}

// withDefinitions puts the objects of crds/ first, but for those that a template's would overwrite.
func (c *loadedChart) withDefinitions(objects []manifest.Located) []manifest.Located {
	if len(c.definitions) == 0 {
		return objects
	}
	taken := map[manifest.Key]bool{}
	for _, object := range objects {
		taken[manifest.KeyOf(object.Object)] = true
	}
	kept := slices.DeleteFunc(slices.Clone(c.definitions), func(object manifest.Located) bool { return taken[manifest.KeyOf(object.Object)] })
	return append(kept, objects...)
}
