package kubeschema

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	utilversion "k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apimachinery/pkg/version"

	"github.com/hubward/hubward/internal/data/values"
)

// Checker knows the built-in kinds of a Kubernetes version. It is safe for concurrent use.
type Checker struct {
	// from and to are the first and the last release that the cluster may run.
	from, to int
	further  []string
}

// New takes a version such as v1.34.3. With none, an object is refused only if every supported release refuses it.
// Further APIs are those that the cluster has besides; one given as group/version/Kind is never called unserved.
func New(kubeVersion string, further []string) *Checker {
	checker := &Checker{from: oldest, to: newest, further: further}
	if parsed, err := utilversion.ParseGeneric(kubeVersion); err == nil {
		if checker.from = int(min(parsed.Minor(), math.MaxInt32)); parsed.Major() > 1 {
			checker.from = math.MaxInt32
		}
		checker.to = checker.from
	}
	return checker
}

// APIs returns what a cluster serves unless it is told otherwise, as its charts would see it.
func (c *Checker) APIs() []string {
	apis := slices.Clone(c.further)
	for _, row := range kindRows {
		if row.isIn(c.to) && row.isOnByDefault() {
			apis = append(apis, row.api().String(), row.api().String()+"/"+row.kind)
		}
	}
	slices.Sort(apis)
	return slices.Compact(apis)
}

// IsBuiltIn reports whether any release of Kubernetes has had the kind in that version.
func IsBuiltIn(kind schema.GroupVersionKind) bool {
	_, known := history().kinds[kind]
	return known
}

// BuiltIn checks an object whose kind IsBuiltIn.
func (c *Checker) BuiltIn(kind schema.GroupVersionKind, object map[string]any) Result {
	visit := typedWalk{Checker: c}
	if text, warning := c.lifecycle(history().kinds[kind]); text != "" && !c.isGiven(kind) {
		if visit.add(Fault{Text: text, Warning: warning}, Step{Key: "apiVersion"}); !warning {
			return visit.Result
		}
	}
	if goType := goTypeOf(kind); goType != nil {
		visit.value(goType, object)
	} else {
		visit.Gap = GapSchema
	}
	return visit.sorted()
}

// Undefined judges a kind that is neither built in nor defined by an app.
func (c *Checker) Undefined(kind schema.GroupVersionKind) Result {
	known, inGroup := history().groups[kind.Group]
	// No definition can have a group without a dot.
	if c.isGiven(kind) || !inGroup && strings.Contains(kind.Group, ".") && !isMisspeltGroup(kind) {
		return Result{Gap: GapDefinition}
	}
	fault := Fault{Path: Path{{Key: "apiVersion"}}, Text: fmt.Sprintf("Kubernetes has no %s in %s", kind.Kind, kind.GroupVersion())}
	if best, found := c.best(history().versions[kind.Kind], kind.Group); found {
		fault.Text += fmt.Sprintf("; did you mean %q?", best.api())
	} else if inGroup && !slices.Contains(known, kind.Kind) {
		fault.Path[0].Key = "kind"
		fault.Text += values.SuggestIfLikely(kind.Kind, slices.Values(known))
	}
	isMisplaced := !slices.Contains(known, kind.Kind) && (history().versions[kind.Kind] != nil || isSlip(kind.Kind, known))
	if c.isNewer() && inGroup && !isMisplaced && strings.HasPrefix(kind.Version, "v") {
		return Result{Faults: []Fault{excusedAsNew(fault)}, Gap: GapSchema}
	}
	return Result{Faults: []Fault{fault}}
}

func isMisspeltGroup(kind schema.GroupVersionKind) bool {
	meant := values.NewNames(maps.Keys(history().groups)).Meant(kind.Group)
	// Projects of Kubernetes' own try out their APIs in x-k8s.io.
	return !strings.HasSuffix(kind.Group, "x-k8s.io") &&
		slices.ContainsFunc(meant, func(group string) bool { return slices.Contains(history().groups[group], kind.Kind) })
}

func (c *Checker) isGiven(kind schema.GroupVersionKind) bool {
	return slices.Contains(c.further, kind.GroupVersion().String()+"/"+kind.Kind)
}

// isNewer reports whether the cluster may have what this program has never heard of.
func (c *Checker) isNewer() bool { return c.to > newest }

func excusedAsNew(fault Fault) Fault {
	fault.Warning = true
	fault.Text += fmt.Sprintf(" (it may be new: this program knows Kubernetes up to 1.%d)", newest)
	return fault
}

// isSlip reports whether a name is too near a known one to be new. Kubernetes does add plurals, such as clusterIPs.
func isSlip(name string, known []string) bool {
	if slices.Contains(known, name) || slices.Contains(known, strings.TrimSuffix(name, "s")) {
		return false
	}
	folded := make([]string, len(known))
	for i := range known {
		folded[i] = strings.ToLower(known[i])
	}
	slices.Sort(folded)
	return values.NewNames(slices.Values(slices.Compact(folded))).Meant(name) != nil
}

// lifecycle says what is wrong with using an API at all, if anything.
func (c *Checker) lifecycle(row kindRow) (text string, warning bool) {
	name := row.api().String() + " " + row.kind
	switch {
	case row.isRelic() && row.isGoneIn(c.from):
		text = "Kubernetes no longer serves " + name
	case row.isGoneIn(c.to):
		text, warning = fmt.Sprintf("%s was removed in Kubernetes 1.%d", name, row.removed), !row.isGoneIn(c.from)
	case row.since > c.to:
		text = fmt.Sprintf("%s is new in Kubernetes 1.%d, and 1.%d does not have it", name, row.since, c.to)
	case row.deprecated != 0 && row.deprecated <= c.to:
		text, warning = fmt.Sprintf("%s is deprecated since Kubernetes 1.%d", name, row.deprecated), true
		if row.removed != 0 {
			text += fmt.Sprintf(", and is removed in 1.%d", row.removed)
		}
	default:
		return "", false
	}
	if next, found := c.replacement(row); found {
		text += fmt.Sprintf(": use %s %s", next.api(), next.kind)
	} else if row.isGoneIn(c.to) {
		text += ", and no API replaces it"
	}
	return text, warning
}

// replacement finds the best API that the cluster has in a row's place.
func (c *Checker) replacement(row kindRow) (kindRow, bool) {
	successor := schema.ParseGroupKind(row.successor)
	var others []kindRow
	for _, other := range kindRows {
		isSame := other.group == row.group && other.kind == row.kind
		isOlder := version.CompareKubeAwareVersionStrings(other.version, row.version) <= 0 && row.isIn(c.to)
		if isSame && other != row && !isOlder || !isSame && other.group == successor.Group && other.kind == successor.Kind {
			others = append(others, other)
		}
	}
	return c.best(others, row.group)
}

// best picks the most stable of the rows that the cluster has, in the given group if there is one.
func (c *Checker) best(rows []kindRow, group string) (best kindRow, found bool) {
	rows = slices.DeleteFunc(slices.Clone(rows), func(row kindRow) bool { return !row.isIn(c.to) })
	if len(rows) == 0 {
		return best, false
	}
	rank := map[string]int{group: 1}
	return slices.MaxFunc(rows, func(a, b kindRow) int {
		return cmp.Or(rank[a.group]-rank[b.group], version.CompareKubeAwareVersionStrings(a.version, b.version))
	}), true
}
