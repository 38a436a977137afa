package forecast

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/hubward/hubward/cmd/internal/cli"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const (
	anyObject = "object"
	volume    = "volume"
	// namedKinds is the most that one clause names.
	namedKinds = 3
)

// regularKind is one that is a plain word, and whose plural ends in a plain s.
var regularKind = regexp.MustCompile(`^[A-Z][A-Za-z0-9]{0,40}[a-gi-rt-w]$`)

func nounFor(object v1alpha1.ObjectRef) string {
	if object.Group == "" && (object.Kind == "PersistentVolumeClaim" || object.Kind == "PersistentVolume") {
		return volume
	} else if regularKind.MatchString(object.Kind) {
		return object.Kind
	}
	return anyObject
}

func (r *Report) headline() string {
	if r.Verdict == Unchanged {
		return "No app changes on any cluster."
	}
	clauses := []string{r.opening()}
	if r.errors > 0 {
		clauses = append(clauses, "the new side has "+counted(r.errors, "error"))
	}
	for _, one := range []struct {
		action    v1alpha1.PlannedAction
		one, many string
	}{
		{v1alpha1.PlannedRestart, "restarts", "restart"},
		{v1alpha1.PlannedRecreate, "is recreated", "are recreated"},
		{v1alpha1.PlannedPrune, "is pruned", "are pruned"},
		{v1alpha1.PlannedLeave, "would be left behind", "would be left behind"},
	} {
		if count := r.Objects[one.action]; count > 0 {
			clauses = append(clauses, byKind(r.kinds[one.action])+" "+agree(count, one.one, one.many))
		}
	}
	isWindow := func(group Group) bool { return group.Cause == CauseWindow }
	if count := clustersIn(slices.Concat(r.Approvals, slices.DeleteFunc(slices.Clone(r.Waits), isWindow))); count > 0 {
		clauses = append(clauses, counted(count, "cluster")+" would wait for approval")
	}
	if count := clustersIn(slices.DeleteFunc(slices.Clone(r.Waits), func(group Group) bool { return !isWindow(group) })); count > 0 {
		clauses = append(clauses, counted(count, "cluster")+" would wait for a window")
	}
	if len(r.Warnings) > 0 {
		clauses = append(clauses, agree(len(r.Warnings), "there is ", "there are ")+counted(len(r.Warnings), "warning"))
	}
	return strings.Join(append(clauses, r.gaps()...), "; ") + "."
}

func (r *Report) opening() string {
	counts := r.Clusters
	of := func(count int, one, many string) string {
		return fmt.Sprintf("%s of %s %s", cli.Thousands(count), cli.Count(counts.Total, "cluster"), agree(count, one, many))
	}
	switch r.Verdict {
	case Refused:
		return of(counts.Refusing, "refuses this", "refuse this")
	case Accepted:
		return of(counts.Accepting, "accepts this", "accept this")
	case Unchecked:
		return "Nothing was checked"
	default:
		return "No cluster refuses what could be checked"
	}
}

// gaps say what was not checked.
func (r *Report) gaps() (clauses []string) {
	whole := r.Clusters.NotChecked
	if whole > 0 {
		clauses = append(clauses, fmt.Sprintf("%s of %s %s not checked", cli.Thousands(whole), cli.Count(r.Clusters.Total, "cluster"), agree(whole, "is", "are")))
	}
	if partly := clustersIn(r.NotChecked) - whole; partly > 0 {
		clauses = append(clauses, "some of it is not checked on "+counted(partly, "cluster"))
	}
	if clauses == nil && len(r.NotChecked) > 0 {
		clauses = []string{"some documents are not checked"}
	}
	return clauses
}

// byKind names volumes whatever else there is, since they hold data.
func byKind(counts map[string]int) string {
	others := maps.Clone(counts)
	delete(others, volume)
	if len(others) > namedKinds || others[anyObject] > 0 {
		sum := 0
		for _, count := range others {
			sum += count
		}
		others = map[string]int{anyObject: sum}
	}
	var parts []string
	if counts[volume] > 0 {
		parts = append(parts, counted(counts[volume], volume))
	}
	for _, noun := range slices.SortedFunc(maps.Keys(others), func(a, b string) int { return cmp.Or(cmp.Compare(others[b], others[a]), cmp.Compare(a, b)) }) {
		parts = append(parts, counted(others[noun], noun))
	}
	if last := len(parts) - 1; last > 0 {
		return strings.Join(parts[:last], ", ") + " and " + parts[last]
	}
	return strings.Join(parts, "")
}

func counted(count int, noun string) string { return agree(count, "one "+noun, cli.Count(count, noun)) }

func agree(count int, one, many string) string {
	if count == 1 {
		return one
	}
	return many
}

func clustersIn(groups []Group) int {
	clusters := map[string]bool{}
	for _, group := range groups {
		for _, cluster := range group.Clusters {
			clusters[cluster] = true
		}
	}
	return len(clusters)
}
