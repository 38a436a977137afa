package apply

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/hubward/hubward/internal/kube/diff"
	"github.com/hubward/hubward/internal/kube/ignore"
)

// Ownership sums up Hubward's part of a live object, so that drift can be seen without keeping the object.
type Ownership struct {
	// Fingerprint covers the fields that Hubward manages and their values. Whoever changes or removes such
	// a field takes it from Hubward; defaults, status and other managers' fields do not count.
	Fingerprint uint64
	// AppliedAt is the second in which an apply by Hubward last changed the object.
	AppliedAt string
	// Replicas says that Hubward manages spec.replicas.
	Replicas bool
	// Adopted says that the object is marked as one that Hubward found, and did not make.
	Adopted bool
	// Argo is nil unless Argo CD has left its marks on the object.
	Argo *ArgoMarks
}

// OwnershipOf reads an object's managed fields. The fingerprint leaves out what the rules name.
func OwnershipOf(live *unstructured.Unstructured, rules ignore.Rules) Ownership {
	for _, entry := range managedFields(live) {
		if entry["manager"] != FieldManager || entry["operation"] != string(metav1.ManagedFieldsOperationApply) {
			continue
		}
		fields, _ := entry["fieldsV1"].(map[string]any)
		at, _ := entry["time"].(string)
		return Ownership{Fingerprint: fingerprint(fields, live, rules), AppliedAt: at, Replicas: ownsReplicas(entry), Adopted: isMarked(live), Argo: ArgoMarksOf(live)}
	}
	return Ownership{Adopted: isMarked(live), Argo: ArgoMarksOf(live)}
}

func fingerprint(fields map[string]any, live *unstructured.Unstructured, rules ignore.Rules) uint64 {
	sum := fnv.New64a()
	// Where an expression is over a limit its fields count, and the repair that follows says why it fails.
	ignored, _ := ignoredIn(live, rules)
	writeFields(sum, fields, live.Object, "", ignore.Mark(ignored))
	// Which fields a trusted manager has counts too, or nobody would notice a third party take one from it.
	var trusted []string
	for _, tree := range trustedFields(live, rules) {
		tree = maps.Clone(tree)
		delete(tree, "f:status")
		trusted = append(trusted, fmt.Sprint(tree))
	}
	slices.Sort(trusted)
	_, _ = io.WriteString(sum, strings.Join(trusted, "\n"))
	return sum.Sum64()
}

// WrittenBy reports whether the agent in that namespace wrote the object, rather than someone who copied its label.
func WrittenBy(agent string, live *unstructured.Unstructured) bool {
	return live.GetLabels()[LabelAgent] == agent && hasManager(live, func(name string) bool { return name == FieldManager || name == rewriteManager })
}

// managedFields avoids Unstructured.GetManagedFields, which encodes every field set again.
func managedFields(live *unstructured.Unstructured) []map[string]any {
	value, _ := descend(live.Object, "metadata", "managedFields")
	list, _ := value.([]any)
	entries := make([]map[string]any, 0, len(list))
	for _, item := range list {
		if entry, ok := item.(map[string]any); ok {
			entries = append(entries, entry)
		}
	}
	return entries
}

// otherManagers names the other managers of an object, but for those that only write its status, the latest first.
func otherManagers(live *unstructured.Unstructured) []string {
	entries := managedFields(live)
	slices.SortStableFunc(entries, func(a, b map[string]any) int { return cmp.Compare(fmt.Sprint(b["time"]), fmt.Sprint(a["time"])) })
	var names []string
	for _, entry := range entries {
		name, _ := entry["manager"].(string)
		if name != FieldManager && name != adoptionManager && name != keepingManager && name != rewriteManager && entry["subresource"] != "status" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// writeFields writes each leaf of a FieldsV1 tree that is not ignored. The path names list items by key.
func writeFields(out io.Writer, fields map[string]any, value any, path string, ignored *ignore.Marks) {
	for _, element := range slices.Sorted(maps.Keys(fields)) {
		if element == "." {
			continue
		}
		member, token := locate(value, element)
		if ignored.At(token).IsWhole() {
			continue
		}
		if children, _ := fields[element].(map[string]any); len(children) > 0 {
			writeFields(out, children, member, path+element, ignored.At(token))
			continue
		}
		if (element == "f:annotations" || element == "f:labels" || element == "f:data") && !isScalarOrList(member) {
			// Applied empty, such a map is not stored, and passes to whoever first fills it.
			continue
		}
		if _, isMap := member.(map[string]any); isMap {
			// Others may fill a map that was applied empty. A change to an atomic one shows as a lost field.
			member = nil
		}
		_, _ = fmt.Fprintf(out, "%s%s=%v\n", path, element, member)
	}
}

func isScalarOrList(value any) bool {
	_, isMap := value.(map[string]any)
	return value != nil && !isMap
}

// locate finds what one element of a FieldsV1 path names, and its token in a JSON pointer.
func locate(value any, element string) (member any, token string) {
	form, name, _ := strings.Cut(element, ":")
	if form == "f" || form == "i" {
		member, _ = descend(value, name)
		return member, name
	}
	var key any
	if err := json.Unmarshal([]byte(name), &key); err != nil {
		return nil, ""
	}
	items, _ := value.([]any)
	for index, item := range items {
		if diff.Contains(item, key) {
			return item, strconv.Itoa(index)
		}
	}
	return nil, ""
}
