package guard

import (
	"fmt"
	"testing"

	"k8s.io/apimachinery/pkg/types"
	"pgregory.net/rapid"

	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// removing returns the input for a cluster of among apps that loses going of them, of one object each.
func removing(going, among int) Input {
	input := Input{Snapshot: &event.Snapshot{Guard: v1alpha1.DeletionGuard{MinApps: 5, Percent: 50}}}
	for i := range going {
		name := fmt.Sprint("app-", i)
		input.Apps = append(input.Apps, App{
			Name: name, Departure: &state.Departure{Among: among},
			Objects: []Object{{Ref: state.Ref{Kind: "ConfigMap", Name: name}, UID: types.UID(name)}},
		})
	}
	return input
}

func TestTheCountTripsAtItsStatedBounds(t *testing.T) {
	for _, c := range []struct {
		going, among int
		waits        bool
	}{{4, 5, false}, {5, 10, false}, {5, 9, true}, {6, 11, true}, {1, 1, true}, {2, 2, true}, {1, 2, false}} {
		if waits := len(Decide(removing(c.going, c.among)).Waiting) == c.going; waits != c.waits {
			t.Errorf("%d of %d apps: waits is %t", c.going, c.among, waits)
		}
	}
}

func TestEachProjectsRemovalsAreAPlanOfTheirOwn(t *testing.T) {
	input := removing(3, 3)
	input.Apps[1].Project = "pay"
	plans := Decide(input).Plans
	if len(plans) != 2 || fmt.Sprint(plans[0].Apps, plans[1].Apps) != "[app-0 app-2] [app-1]" {
		t.Fatalf("the plans are %+v", plans)
	}
	input.Snapshot.Approvals = []string{plans[1].ID}
	if decision := Decide(input); len(decision.Approved) != 1 || len(decision.Plans) != 1 || decision.Plans[0].ID != plans[0].ID {
		t.Errorf("one project's approval gives %+v", decision)
	}
}

func TestEphemeralAppsWaitOnlyForAnUnlistedClusterOrAnEmptyRender(t *testing.T) {
	input := removing(6, 6)
	input.Holds = []Hold{{Reason: "an app is held"}}
	for i := range input.Apps {
		input.Apps[i].Ephemeral, input.Apps[i].Objects[0].Data = true, "owns a claim"
	}
	input.Apps[0].Departure.Guard = OnRemoval(&event.Snapshot{Unlisted: true}, state.Policy{Ephemeral: true}, state.Doubts{})
	input.Apps[1].Objects[0].Guard = "renders none"
	input.Apps[2].Departure.Guard = OnRemoval(&event.Snapshot{GuardedSets: []string{"set"}}, state.Policy{Ephemeral: true, AppSet: "set"}, state.Doubts{})
	if waiting := Decide(input).Waiting; len(waiting) != 2 {
		t.Errorf("waiting: %v", waiting)
	}
}

func TestAnApprovalCoversItsPlanAndNoOther(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		going := rapid.IntRange(6, 20).Draw(t, "going")
		input := removing(going, going+1)
		input.Snapshot.Approvals = []string{Decide(input).Plans[0].ID}
		if decision := Decide(input); len(decision.Approved) != going || len(decision.Waiting)+len(decision.Plans) > 0 {
			t.Fatalf("the approved plan does not go ahead: %+v", decision)
		}

		app := &input.Apps[rapid.IntRange(0, going-1).Draw(t, "app")]
		rapid.SampledFrom([]func(){
			func() { app.Objects[0].UID = "another" },
			func() { app.Objects[0].Since++ },
			func() { app.Objects[0].Data = "owns a claim" },
			func() { app.Objects = nil },
			func() { app.Objects = append(app.Objects, Object{Ref: state.Ref{Kind: "Secret", Name: "more"}}) },
		}).Draw(t, "change")()
		if decision := Decide(input); len(decision.Approved) > 0 || len(decision.Plans) != 1 {
			t.Fatalf("the approval covers a changed plan: %+v", decision)
		}
	})
}

func TestAHoldOverlapsWhatItsPermitReachesAndWhatWouldTakeThatAlong(t *testing.T) {
	pay, cluster := &v1alpha1.Permit{Namespaces: []string{"pay-*"}}, &v1alpha1.Permit{ClusterResources: true}
	definition := state.Ref{Group: state.CRDKind.Group, Kind: state.CRDKind.Kind, Name: "toys.test"}
	for _, c := range []struct {
		permit   *v1alpha1.Permit
		object   state.Ref
		overlaps bool
	}{
		{nil, state.Ref{Kind: "Secret", Namespace: "shop"}, true},
		{nil, definition, true},
		{pay, state.Ref{Kind: "Secret", Namespace: "pay-1"}, true},
		{pay, state.Ref{Kind: "Secret", Namespace: "shop"}, false},
		{pay, state.Ref{Kind: "ClusterRole", Name: "pay-1"}, false},
		{pay, state.NamespaceRef("pay-1"), true},
		{pay, state.NamespaceRef("shop"), false},
		{pay, definition, true},
		{cluster, state.NamespaceRef("shop"), true},
		{cluster, state.Ref{Kind: "Secret", Namespace: "shop"}, false},
		{&v1alpha1.Permit{}, definition, false},
	} {
		if overlaps := (Hold{Permit: c.permit}).Overlaps(c.object); overlaps != c.overlaps {
			t.Errorf("%+v and %s: overlaps is %t", c.permit, c.object, overlaps)
		}
	}
}

