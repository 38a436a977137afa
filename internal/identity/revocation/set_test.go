package revocation

import (
	"fmt"
	"maps"
	"testing"
	"time"

	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func TestMergingForgetsOnlyWhatHasExpiredOrIsOverTheLimit(t *testing.T) {
	now := time.Unix(100, 0)
	if got := (Set{"expired": 99, "mine": 101, "both": 102}).merged(Set{"theirs": 103, "both": 101}, now); !maps.Equal(got, Set{"mine": 101, "both": 102, "theirs": 103}) {
		t.Errorf("got %v", got)
	}
	full := Set{}
	for i := range limit.Revocations {
		full[fmt.Sprint(i)] = int64(200 + i)
	}
	if got := full.merged(Set{"new": 500}, now); len(got) != limit.Revocations || got.has("0") || !got.has("new") || !full.has("0") {
		t.Errorf("got %d entries, the soonest: %v, the new one: %v", len(got), got.has("0"), got.has("new"))
	}
}

func TestARevokedAgentStaysSoAcrossRenewalsAndNotAcrossJoins(t *testing.T) {
	revoked := Set{}
	revoked.AddAgent(v1alpha1.AgentIdentity{})
	revoked.AddAgent(v1alpha1.AgentIdentity{Key: "renewed", JoinKey: "first", JoinToken: "a"})
	for pinned, want := range map[v1alpha1.AgentIdentity]bool{
		{Key: "first", JoinKey: "first", JoinToken: "a"}: true,
		{Key: "first", JoinKey: "first", JoinToken: "b"}: false,
		{}: false,
	} {
		if revoked.hasAgent(pinned) != want {
			t.Errorf("%+v: want %v", pinned, want)
		}
	}
}

func TestHowLongAStartingPrincipalWaitsForAgents(t *testing.T) {
	for name, c := range map[string]struct {
		roll                  rollCall
		restored, early, late bool
	}{
		"no cluster has joined":             {rollCall{}, true, true, true},
		"all that were connected are back":  {rollCall{back: 2, absent: 1}, false, true, true},
		"the first back may have been away": {rollCall{back: 1, expected: 1}, true, false, true},
		"none is back after a restart":      {rollCall{expected: 1}, false, false, true},
		"none was connected":                {rollCall{absent: 1}, false, false, true},
		"none is back after a restore":      {rollCall{expected: 1}, true, false, false},
	} {
		if early, late := c.roll.enough(c.restored, false), c.roll.enough(c.restored, true); early != c.early || late != c.late {
			t.Errorf("%s: done early: %v, done late: %v", name, early, late)
		}
	}
}
