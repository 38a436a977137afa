package evaluate

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/render"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// listedClusters is the most clusters that are remembered for one child. One with more is held on all.
const listedClusters = 20

// family is what one evaluation tells the next about apps of apps. It is stored, and read by later releases.
type family struct {
	// Partial says that some app's children have never been seen, so that a parent may be missing from Broods.
	Partial bool    `json:"partial,omitempty"`
	Broods  []brood `json:"broods,omitempty"`
	// Orphans are children that have left the repo in a way that Argo CD would not have deleted them for.
	Orphans []brood `json:"orphans,omitempty"`
	// Draws are what the random and clock functions of each parent gave.
	Draws map[string][]render.Draw `json:"draws,omitempty"`
	// Teams is nil in a repo that has never had a Project.
	Teams *tenure `json:"teams,omitempty"`
}

// brood is what one parent gave.
type brood struct {
	// Parent is an app's name, or a slash and the path of a root.
	Parent string `json:"parent"`
	AppSet string `json:"appSet,omitempty"`
	// Keeps says that the children would outlive the parent.
	Keeps    bool     `json:"keeps,omitempty"`
	Children []child  `json:"children,omitempty"`
	Projects []string `json:"projects,omitempty"`
	// Doubt says why orphans are not deleted unasked.
	Doubt string `json:"doubt,omitempty"`
}

// child is an Application or an ApplicationSet, and where it had apps.
type child struct {
	childName
	Clusters   []string         `json:"clusters,omitempty"`
	Everywhere bool             `json:"everywhere,omitempty"`
	Permit     *v1alpha1.Permit `json:"permit,omitempty"`
}

type childName struct {
	App    string `json:"app,omitempty"`
	AppSet string `json:"appSet,omitempty"`
}

// readFamily takes a record that is absent or damaged for one that knows nothing.
func readFamily(encoded []byte) *family {
	known := new(family)
	if json.Unmarshal(encoded, known) != nil {
		return &family{Partial: true}
	}
	return known
}

func (f *family) encode() []byte {
	encoded, _ := json.Marshal(f) // These types cannot fail.
	return encoded
}

// asName returns the child that a brood's parent is, or is an app of.
func (b *brood) asName() childName {
	if b.AppSet != "" {
		return childName{AppSet: b.AppSet}
	}
	return childName{App: b.Parent}
}

// heldBrood is a brood whose parent is unknown, and the hold that makes it so.
type heldBrood struct {
	brood
	cause event.Hold
}

// heldBy returns the broods of the parents that some holds cover, with those of their children in turn.
func (f *family) heldBy(holds []event.Hold, p *pass) (held []heldBrood) {
	causes := map[childName]event.Hold{}
	for _, hold := range slices.Backward(holds) {
		if hold.App != "" {
			causes[childName{App: hold.App}] = hold
		} else {
			causes[childName{AppSet: hold.AppSet}] = hold
		}
	}
	rest := slices.DeleteFunc(slices.Clone(f.Broods), func(b brood) bool { return p.parents[b.Parent] != nil })
	for before := -1; before != len(held); {
		before = len(held)
		rest = slices.DeleteFunc(rest, func(b brood) bool {
			cause := cmp.Or(causes[childName{App: b.Parent}], causes[b.asName()], causes[childName{}])
			if cause.Kind == "" {
				return false
			}
			held = append(held, heldBrood{b, cause})
			for _, one := range b.Children {
				if !p.given[one.childName] {
					causes[one.childName] = cause
				}
			}
			return true
		})
	}
	return held
}

