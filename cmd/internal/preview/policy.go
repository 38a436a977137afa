package preview

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// PolicyKind says what a change of policy is about.
type PolicyKind string

// The kinds, in the order in which they are listed. KindInputs is only that of Difference.SameObjects.
const (
	KindSettings PolicyKind = "settings"
	KindProject  PolicyKind = "project"
	KindCluster  PolicyKind = "cluster"
	KindRollout  PolicyKind = "rollout"
	KindWave     PolicyKind = "wave"
	KindWindow   PolicyKind = "window"
	KindApp      PolicyKind = "app"
	KindHold     PolicyKind = "hold"
	KindDoubt    PolicyKind = "doubt"
	KindInputs   PolicyKind = "inputs"
)

var kindOrder = []PolicyKind{KindSettings, KindProject, KindCluster, KindRollout, KindWave, KindWindow, KindApp, KindHold, KindDoubt}

// PolicyChange alters what Hubward does, and is no change to an object.
type PolicyChange struct {
	Kind    PolicyKind `json:"kind"`
	Action  Action     `json:"action"`
	Summary string     `json:"summary"`
	AppSet  string     `json:"appSet,omitempty"`
	// Apps get the change on those of Clusters that have them.
	Apps     []string      `json:"apps,omitempty"`
	Clusters []string      `json:"clusters,omitempty"`
	Fields   []FieldChange `json:"fields,omitempty"`
}

// subject is what the parts of one PolicyChange have in common.
type subject struct {
	kind            PolicyKind
	action          Action
	appSet, summary string
}

type policyItem struct {
	subject
	field FieldChange
}

// policyList gathers changes one app and cluster at a time, and tells each once.
type policyList struct {
	order []policyItem
	// reached has each item's clusters, by app.
	reached map[policyItem]map[string][]string
}

// add notes a change. The app and the cluster are empty where it is about none.
func (l *policyList) add(about subject, app, cluster string, fields ...FieldChange) {
	if len(fields) == 0 {
		fields = []FieldChange{{}}
	}
	if l.reached == nil {
		l.reached = map[policyItem]map[string][]string{}
	}
	for _, field := range fields {
		item := policyItem{about, field}
		if l.reached[item] == nil {
			l.order, l.reached[item] = append(l.order, item), map[string][]string{}
		}
		l.reached[item][app] = append(l.reached[item][app], cluster)
	}
}

// changes joins the fields that reach the same apps and clusters.
func (l *policyList) changes(extent *extent) []PolicyChange {
	type key struct {
		subject
		apps, clusters string
	}
	changes, position := []PolicyChange{}, map[key]int{}
	for _, item := range l.order {
		for _, reach := range joinApps(item.appSet, l.reached[item], extent) {
			same := key{item.subject, strings.Join(reach.apps, "\n"), strings.Join(reach.clusters, "\n")}
			if _, started := position[same]; !started {
				position[same] = len(changes)
				changes = append(changes, PolicyChange{
					Kind: item.kind, Action: item.action, Summary: item.summary, AppSet: item.appSet, Apps: reach.apps, Clusters: reach.clusters,
				})
			}
			if change := &changes[position[same]]; item.field != (FieldChange{}) {
				change.Fields = append(change.Fields, item.field)
			}
		}
	}
	slices.SortStableFunc(changes, func(a, b PolicyChange) int {
		return cmp.Or(cmp.Compare(slices.Index(kindOrder, a.Kind), slices.Index(kindOrder, b.Kind)),
			cmp.Compare(a.AppSet, b.AppSet), cmp.Compare(len(b.Clusters), len(a.Clusters)))
	})
	return changes
}

type reach struct{ apps, clusters []string }

// joinApps joins the apps that get a change wherever they are, as those named after their clusters do, and
// those that get it on the same clusters.
func joinApps(appSet string, clustersByApp map[string][]string, extent *extent) (joined []reach) {
	position := map[string]int{}
	for _, app := range slices.Sorted(maps.Keys(clustersByApp)) {
		clusters, key := clustersByApp[app], ""
		if len(clusters) < extent.copies[appOfSet{appSet, app}] {
			key = strings.Join(clusters, "\n")
		}
		if _, started := position[key]; !started {
			position[key], joined = len(joined), append(joined, reach{})
		}
		its := &joined[position[key]]
		its.apps, its.clusters = append(its.apps, app), append(its.clusters, clusters...)
	}
	for i, one := range joined {
		joined[i] = reach{distinctNames(one.apps), distinctNames(one.clusters)}
	}
	return joined
}

func distinctNames(names []string) []string {
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
}
