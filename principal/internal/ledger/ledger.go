// Package ledger is the fleet-wide half of the deletion guard. No agent can see that its one lost app is
// one of a thousand, so the leader counts, against what the agents have applied.
package ledger

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const (
	format = 1
	// RecordName is the ledger's name in the principal's store.
	RecordName = "applied"
)

// Ledger is the apps that each cluster last reported as applied. It is stored, because the count has to be
// right after a restart too, when the first agent is back and the others are not.
type Ledger struct {
	clusters map[string][]entry
	// going has, for each cluster that would lose apps, or whose apps are held, how many of each AppSet.
	going map[string]map[string]losses
	// applied counts each AppSet's apps across the fleet.
	applied map[string]int
}

type losses struct{ going, held int }

// Fate is what a release does with an applied app.
type Fate int

// The fates, from best to worst. A held app's is unknown.
const (
	Stays Fate = iota
	Unknown
	Goes
)

// entry is an app's name and its AppSet's.
type entry [2]string

type stored struct {
	Format   int                `json:"format"`
	Clusters map[string][]entry `json:"clusters"`
}

// Decode reads what Encode wrote. No content gives an empty ledger.
func Decode(content []byte) (*Ledger, error) {
	ledger := &Ledger{clusters: map[string][]entry{}, going: map[string]map[string]losses{}, applied: map[string]int{}}
	if content == nil {
		return ledger, nil
	}
	var record stored
	if err := json.Unmarshal(content, &record); err != nil {
		return nil, fmt.Errorf("the stored list of applied apps is damaged: %w", err)
	}
	if record.Format != format {
		return nil, fmt.Errorf("the stored list of applied apps has format %d and this principal reads %d: upgrade it", record.Format, format)
	}
	for cluster, entries := range record.Clusters {
		ledger.replace(cluster, entries)
	}
	return ledger, nil
}

// Encode returns the ledger for storing.
func (l *Ledger) Encode() ([]byte, error) { return json.Marshal(stored{format, l.clusters}) }

// Clusters returns the clusters that have something applied.
func (l *Ledger) Clusters() []string { return slices.Collect(maps.Keys(l.clusters)) }

// Record takes what a cluster reports, and says whether that is news. Ephemeral apps are exempt from the guard.
func (l *Ledger) Record(cluster string, apps []v1alpha1.AppStatus) (changed bool) {
	entries := make([]entry, 0, len(apps))
	for _, app := range apps {
		if app.AppSet != "" && !app.Ephemeral && (app.Applied != "" || app.Objects > 0) {
			entries = append(entries, entry{app.Name, app.AppSet})
		}
	}
	if slices.Equal(entries, l.clusters[cluster]) {
		return false
	}
	l.replace(cluster, entries)
	return true
}

func (l *Ledger) replace(cluster string, entries []entry) {
	for _, entry := range l.clusters[cluster] {
		if l.applied[entry[1]]--; l.applied[entry[1]] == 0 {
			delete(l.applied, entry[1])
		}
	}
	for _, entry := range entries {
		l.applied[entry[1]]++
	}
	if l.clusters[cluster] = entries; len(entries) == 0 {
		delete(l.clusters, cluster)
	}
}

// Recount notes which of a cluster's apps would go. It is due when the cluster's entries or its target change.
func (l *Ledger) Recount(cluster string, fateOf func(app, appSet string) Fate) {
	delete(l.going, cluster)
	for _, entry := range l.clusters[cluster] {
		fate := fateOf(entry[0], entry[1])
		if fate == Stays {
			continue
		}
		if l.going[cluster] == nil {
			l.going[cluster] = map[string]losses{}
		}
		count := l.going[cluster][entry[1]]
		if fate == Goes {
			count.going++
		} else {
			count.held++
		}
		l.going[cluster][entry[1]] = count
	}
}

// Guarded returns, for each cluster, the AppSets whose removals need approval. One that was guarded stays so
// while the cluster has any that it may lose: neither approving some clusters nor a passing hold may wave the others through.
func (l *Ledger) Guarded(rule v1alpha1.DeletionGuard, stands func(appSet string) bool, before map[string][]string) map[string][]string {
	going, held := map[string]int{}, map[string]int{}
	for _, counts := range l.going {
		for appSet, count := range counts {
			going[appSet] += count.going
			held[appSet] += count.held
		}
	}
	trips := func(appSet string) bool {
		// A set that is left with nothing looks just like a pattern or selector that no longer matches.
		emptied := going[appSet] >= 2 && going[appSet]+held[appSet] == l.applied[appSet] && stands(appSet)
		return emptied || rule.Trips(going[appSet], l.applied[appSet])
	}
	var guarded map[string][]string
	for cluster, counts := range l.going {
		for _, appSet := range slices.Sorted(maps.Keys(counts)) {
			if counts[appSet].going > 0 && trips(appSet) || slices.Contains(before[cluster], appSet) {
				if guarded == nil {
					guarded = map[string][]string{}
				}
				guarded[cluster] = append(guarded[cluster], appSet)
			}
		}
	}
	return guarded
}
