package stream

import (
	"slices"
	"testing"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/fleet"
	"github.com/hubward/hubward/principal/internal/release"
	"github.com/hubward/hubward/principal/internal/wanted"
)

func TestOnlyWhatIsNewToAnAgentHasItsOriginSent(t *testing.T) {
	one, two := digest.Of([]byte("1")), digest.Of([]byte("2"))
	targets := func(apps ...*evaluate.App) *wanted.Targets {
		cluster := &evaluate.Cluster{Apps: apps, Holds: []event.Hold{{App: "held"}}}
		return (&wanted.State{Release: release.New(), Result: &evaluate.Result{Clusters: map[string]*evaluate.Cluster{"east": cluster}}}).Targets("east", nil)
	}
	report := &fleet.Report{Status: new(event.Status)}
	for _, name := range []string{"changed", "dropped", "held", "reverted", "same"} {
		report.Status.Apps = append(report.Status.Apps, v1alpha1.AppStatus{Name: name, Received: one.String()})
	}
	same := &evaluate.App{Name: "same", Digest: one}
	var got []string
	for _, target := range newTo(report,
		targets(&evaluate.App{Name: "added", Digest: one}, &evaluate.App{Name: "changed", Digest: two}, &evaluate.App{Name: "reverted", Digest: one}, same),
		targets(&evaluate.App{Name: "reverted", Digest: two}, same)) {
		got = append(got, target.Name)
	}
	if !slices.Equal(got, []string{"added", "changed", "reverted", "dropped"}) {
		t.Errorf("got %q", got)
	}
}