// orphaned returns the children that are gone since the last evaluation, and that Argo CD would have left running.
func (f *family) orphaned(held []heldBrood, p *pass) (orphans, from []brood) {
	rest := slices.DeleteFunc(slices.Clone(f.Broods), func(b brood) bool {
		return slices.ContainsFunc(held, func(other heldBrood) bool { return other.Parent == b.Parent })
	})
	doubts := map[childName]string{}
	for before := -1; before != len(orphans); {
		before = len(orphans)
		rest = slices.DeleteFunc(rest, func(b brood) bool {
			gone, doubt := p.lacking(b.Children), cmp.Or(b.doubt(p.parents[b.Parent]), doubts[b.asName()])
			if len(gone) == 0 || doubt == "" {
				return false
			}
			orphans, from = append(orphans, brood{Parent: b.Parent, Children: gone, Doubt: doubt}), append(from, b)
			for _, one := range gone {
				doubts[one.childName] = doubt
			}
			return true
		})
	}
	return orphans, from
}

// doubt says why the children that a parent has lost are not to be deleted unasked, if they are not. It takes nil for one that is gone.
func (b *brood) doubt(now *parent) string {
	switch {
	case now == nil && b.Keeps:
		return fmt.Sprintf("app %s has been removed, and Argo CD would leave its children running", b.Parent)
	case now == nil:
		return ""
	case len(now.blank) > 0:
		return whatBecameOf(now.blank[0])
	case len(now.documents) == 0 && !now.hasMore && !now.allowsEmpty:
		return fmt.Sprintf("%s renders nothing at all, and lacks allowEmpty", now.Parent)
	}
	return ""
}

// holdChildren has the clusters keep the children of the parents that are unknown.
func (f *fleet) holdChildren(held []heldBrood, p *pass) {
	for _, b := range held {
		reason := waitingReason
		if b.cause.Kind != event.HoldPending {
			// The cause may quote what is not this cluster's to see.
			reason = fmt.Sprintf("its parent, %s, has an error, which `hubward validate` shows", describeParent(b.Parent))
		}
		for _, one := range p.lacking(b.Children) {
			f.holdChild(one, event.Hold{App: one.App, AppSet: one.AppSet, Kind: b.cause.Kind, Permit: one.Permit, Reason: reason})
		}
	}
}

func (f *fleet) holdChild(one child, hold event.Hold) {
	if one.AppSet != "" && f.result.AppSets[one.AppSet] == nil {
		f.result.AppSets[one.AppSet] = &AppSet{Name: one.AppSet, Empty: true}
	}
	if one.Everywhere {
		f.holdEverywhere(hold)
	}
	for _, name := range one.Clusters {
		given := one.App != "" && slices.ContainsFunc(f.placed[name], func(other placement) bool { return other.app.Name == one.App })
		if cluster := f.result.Clusters[name]; cluster != nil && !f.broken[name] && !given && f.opts.wantsCluster(name) {
			cluster.Holds = append(cluster.Holds, hold)
		}
	}
}

// doubtOrphans has the deletion of orphans wait for approval, and returns those that are still to be remembered.
func (f *fleet) doubtOrphans(orphans []brood, p *pass) (kept []brood) {
	for _, b := range orphans[max(0, len(orphans)-limit.OrphanedParents):] {
		if b.Children = p.lacking(b.Children); len(b.Children) == 0 {
			continue
		}
		kept = append(kept, b)
		for _, one := range b.Children {
			clusters := one.Clusters
			if one.Everywhere {
				clusters = []string{""}
			}
			for _, cluster := range clusters {
				if !slices.Contains(f.result.doubts.nearMisses[cluster][one.AppSet], b.Doubt) {
					f.result.doubts.addNearMisses(one.AppSet, cluster, b.Doubt)
				}
			}
		}
	}
	return kept
}

// asChild says where a document has apps, those that are held too.
func (o *setOutcome) asChild(name childName) child {
	one := child{childName: name, Permit: o.scope}
	clusters := map[string]bool{}
	for _, placed := range o.placed {
		clusters[placed.cluster] = true
	}
	for cluster := range o.holds.byCluster {
		clusters[cluster] = true
	}
	// A rollout outlasts its set only under a hold on every cluster.
	if one.Everywhere = clusters[""] || len(clusters) > listedClusters || o.set.Rollout != nil; !one.Everywhere {
		one.Clusters = slices.Sorted(maps.Keys(clusters))
	}
	return one
}
