package forecast

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/hubward/hubward/internal/data/cause"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// clusterMark stands for a cluster's own name, as it does in a cause.
const clusterMark = "<cluster>"

// Group is one thing that would happen, with all the clusters and apps that it would happen to. Where they differ only
// in a name, an address or a count, it has a placeholder such as <cluster>.
type Group struct {
	Object  *v1alpha1.ObjectRef `json:"object,omitempty"`
	Cause   v1alpha1.Cause      `json:"cause,omitempty"`
	Message string              `json:"message,omitempty"`
	// NeedsApproval says that it would wait for a person.
	NeedsApproval bool     `json:"needsApproval,omitempty"`
	Apps          []string `json:"apps"`
	Clusters      []string `json:"clusters"`
}

// saying is what one app on one cluster says, word for word.
type saying struct {
	object        v1alpha1.ObjectRef
	cause         v1alpha1.Cause
	message       string
	needsApproval bool
}

type speakers struct{ clusters, apps map[string]bool }

// only returns the one name of a set. A name in what several have said word for word is not the speaker's own.
func only(names map[string]bool) string {
	if len(names) != 1 {
		return ""
	}
	return slices.Collect(maps.Keys(names))[0]
}

// grouper gathers sayings by cause. The zero value is ready for use.
type grouper struct {
	order []saying
	said  map[saying]*speakers
}

func (g *grouper) add(cluster, app string, said saying) {
	if g.said == nil {
		g.said = map[saying]*speakers{}
	}
	// Clusters may serve one object at different versions.
	said.object.Version, said.object.Action = "", ""
	if g.said[said] == nil {
		g.order, g.said[said] = append(g.order, said), &speakers{map[string]bool{}, map[string]bool{}}
	}
	g.said[said].clusters[cluster], g.said[said].apps[app] = true, true
}

func (g *grouper) addFindings(cluster, app string, findings ...v1alpha1.Finding) {
	for _, finding := range findings {
		g.add(cluster, app, saying{object: *cmp.Or(finding.Object, new(v1alpha1.ObjectRef)), cause: finding.Cause, message: finding.Message})
	}
}

type merged struct {
	saying
	speakers
	words cause.Cause
}

// groups has those with the most clusters first, and those with the same clusters together.
func (g *grouper) groups() []Group {
	var inOrder []*merged
	byKey := map[saying]*merged{}
	// places has the one cluster that has spoken of an object, or nothing.
	places := map[v1alpha1.ObjectRef]string{}
	for _, said := range g.order {
		cluster := only(g.said[said].clusters)
		if other, known := places[said.object]; known && other != cluster {
			cluster = ""
		}
		places[said.object] = cluster
	}
	for _, said := range g.order {
		by := g.said[said]
		words, key := cause.Cause(nil).WithMessage(said.message, only(by.clusters), only(by.apps)), said
		key.message = words.Key()
		if cluster := places[said.object]; cluster != "" {
			key.object.Namespace, key.object.Name = strings.ReplaceAll(said.object.Namespace, cluster, clusterMark), strings.ReplaceAll(said.object.Name, cluster, clusterMark)
		}
		into := byKey[key]
		if into == nil {
			into = &merged{said, speakers{map[string]bool{}, map[string]bool{}}, words}
			byKey[key], inOrder = into, append(inOrder, into)
		} else if into.object != said.object {
			into.object = key.object
		}
		into.words.Widen(words)
		maps.Copy(into.clusters, by.clusters)
		maps.Copy(into.apps, by.apps)
	}
	groups := make([]Group, len(inOrder))
	for i, one := range inOrder {
		groups[i] = Group{Cause: one.cause, Message: one.words.String(), NeedsApproval: one.needsApproval, Apps: names(one.apps), Clusters: names(one.clusters)}
		if one.object != (v1alpha1.ObjectRef{}) {
			groups[i].Object = &one.object
		}
	}
	slices.SortStableFunc(groups, func(a, b Group) int {
		return cmp.Or(cmp.Compare(len(b.Clusters), len(a.Clusters)), slices.Compare(a.Clusters, b.Clusters))
	})
	return groups
}

func names(set map[string]bool) []string {
	delete(set, "")
	return append([]string{}, slices.Sorted(maps.Keys(set))...)
}
