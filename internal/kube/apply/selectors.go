package apply

import (
	"bytes"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Selectors has the labels that some manifests select by.
type Selectors map[selected]bool

type selected struct {
	key, value string
	// anyValue is for a label that must only exist, and ofPods for a selector that finds nothing but pods.
	anyValue, ofPods bool
}

// SelectorsOf reads manifests, as JSON, only once their selectors are asked for.
func SelectorsOf(manifests [][]byte) func() Selectors {
	return sync.OnceValue(func() Selectors {
		selectors := Selectors{}
		for _, manifest := range manifests {
			selectors.add(manifest)
		}
		return selectors
	})
}

// add goes by the names of fields, as nothing else tells a selector in a custom resource.
func (s Selectors) add(manifest []byte) {
	var object unstructured.Unstructured
	if !bytes.Contains(manifest, []byte("elector")) || object.UnmarshalJSON(manifest) != nil {
		return
	}
	kind := object.GroupVersionKind().GroupKind()
	ofPods := slices.Contains([]string{"apps", "batch", "policy", "networking.k8s.io"}, kind.Group) || kind == schema.GroupKind{Kind: "Service"}
	s.find(object.Object, ofPods)
}

func (s Selectors) find(value any, ofPods bool) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			s.find(item, ofPods)
		}
	case map[string]any:
		for name, member := range value {
			if strings.HasSuffix(strings.TrimSuffix(strings.ToLower(name), "s"), "selector") {
				s.collect(member, name == "podSelector" || ofPods && name != "namespaceSelector")
			} else {
				s.find(member, ofPods)
			}
		}
	}
}

func (s Selectors) collect(value any, ofPods bool) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			s.collect(item, ofPods)
		}
	case map[string]any:
		if key, isExpression := value["key"].(string); isExpression && value["operator"] != nil {
			// Whichever the operator, the label decides whether the object is selected.
			s[selected{key: key, anyValue: true, ofPods: ofPods}] = true
			return
		}
		for name, member := range value {
			if text, isText := member.(string); isText {
				s[selected{key: name, value: text, ofPods: ofPods}] = true
			} else {
				s.collect(member, ofPods)
			}
		}
	}
}

// need reports whether some selector may find an object by a label.
func (s Selectors) need(object *unstructured.Unstructured, key, value string) bool {
	has := func(ofPods bool) bool {
		return s[selected{key: key, value: value, ofPods: ofPods}] || s[selected{key: key, anyValue: true, ofPods: ofPods}]
	}
	return has(false) || object.GroupVersionKind().GroupKind() == schema.GroupKind{Kind: "Pod"} && has(true)
}
