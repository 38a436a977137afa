package helmrelease

import (
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hubward/hubward/internal/kube/diff"
	"github.com/hubward/hubward/internal/kube/manifest"
)

// IsDelicate reports whether an object is a Secret or runs pods.
func IsDelicate(object *unstructured.Unstructured) bool {
	return len(delicateOf(object).values) > 0 || manifest.IsSecret(object)
}

// Changes returns the paths at which applying a manifest would change a Secret or restart pods. It gives no values.
// Before has the manifests that Helm may have applied, the deployed one first, and live is nil if the object has gone.
func Changes(wanted, live *unstructured.Unstructured, before ...*unstructured.Unstructured) []string {
	if live == nil {
		live = before[0]
	}
	// The cluster has the last word: a person or a failed upgrade may have changed what the record says.
	want, have := delicateOf(wanted), delicateOf(live)
	changed, deployed := map[string]bool{}, delicateOf(before[0])
	for path, value := range want.values {
		// The API server drops some zero values and keeps others, such as runAsUser's.
		if !diff.Contains(have.values[path], value) || have.values[path] == nil && deployed.values[path] == nil {
			changed[path] = true
		}
	}
	for _, applied := range before {
		// Of what the manifest lacks, only Helm's goes. Defaults and the fields of others stay.
		for path := range delicateOf(applied).values {
			if want.values[path] == nil && have.values[path] != nil {
				changed[path] = true
			}
		}
	}
	for path, names := range want.orders {
		if !slices.Equal(among(names, have.orders[path]), among(have.orders[path], names)) {
			changed[path+" (order)"] = true
		}
	}
	return slices.Sorted(maps.Keys(changed))
}

func among(names, others []string) []string {
	known := make(map[string]bool, len(others))
	for _, name := range others {
		known[name] = true
	}
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !known[name] })
}

// fields has values by path, and the order of each list whose items go by name.
type fields struct {
	values map[string]any
	orders map[string][]string
}

// delicateOf returns a Secret's data, or an object's pod templates and what cannot change without replacing the pods.
func delicateOf(object *unstructured.Unstructured) fields {
	f := fields{values: map[string]any{}, orders: map[string][]string{}}
	spec, _ := object.Object["spec"].(map[string]any)
	switch {
	case manifest.IsSecret(object):
		f.add("type", object.Object["type"])
		data, _ := object.Object["data"].(map[string]any)
		for key, value := range data {
			text, _ := value.(string)
			if decoded, err := base64.StdEncoding.DecodeString(text); err == nil {
				text = string(decoded)
			}
			// Quoted, an empty value differs from none, and no value is taken for a quantity.
			f.add("data."+key, strconv.Quote(text))
		}
	case spec["containers"] != nil:
		f.add("spec", spec)
	default:
		if f.addTemplates("spec", spec); len(f.values) > 0 {
			f.add("spec.selector", spec["selector"])
			f.add("spec.volumeClaimTemplates", spec["volumeClaimTemplates"])
		}
	}
	return f
}

// addTemplates finds pod templates by their shape, so also in a CronJob or a custom resource.
func (f fields) addTemplates(path string, value any) {
	switch value := value.(type) {
	case map[string]any:
		spec, _ := value["spec"].(map[string]any)
		if _, isTemplate := spec["containers"].([]any); isTemplate {
			f.add(path, value)
			return
		}
		for name, member := range value {
			f.addTemplates(path+"."+name, member)
		}
	case []any:
		for i, item := range value {
			f.addTemplates(fmt.Sprintf("%s[%d]", path, i), item)
		}
	}
}

func (f fields) add(path string, value any) {
	switch value := value.(type) {
	case nil:
	case map[string]any:
		for name, member := range value {
			f.add(path+"."+name, member)
		}
	case []any:
		f.addList(path, value)
	default:
		f.values[path] = value
	}
}

func (f fields) addList(path string, items []any) {
	repeats := map[string]int{}
	for i, item := range items {
		members, isMap := item.(map[string]any)
		if !isMap {
			f.values[path] = items
			return
		}
		name, _ := members["name"].(string)
		if name == "" {
			f.add(fmt.Sprintf("%s[%d]", path, i), item)
			continue
		}
		if repeats[name]++; repeats[name] > 1 {
			name = fmt.Sprint(name, " ", repeats[name])
		}
		f.orders[path] = append(f.orders[path], name)
		f.add(path+"["+name+"]", item)
	}
}
