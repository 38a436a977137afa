package ledger

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

var defaults = v1alpha1.DeletionGuard{MinApps: 5, Percent: 50}

// ledgerOf has one app of the set "web" on each of the clusters c0, c1 and so on.
func ledgerOf(t *testing.T, clusters int, app v1alpha1.AppStatus) *Ledger {
	t.Helper()
	ledger, err := Decode(nil)
	if err != nil {
		t.Fatal(err)
	}
	for i := range clusters {
		ledger.Record(fmt.Sprint("c", i), []v1alpha1.AppStatus{app})
	}
	return ledger
}

var applied = v1alpha1.AppStatus{Name: "web", AppSet: "web", Applied: "content"}

// removeFrom takes the app off the first few clusters.
func removeFrom(ledger *Ledger, clusters int, before map[string][]string) map[string][]string {
	for i := range clusters {
		ledger.Recount(fmt.Sprint("c", i), func(string, string) Fate { return Goes })
	}
	return ledger.Guarded(defaults, gone, before)
}

func TestRemovalsAreGuardedWhenManyAndOverHalf(t *testing.T) {
	for _, test := range []struct{ applied, going, guarded int }{{4, 4, 0}, {5, 5, 5}, {10, 5, 0}, {10, 6, 6}, {1000, 499, 0}} {
		if got := removeFrom(ledgerOf(t, test.applied, applied), test.going, nil); len(got) != test.guarded {
			t.Errorf("%d of %d going: %d clusters are guarded, want %d", test.going, test.applied, len(got), test.guarded)
		}
	}
}

func TestOnlyAppliedAppsThatAreNotEphemeralCount(t *testing.T) {
	for _, app := range []v1alpha1.AppStatus{{Name: "web", AppSet: "web"}, {Name: "web", AppSet: "web", Applied: "content", Ephemeral: true}} {
		if got := removeFrom(ledgerOf(t, 10, app), 10, nil); got != nil {
			t.Errorf("%+v is guarded on %v", app, got)
		}
	}
}

func TestApprovingSomeClustersDoesNotLetTheOthersThrough(t *testing.T) {
	ledger := ledgerOf(t, 10, applied)
	guarded := removeFrom(ledger, 10, nil)
	for i := range 8 {
		ledger.Record(fmt.Sprint("c", i), nil)
	}
	if got := slices.Sorted(maps.Keys(removeFrom(ledger, 10, guarded))); !slices.Equal(got, []string{"c8", "c9"}) {
		t.Errorf("%v are guarded, want c8 and c9", got)
	}
}

func TestTheFirstStoredFormatStillCounts(t *testing.T) {
	const stored = `{"format":1,"clusters":{"c0":[["a","web"],["b","web"],["c","web"]],"c1":[["a","web"],["b","web"]]}}`
	ledger, err := Decode([]byte(stored))
	if err != nil {
		t.Fatal(err)
	}
	if got := removeFrom(ledger, 2, nil); len(got) != 2 {
		t.Errorf("guarded: %v", got)
	}
	if again, err := ledger.Encode(); err != nil || string(again) != stored {
		t.Errorf("it is written back as %s (%v)", again, err)
	}
	if _, err := Decode([]byte(`{"format":2}`)); err == nil || !strings.Contains(err.Error(), "upgrade") {
		t.Errorf("a later format gave %v", err)
	}
}

func TestAHoldNeitherLiftsAGuardNorSetsOne(t *testing.T) {
	ledger := ledgerOf(t, 10, applied)
	guarded := map[string][]string{"c0": {"web"}}
	for _, fate := range []Fate{Unknown, Goes} {
		ledger.Recount("c0", func(string, string) Fate { return fate })
		ledger.Recount("c9", func(string, string) Fate { return Unknown })
		if guarded = ledger.Guarded(defaults, gone, guarded); len(guarded) != 1 || len(guarded["c0"]) != 1 {
			t.Fatalf("fate %d: %v are guarded, want c0", fate, guarded)
		}
	}
	ledger.Recount("c0", func(string, string) Fate { return Stays })
	if guarded = ledger.Guarded(defaults, gone, guarded); guarded != nil {
		t.Errorf("%v are guarded though the app is wanted again", guarded)
	}
}

func gone(string) bool { return false }

func TestASetThatStandsMayNotLoseAllItsAppsUnasked(t *testing.T) {
	stands := func(string) bool { return true }
	for _, test := range []struct {
		fates   []Fate
		stands  func(string) bool
		guarded int
	}{
		{[]Fate{Goes, Goes}, stands, 2},
		{[]Fate{Goes, Goes, Unknown}, stands, 2},
		{[]Fate{Goes, Goes}, gone, 0},
		{[]Fate{Goes}, stands, 0},
		{[]Fate{Goes, Unknown}, stands, 0},
		{[]Fate{Goes, Goes, Stays}, stands, 0},
	} {
		ledger := ledgerOf(t, len(test.fates), applied)
		for i, fate := range test.fates {
			ledger.Recount(fmt.Sprint("c", i), func(string, string) Fate { return fate })
		}
		if guarded := ledger.Guarded(defaults, test.stands, nil); len(guarded) != test.guarded {
			t.Errorf("with %v, %v are guarded", test.fates, guarded)
		}
	}
}
