package hooks

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/render"
)

func job(name string, phases ...render.Phase) state.Hook {
	ref := state.Ref{Group: "batch", Version: "v1", Kind: "Job", Namespace: "x", Name: name}
	return state.Hook{Object: state.Object{Ref: ref}, Phases: phases, Generated: strings.HasSuffix(name, "-")}
}

// A hook that is under way during an upgrade is found again by these.
func TestStepIDsMarksAndGeneratedNamesAreThoseOfRelease1(t *testing.T) {
	long := strings.Repeat("n", 70) + "-"
	phase := Phase{Name: render.PreUpgrade, Run: &state.Run{ID: "abc"}, Hooks: []state.Hook{
		job("other", render.PostUpgrade), job("migrate", render.PreUpgrade), job("note-", render.PreUpgrade), job(long, render.PreUpgrade),
	}}
	// They now run in another order than the stored one.
	all := phase.Executions()
	all[1], all[2] = all[2], all[1]
	if phase.Mark() != "abc/pre-upgrade" || all[0].ID != "pre-upgrade Job.batch x/migrate" || all[1].ID != "pre-upgrade Job.batch x/note-1" {
		t.Errorf("the mark is %q, and the IDs %q and %q", phase.Mark(), all[0].ID, all[1].ID)
	}
	if want := "note-" + digest.Of([]byte("abc/pre-upgradepre-upgrade Job.batch x/note-1")).Short()[:5]; all[1].Name != want || len(all[2].Name) != 63 {
		t.Errorf("the names are %q, want %q, and %q", all[1].Name, want, all[2].Name)
	}
}

func TestAPhaseGoesOnUntilAllAreDoneOrOneFails(t *testing.T) {
	done, failed, started := state.Step{Done: true}, state.Step{Done: true, Failure: "crashed"}, state.Step{Intended: true}
	for _, c := range []struct {
		steps    []state.Step
		done     int
		open     string
		underWay bool
	}{
		{nil, 0, "ab", false},
		{[]state.Step{started}, 0, "ab", true},
		{[]state.Step{started, failed}, 1, "a", true},
		{[]state.Step{done}, 1, "b", false},
		{[]state.Step{failed}, 1, "", false},
		{[]state.Step{done, done}, 2, "", false},
	} {
		phase := Phase{Name: render.PreInstall, Run: &state.Run{Steps: map[string]state.Step{}}, Hooks: []state.Hook{job("a", render.PreInstall), job("b", render.PreInstall)}}
		for i, step := range c.steps {
			phase.Run.Steps[phase.Executions()[i].ID] = step
		}
		at, open := phase.Progress(), ""
		for _, e := range at.Open {
			open += e.Name
		}
		if len(at.Done) != c.done || open != c.open || (phase.UnderWay() != nil) != c.underWay {
			t.Errorf("after %+v, %d are done and %q open", c.steps, len(at.Done), open)
		}
	}
}

func TestARetryRepeatsOnlyThePhasesThatFailed(t *testing.T) {
	run := &state.Run{ID: "old", Steps: map[string]state.Step{"pre-install a": {Done: true}, "post-install b": {Done: true}}}
	if Retry(run) != run {
		t.Error("a run without failures is repeated")
	}
	run.Steps["post-install c"] = state.Step{Done: true, Failure: "crashed"}
	if next := Retry(run); next.ID == run.ID || !slices.Equal(slices.Collect(maps.Keys(next.Steps)), []string{"pre-install a"}) {
		t.Errorf("the next run is %+v", next)
	}
	run.Steps["pre-install d"] = state.Step{Started: true}
	if Retry(run) != run {
		t.Error("a hook that is under way would be replaced")
	}
}

func TestPhasesShareOnlyFixedNames(t *testing.T) {
	phase := func(names ...string) Phase {
		all := []state.Hook{job("elsewhere", render.PostDelete)}
		for _, name := range names {
			all = append(all, job(name, render.PreInstall))
		}
		return Phase{Name: render.PreInstall, Hooks: all}
	}
	if shared, shares := phase("a", "b").SharedName(phase("b")); !shares || shared.Name != "b" {
		t.Errorf("they share %v", shared)
	}
	if shared, shares := phase("a", "note-").SharedName(phase("b", "note-")); shares {
		t.Errorf("they share %v", shared)
	}
}
