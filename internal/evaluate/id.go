package evaluate

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/event"
)

// ID is equal for results that ask the same of every cluster, by the same waves and windows. The wording of problems is left out.
func (r *Result) ID() (id digest.Digest) {
	hash := sha256.New()
	clusters := slices.Sorted(maps.Keys(r.Clusters))
	fmt.Fprintln(hash, r.MapUnknown)
	_ = json.NewEncoder(hash).Encode(r.Guard) // Neither these types nor a hash can fail.
	for _, rule := range r.Health {
		_ = json.NewEncoder(hash).Encode(rule)
	}
	for _, w := range r.Windows.All() {
		fmt.Fprintln(hash, w.ID())
	}
	hashHolds(hash, r.Holds)
	for _, name := range clusters {
		cluster := r.Clusters[name]
		fmt.Fprintf(hash, "%q %d\n", name, len(cluster.Apps))
		for _, app := range cluster.Apps {
			hash.Write(app.Digest[:])
		}
		hashHolds(hash, cluster.Holds)
	}
	for _, name := range slices.Sorted(maps.Keys(r.AppSets)) {
		set := r.AppSets[name]
		if set.Rollout == nil {
			continue
		}
		fmt.Fprintf(hash, "%q\n", name)
		_ = json.NewEncoder(hash).Encode(set.Rollout)
		waves := make([]byte, len(clusters))
		for i, cluster := range clusters {
			waves[i] = byte(set.Wave[cluster])
		}
		hash.Write(waves)
	}
	hash.Sum(id[:0])
	return id
}

func hashHolds(hash io.Writer, holds []event.Hold) {
	for _, hold := range holds {
		fmt.Fprintf(hash, "%q %q\n", hold.AppSet, hold.App)
	}
}
