package e2e

import (
	"errors"
	"strings"
	"testing"

	"github.com/hubward/hubward/internal/testkit/wait"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func TestTheStatusOfAnAppNamesNoCommitFromBeforeIt(t *testing.T) {
	t.Parallel()
	f := newFleet(t, setup{Files: configMapApps("1", "web")})
	before := f.repo.Head()
	f.waitStatus("east", "run the first commit", func(status v1alpha1.ClusterStatus) bool { return status.RunningCommit == before })
	shown := func() string { return f.hubward("status", "--app", "kite", "-o", "json").Stdout }

	added := f.commit(configMapApp("kite", "1").with(refusedByTheAPIServer))
	wait.For(t, "the app's own commit", func() error {
		if said := shown(); !strings.Contains(said, `"runningCommit": "`+added) {
			return errors.New(said)
		}
		return nil
	})

	broken := f.commit(files{"hubward.yaml": "{apiVersion: hubward.io/v1alpha1, kind: ControlRepo, spec: {health: [{kind: Kite, healthy: 'a ='}]}}"})
	f.waitStatus("east", "hear of the mistake", func(status v1alpha1.ClusterStatus) bool { return status.Commit == broken })
	if said := shown(); strings.Contains(said, `"runningCommit"`) && !strings.Contains(said, `"runningCommit": "`+added) {
		t.Errorf("the app came with %s, and its status is %s", added, said)
	}
}
