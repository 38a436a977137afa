package history

import (
	"testing"
	"time"

	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/changelog"
)

func TestOnlyContentThatNeverCompletedHasFailedItsWave(t *testing.T) {
	result := &evaluate.Result{Commit: "c1", Reads: new(evaluate.Reads), Clusters: map[string]*evaluate.Cluster{
		"east": {Apps: []*evaluate.App{{Name: "cart", AppSet: "shop"}, {Name: "ledger", AppSet: "pay"}}},
	}}
	_, change, _ := changelog.Fresh().Next(result, nil, func(evaluate.Reading) (v1alpha1.Commit, []string) { return v1alpha1.Commit{}, nil })
	log := new(changelog.Log)
	for id := range uint64(3) {
		next := *change
		next.ID, next.At = id+1, time.Unix(int64(id+1)*10, 0)
		log.Changes = append(log.Changes, &next)
	}
	step := func(action string, at int64) Entry {
		return Entry{Action: action, AppSet: "shop", At: time.Unix(at, 0)}
	}
	for name, test := range map[string]struct {
		steps  []Entry
		failed uint64
	}{
		"rolled back":           {[]Entry{step("completed", 15), step("rolledback", 25)}, 2},
		"mended by a commit":    {[]Entry{step("halted", 25), step("completed", 35)}, 2},
		"resumed and completed": {[]Entry{step("halted", 22), step("completed", 28)}, 0},
	} {
		failed := failedWaves(log, test.steps)
		for id := range uint64(4) {
			if got := failed.of(placement{"east", "cart"}, id) != nil; got != (id > 0 && id == test.failed) || failed.of(placement{"east", "ledger"}, id) != nil {
				t.Errorf("%s: change %d has failed: %t, or has in another AppSet", name, id, got)
			}
		}
	}
}
