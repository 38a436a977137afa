package forecast

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Upload returns what to send to the hub, and for how many clusters. A cluster that would take it over the limit is left
// out whole, since a part of a change may do what the whole would not, and is then not checked.
func (c *Candidate) Upload() (body []byte, clusters int, err error) {
	u := upload{Candidate: c, sent: map[digest.Digest]bool{}}
	if !c.Head.HealthUnknown {
		u.write(v1alpha1.PlanEntry{Guard: &c.Head.Guard})
	}
	for _, changes := range c.byCluster() {
		changes = slices.DeleteFunc(slices.Clone(changes), func(one *change) bool { return one.unchecked != nil })
		if len(changes) > 0 && u.addCluster(changes) {
			clusters++
		}
	}
	return u.body.Bytes(), clusters, u.err
}

type upload struct {
	*Candidate
	body    bytes.Buffer
	entries int
	sent    map[digest.Digest]bool
	err     error
}

func (u *upload) write(entry v1alpha1.PlanEntry) {
	if u.entries++; u.err == nil && u.fits() {
		u.err = json.NewEncoder(&u.body).Encode(entry)
	}
}

func (u *upload) fits() bool {
	return u.body.Len() <= limit.LiveDiffBytes && u.entries <= limit.LiveDiffEntries
}

func (u *upload) addCluster(changes []*change) (added bool) {
	size, entries, cluster := u.body.Len(), u.entries, changes[0].cluster
	nearMisses, emptied := u.Head.NearMisses(cluster), u.Head.Emptied(cluster, u.Emptied)
	var fresh []digest.Digest
	for _, one := range changes {
		entry := v1alpha1.PlanEntry{Cluster: cluster, App: one.name, Doubts: slices.Concat(nearMisses[one.appSet()], emptied[one.appSet()])}
		if one.after == nil {
			entry.Remove, entry.AppSetGoes, entry.Unlisted = true, u.Head.AppSets[one.appSet()] == nil, u.Head.Clusters[cluster] == nil
			u.write(entry)
			continue
		}
		for _, name := range one.after.Bundles {
			if !u.sent[name] {
				u.sent[name], fresh = true, append(fresh, name)
				u.write(v1alpha1.PlanEntry{Bundle: u.Head.Bundles[name]})
			}
		}
		entry.Spec, entry.Doubts = one.after.Spec, append(entry.Doubts, one.after.Emptied(u.Emptied)...)
		u.write(entry)
	}
	if u.fits() {
		return true
	}
	u.body.Truncate(size)
	u.entries = entries
	for _, name := range fresh {
		delete(u.sent, name)
	}
	for _, one := range changes {
		one.unchecked = unchecked(v1alpha1.CauseLimit, "the change is over the limit of %d MiB or %d entries for one plan: choose fewer clusters or apps",
			limit.LiveDiffBytes>>20, limit.LiveDiffEntries)
	}
	return false
}