func TestTheLastOfManyHoldsStillCounts(t *testing.T) {
	input := removing(1, 3)
	for range 2 * limit.PlanReasons {
		input.Holds = append(input.Holds, Hold{Reason: "elsewhere", Permit: &v1alpha1.Permit{}})
	}
	decision := Decide(input)
	if _, cleared := decision.Clearance("app-0"); !cleared {
		t.Errorf("the object waits for %+v", decision.Plans)
	}
	input.Holds = append(input.Holds, Hold{Reason: "anywhere"})
	decision = Decide(input)
	if _, cleared := decision.Clearance("app-0"); cleared || len(decision.Plans) != 1 {
		t.Errorf("the object is cleared, or the plans are %+v", decision.Plans)
	}
}

func TestOnlyANewDoubtGuardsARemoval(t *testing.T) {
	snapshot, policy := &event.Snapshot{Doubts: map[string][]string{"set": {"old", "new"}}}, state.Policy{AppSet: "set", Ephemeral: true}
	if reason := OnRemoval(snapshot, policy, state.Doubts{Applied: []string{"old"}}); reason != slip("new") {
		t.Errorf("the reason is %q", reason)
	}
	if reason := OnRemoval(snapshot, policy, state.Doubts{Applied: []string{"new", "old"}}); reason != "" {
		t.Errorf("the reason is %q", reason)
	}
}

func TestOnlyAWaitForTheHubsCountEndsByItself(t *testing.T) {
	for name, object := range map[string]func(*App){
		"uncounted": func(app *App) { app.Uncounted = true },
		"doubt":     func(app *App) { app.Objects[0].Doubt = "blank" },
		"adopted":   func(app *App) { app.Ephemeral, app.Objects[0].Adopted = true, true },
		"hooks":     func(app *App) { app.SkipsHooks = true },
	} {
		input := removing(1, 3)
		object(&input.Apps[0])
		decision := Decide(input)
		if _, cleared := decision.Clearance("app-0"); cleared || len(decision.Plans) != 1 || decision.Passing[decision.Plans[0].ID] != (name == "uncounted") {
			t.Errorf("%s: %+v", name, decision)
		}
	}
}

func TestAStoredGuardGivesTheReasonThatIsTrueNow(t *testing.T) {
	const ofSet = "AppSet set would lose all or too many of its apps across the fleet"
	for _, c := range []struct {
		stored string
		now    func(*Input)
		reason string
	}{
		{unlisted, func(input *Input) { input.Snapshot.Unlisted = true }, unlisted},
		{unlisted, func(*Input) {}, relisted},
		{unlisted, func(input *Input) { input.Deserted = true }, "the cluster would lose every app"},
		{ofSet, func(input *Input) { input.Snapshot.GuardedSets = []string{"set"} }, ofSet},
		{ofSet, func(*Input) {}, pastCount},
		{"6 of the cluster's 9 apps would be removed", func(*Input) {}, pastCount},
		{slip("a.yaml is now blank"), func(input *Input) { input.Apps[0].Doubts = []string{"a.yaml is now blank"} }, slip("a.yaml is now blank")},
		{slip("a.yaml is now blank"), func(input *Input) { input.Apps[0].Doubts = []string{"b.yaml is now blank"} }, pastSlip},
	} {
		input := removing(1, 9)
		input.Apps[0].AppSet, input.Apps[0].Departure.Guard = "set", c.stored
		c.now(&input)
		if plans := Decide(input).Plans; len(plans) != 1 || fmt.Sprint(plans[0].Reasons) != "["+c.reason+"]" {
			t.Errorf("after %q the plans are %+v, and the reason should be %q", c.stored, plans, c.reason)
		}
	}
}

func TestAPlanQuotesOnlyTheHoldsOfItsOwnProject(t *testing.T) {
	input := removing(3, 20)
	input.Apps[1].Project, input.Apps[2].Project = "pay", "search"
	input.Holds = []Hold{{Reason: "a", Cause: "the platform's"}, {Reason: "b", Cause: "pay's", Project: "pay"}}
	got := map[string][]string{}
	for _, plan := range Decide(input).Plans {
		got[plan.Apps[0]] = plan.Reasons
	}
	if fmt.Sprintf("%q", got) != `map["app-0":["a: the platform's" "b"] "app-1":["a" "b: pay's"] "app-2":["a" "b"]]` {
		t.Errorf("the reasons are %q", got)
	}
}
