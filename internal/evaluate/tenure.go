package evaluate

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/limit"
)

// tenure is what one evaluation tells the next about teams: who has which names. It is stored with the family.
type tenure struct {
	// Owners are by Project, with the platform under "".
	Owners map[string]*holding `json:"owners,omitempty"`
	// Removed are the Projects that have left the repo, oldest first.
	Removed []string `json:"removed,omitempty"`
	Losses  []loss   `json:"losses,omitempty"`

	// consulted says that the evaluation would have come to something else without the owners' names.
	consulted bool
}

// holding is the sets and apps of one owner, the held ones too.
type holding struct {
	// Reach stands for the Project's documents and clusters, when it last had all its apps. It is empty until it has.
	Reach string   `json:"reach,omitempty"`
	Sets  []string `json:"sets,omitempty"`
	Apps  roster   `json:"apps,omitempty"`
}

// loss is the apps that a team has lost by a change of its Project, and whose deletion waits for approval.
type loss struct {
	Doubt string `json:"doubt"`
	Apps  roster `json:"apps"`
}

// roster has the clusters of some apps, sorted.
type roster map[childName][]string

// rosterGroup lets the apps with the same clusters share one list.
type rosterGroup struct {
	Clusters []string    `json:"clusters"`
	Apps     []childName `json:"apps"`
}

func compareNames(a, b childName) int {
	return cmp.Or(cmp.Compare(a.App, b.App), cmp.Compare(a.AppSet, b.AppSet))
}

func (r roster) MarshalJSON() ([]byte, error) {
	var groups []rosterGroup
	position := map[string]int{}
	for _, name := range slices.SortedFunc(maps.Keys(r), compareNames) {
		key := strings.Join(r[name], " ")
		if _, started := position[key]; !started {
			position[key], groups = len(groups), append(groups, rosterGroup{Clusters: r[name]})
		}
		groups[position[key]].Apps = append(groups[position[key]].Apps, name)
	}
	return json.Marshal(groups)
}

func (r *roster) UnmarshalJSON(encoded []byte) error {
	var groups []rosterGroup
	err := json.Unmarshal(encoded, &groups)
	*r = roster{}
	for _, group := range groups {
		for _, name := range group.Apps {
			(*r)[name] = group.Clusters
		}
	}
	return err
}

// where returns the part of the roster that keep accepts.
func (r roster) where(keep func(name childName, cluster string) bool) roster {
	kept := roster{}
	for name, clusters := range r {
		for _, cluster := range clusters {
			if keep(name, cluster) {
				kept[name] = append(kept[name], cluster)
			}
		}
	}
	return kept
}

// clustersOf returns those on which an owner had apps.
func (t *tenure) clustersOf(owner string) []string {
	found := map[string]bool{}
	if had := t.Owners[owner]; had != nil {
		t.consulted = true
		for _, clusters := range had.Apps {
			for _, cluster := range clusters {
				found[cluster] = true
			}
		}
	}
	return slices.Collect(maps.Keys(found))
}

// teamNames returns those of the Projects that are or were.
func (t *tenure) teamNames() []string {
	return slices.DeleteFunc(slices.Concat(t.Removed, slices.Sorted(maps.Keys(t.Owners))), func(name string) bool { return name == "" })
}

// reach is equal for as long as nothing but the team's own files decides which apps it has.
func (t *team) reach() string {
	spec := t.Node.Get("spec").Map()
	decides := []any{spec["documents"], spec["clusters"], slices.Sorted(maps.Keys(t.Team.NearMisses)), len(t.documents.Sets) == 0}
	return digest.Of([]byte(values.JSON(decides))).Short()
}

// change says what has given the team another reach.
func (t *team) change() string {
	if len(t.documents.Sets) == 0 {
		return "no AppSet or App left"
	}
	return "other documents or clusters than it had"
}

