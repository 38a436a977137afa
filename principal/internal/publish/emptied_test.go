package publish

import (
	"slices"
	"strings"
	"testing"

	"github.com/hubward/hubward/internal/event"
)

func (r *rig) wantEmptied(want ...string) {
	r.Helper()
	if got := r.Feed.Current().Release.Emptied; !slices.Equal(got, want) {
		r.Fatalf("%q are taken for emptied, want %q", got, want)
	}
}

func TestOnlyAFileThatHadContentIsInDoubt(t *testing.T) {
	r := newRig(t)
	r.commit(appSet("web", "web", "v1", ""))
	r.commit(files{"v1/born.yaml": "", "v1/full.yaml": "# to come", "v1/hidden.yaml": "# to come"})
	r.wantEmptied()

	r.commit(files{"v1/full.yaml": "\n"})
	r.wantEmptied("v1/full.yaml")
	state := r.Feed.Current()
	if doubts := state.Snapshot(state.Targets("prod", &r.hello)).Apps[0].Doubts; !slices.Equal(doubts, []string{"v1/full.yaml is now blank"}) {
		t.Errorf("the agent is told %q", doubts)
	}
	if old := state.Targets("prod", &event.Hello{Protocol: event.PreviousProtocol}); len(old.Apps) > 0 || !strings.Contains(old.Holds[0].Reason, "v1/full.yaml") {
		t.Errorf("an agent that would not ask is sent %v, under %v", old.Apps, old.Holds)
	}

	// Neither an evaluation that reads none of them nor a new leader changes which is which.
	r.commit(files{"clusters.yaml": "{", "v1/hidden.yaml": ""})
	r.commit(files{"clusters.yaml": clusterMap})
	r.wantEmptied("v1/full.yaml", "v1/hidden.yaml")
	r.start((*Publisher).Lead)
	r.commit(files{"v1/full.yaml": "# meant"})
	r.wantEmptied("v1/hidden.yaml")
}

func TestEarlierContentCarriesNoDoubt(t *testing.T) {
	r := newRig(t)
	r.commit(appSet("web", "web", "v1", gated))
	r.commit(files{"v1/web.yaml": ""})
	r.await("web AwaitingApproval | web=v1 | web=v1")
	state := r.Feed.Current()
	for cluster, want := range map[string]int{"canary": 1, "prod": 0} {
		if doubts := state.Snapshot(state.Targets(cluster, &r.hello)).Apps[0].Doubts; len(doubts) != want {
			t.Errorf("%s is told %q", cluster, doubts)
		}
	}
}
