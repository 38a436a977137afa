package release

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/hubward/hubward/internal/evaluate/rollout"
	"github.com/hubward/hubward/internal/kube/secretstore"
)

// firstFormat opens a file that stands for what hubs have stored, and so must never be changed.
func firstFormat(t *testing.T) (*Release, []byte) {
	t.Helper()
	content, err := os.ReadFile("testdata/format-1.json")
	if err != nil {
		t.Fatal(err)
	}
	release, err := Decode(secretstore.Record{Content: content})
	if err != nil {
		t.Fatal(err)
	}
	return release, content
}

func TestTheFirstStoredFormatOpensWithNothingLost(t *testing.T) {
	release, stored := firstFormat(t)
	for cluster, want := range map[string]rollout.Serving{"east": rollout.ServeCurrent, "north": rollout.ServeHold, "west": rollout.ServeCompleted} {
		if got := release.Rollouts["web"].Serves("prod", cluster); got != want {
			t.Errorf("%s is served %d, want %d", cluster, got, want)
		}
	}

	written, err := json.Marshal(release)
	if err != nil {
		t.Fatal(err)
	}
	var want, got any
	if json.Unmarshal(stored, &want) != nil || json.Unmarshal(written, &got) != nil || !cmp.Equal(want, got) {
		t.Errorf("written back, it differs:\n%s", cmp.Diff(want, got))
	}
}

func TestALaterFormatIsRefusedWithAdvice(t *testing.T) {
	if _, err := Decode(secretstore.Record{Content: []byte(`{"format":2}`)}); err == nil || !strings.Contains(err.Error(), "upgrade") {
		t.Errorf("got %v", err)
	}
}

func TestARestoredReleaseKeepsItsGuardAndHaltAndNamesNothingToServe(t *testing.T) {
	release, _ := firstFormat(t)
	restored := release.Restored()
	web := restored.Rollouts["web"]
	if !restored.Pins.IsZero() || !web.Completed.Pins.IsZero() || web.Halt == "" || len(restored.Guarded["west"]) != 1 {
		t.Errorf("got %+v with %+v", restored, web)
	}
	if release.Rollouts["web"].Completed.Pins.IsZero() {
		t.Error("the original was changed")
	}
}
