package rehearse

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/hubward/hubward/agent/internal/build"
	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

var (
	quotaKind = schema.GroupKind{Kind: "ResourceQuota"}
	// absences are the API server's words for an object of some kind that a write needs, with NAME for its name.
	absences = map[string]string{
		"Namespace": `namespaces "NAME" not found`, "ServiceAccount": `serviceaccount "NAME" not found`,
		"Role": `"NAME" not found`, "ClusterRole": `"NAME" not found`, "RuntimeClass": `RuntimeClass "NAME" not found`,
		"PriorityClass": "no PriorityClass with name NAME was found",
	}
)

// alterations are what the change does to the very things that its dry runs are judged by. It does not change once they begin.
type alterations struct {
	kinds map[schema.GroupKind]bool
	// needed are the objects that others may be refused without.
	needed []state.Ref
	// quotas and ranges have the namespaces whose quotas and LimitRanges change, and namespaces those that do themselves.
	quotas, ranges, namespaces []string
	admission                  []state.Object
}

// definition is the part of a CustomResourceDefinition that decides about its objects.
type definition struct {
	Spec struct {
		Group    string
		Names    struct{ Kind string }
		Versions json.RawMessage
	}
}

func definitionIn(manifest []byte) (d definition) {
	_ = json.Unmarshal(manifest, &d) // The dry run of the definition tells what is wrong with it.
	return d
}

// add notes how a release differs from an app's inventory.
func (al *alterations) add(candidate *build.Candidate, inventory state.Inventory) {
	if candidate.CreateNamespace {
		al.needed = append(al.needed, state.NamespaceRef(candidate.Namespace))
	}
	wanted := state.Inventory{}
	for _, object := range objectsOf(candidate) {
		entry := inventory[object.Key()]
		if wanted[object.Key()] = entry; absences[object.Kind] != "" {
			al.needed = append(al.needed, object.Ref)
		}
		if entry != nil && entry.Hash == object.Hash {
			continue
		}
		blind := candidate.Blind(object)
		if al.note(blind); !object.Is(state.CRDKind) {
			continue
		}
		if next := definitionIn(blind.Manifest); entry == nil || !reflect.DeepEqual(next, definitionIn(entry.Manifest)) {
			if al.kinds == nil {
				al.kinds = map[schema.GroupKind]bool{}
			}
			al.kinds[schema.GroupKind{Group: next.Spec.Group, Kind: next.Spec.Names.Kind}] = true
		}
	}
	for key, entry := range inventory {
		if _, stays := wanted[key]; !stays && entry.IsApplied() {
			al.note(entry.Object)
		}
	}
}

func (al *alterations) note(object state.Object) {
	switch {
	case object.Is(quotaKind):
		al.quotas = append(al.quotas, object.Namespace)
	case object.Is(schema.GroupKind{Kind: "LimitRange"}):
		al.ranges = append(al.ranges, object.Namespace)
	case object.Is(state.NamespaceKind):
		al.namespaces = append(al.namespaces, object.Name)
	case object.ConfiguresAdmission():
		al.admission = append(al.admission, object)
	}
}

func (al *alterations) redefines(object state.Ref) bool { return al.kinds[object.Key().GroupKind()] }

// doubt takes back a refusal that the change itself may do away with.
func (al *alterations) doubt(v *verdict, object state.Ref, err error) {
	blockers := state.BlockersIn(err)
	switch lacking := slices.IndexFunc(al.needed, func(needed state.Ref) bool { return isAbsence(err, needed, object) }); {
	case !v.refuses:
	case lacking >= 0:
		*v = verdict{cause: v1alpha1.CauseCreated, message: "it needs " + al.needed[lacking].String() + ", which the change itself creates", whole: true}
	case v.cause == v1alpha1.CauseQuota && slices.Contains(al.quotas, object.Namespace):
		*v = verdict{cause: v1alpha1.CauseCreated, message: "the change itself alters a quota of the namespace; as that is now: "}
	case slices.ContainsFunc(al.admission, func(altered state.Object) bool { return blockers.MayInclude(&altered) }):
		*v = verdict{cause: v1alpha1.CauseCreated, message: "the change itself alters the webhook or policy; as that is now: "}
	}
}

func isAbsence(err error, needed, object state.Ref) bool {
	return (needed.Namespace == "" || needed.Namespace == object.Namespace) && (apierrors.IsNotFound(err) || apierrors.IsForbidden(err)) &&
		strings.Contains(err.Error(), strings.Replace(absences[needed.Kind], "NAME", needed.Name, 1))
}