// nextTenure says who has what now, and has deletions wait that a change of a Project has caused. It is nil for a repo that never had one.
func (f *fleet) nextTenure() *tenure {
	before := f.tenure
	if len(f.teams)+len(before.Owners)+len(before.Removed) == 0 {
		return nil
	}
	next := &tenure{Owners: f.holdings(), Losses: slices.Clone(before.Losses)}
	next.Removed = slices.DeleteFunc(slices.Clone(before.Removed), func(name string) bool { return f.teamsByName[name] != nil })
	for _, name := range slices.Sorted(maps.Keys(before.Owners)) {
		had, t := before.Owners[name], f.teamsByName[name]
		switch {
		case name == "":
		case t == nil && f.platformUnknown:
			next.Owners[name], before.consulted = had, true
		case t == nil:
			next.Removed = append(next.Removed, name)
			next.Losses = append(next.Losses, loss{fmt.Sprintf("Project %s has been removed", name), had.Apps})
		case next.Owners[name].Reach != had.Reach:
			doubt := fmt.Sprintf("Project %s has %s (%s)", name, t.change(), next.Owners[name].Reach)
			next.Losses = append(next.Losses, loss{doubt, had.Apps})
		}
	}
	next.Removed = next.Removed[max(0, len(next.Removed)-limit.RemovedProjects):]
	next.Losses = f.doubtLosses(next.Losses)
	return next
}

// holdings gives each owner its apps, and those that it had and that a hold keeps.
func (f *fleet) holdings() map[string]*holding {
	all := map[string]*holding{"": {Apps: roster{}}}
	for _, t := range f.teams {
		all[t.Name] = &holding{Reach: t.reach(), Apps: roster{}}
	}
	for _, name := range slices.Sorted(maps.Keys(f.setOwners)) {
		all[*f.setOwners[name]].Sets = append(all[*f.setOwners[name]].Sets, name)
	}
	for _, cluster := range slices.Sorted(maps.Keys(f.result.Clusters)) {
		for _, one := range f.given[cluster] {
			all[one.owner].Apps[one.childName] = append(all[one.owner].Apps[one.childName], cluster)
		}
	}
	for owner, now := range all {
		had, t := f.tenure.Owners[owner], f.teamsByName[owner]
		// What a change of the Project has cost is known only once the team has no hold.
		unsettled := t != nil && t.unknown.Kind != ""
		if had != nil {
			for name, clusters := range had.Apps.where(f.isKept) {
				now.Apps[name] = slices.Compact(slices.Sorted(slices.Values(slices.Concat(now.Apps[name], clusters))))
				unsettled = unsettled || t != nil
			}
		}
		if unsettled {
			now.Reach = cmp.Or(had, &holding{}).Reach
		}
	}
	if had := f.tenure.Owners[""]; had != nil && f.platformUnknown {
		all[""].Sets = slices.Compact(slices.Sorted(slices.Values(slices.Concat(all[""].Sets, had.Sets))))
	}
	return all
}

func (f *fleet) isGiven(name childName, cluster string) bool {
	its := f.result.Clusters[cluster]
	if its == nil {
		return false
	}
	_, given := slices.BinarySearchFunc(its.Apps, name.App, func(app *App, name string) int { return strings.Compare(app.Name, name) })
	return given
}

// isKept reports whether a cluster is given no app of a name, and is told to keep the one that it has.
func (f *fleet) isKept(name childName, cluster string) bool {
	covers := func(hold event.Hold) bool { return hold.Covers(name.App, name.AppSet) }
	its := f.result.Clusters[cluster]
	return its != nil && !f.isGiven(name, cluster) && (slices.ContainsFunc(its.Holds, covers) || slices.ContainsFunc(f.result.Holds, covers))
}

// doubtLosses returns those that are still to be remembered.
func (f *fleet) doubtLosses(losses []loss) (kept []loss) {
	for _, one := range losses[max(0, len(losses)-limit.RemovedProjects):] {
		one.Apps = one.Apps.where(func(name childName, cluster string) bool {
			return f.result.Clusters[cluster] != nil && !f.isGiven(name, cluster)
		})
		if len(one.Apps) > 0 {
			kept = append(kept, one)
		}
		for name, clusters := range one.Apps {
			for _, cluster := range clusters {
				if !slices.Contains(f.result.doubts.nearMisses[cluster][name.AppSet], one.Doubt) {
					f.result.doubts.addNearMisses(name.AppSet, cluster, one.Doubt)
				}
			}
		}
	}
	return kept
}

// remember adds the tenure to what the result leaves for the next evaluation, and for a replay of this one.
func (f *fleet) remember() {
	next := f.nextTenure()
	if next == nil {
		return
	}
	recalled := f.tenure
	if !recalled.consulted {
		// An evaluation that is given the next tenure comes to the same, so the same inputs keep the same pins.
		recalled = &tenure{Removed: next.Removed, Losses: next.Losses}
	}
	with := func(encoded []byte, teams *tenure) []byte {
		known := readFamily(encoded)
		known.Teams = teams
		return known.encode()
	}
	f.result.Family, f.result.Recalled = with(f.result.Family, next), with(f.result.Recalled, recalled)
}
