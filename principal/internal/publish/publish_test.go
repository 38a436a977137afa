package publish

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/testkit/wait"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/release"
)

// midWave returns a fleet whose canary has v2, and whose prod awaits approval.
func midWave(t *testing.T) *rig {
	t.Helper()
	r := newRig(t)
	r.commit(appSet("web", "web", "v2", gated))
	r.await("web AwaitingApproval | web=v2 | web=v1")
	return r
}

func TestNoSlipInTheMapTakesACanaryBack(t *testing.T) {
	r := midWave(t)
	for entry, want := range map[string]string{
		"canary: {cluster: other}": "web AwaitingApproval | web? | web=v1",
		"canary: {wave: canry}":    "web AwaitingApproval | web=v2 | web=v1",
		"canary: {wave: prod}":     "web AwaitingApproval | web=v2 | web=v1",
	} {
		r.commit(files{"clusters.yaml": entry + "\nprod: {wave: prod}\n"})
		if got := r.describe(); got != want {
			t.Errorf("%s: got %s", entry, got)
		}
	}

	r.repo.Write(files{"clusters.yaml": "canary: {wave: prod}\nprod: {wave: prod}\n"})
	r.commit(appSet("web", "web", "v3", gated))
	r.await("web AwaitingApproval | web? | web=v1")
}

func TestARenamedSetCarriesItsRolloutOn(t *testing.T) {
	r := midWave(t)
	r.ask("web", v1alpha1.RolloutPause)
	started := r.Feed.Current().Rollout("web").Progress.ID
	r.commit(appSet("site", "web", "v2", automatic))
	if got := r.describe(); got != "site Paused | web=v2 | web=v1" || r.Feed.Current().Rollout("site").Progress.ID != started {
		t.Fatalf("got %s, from %+v", got, r.Feed.Current().Rollout("site").Progress)
	}

	// Another replica must find the earlier content under the earlier name.
	r.start((*Publisher).Follow)
	r.await("site Paused | web=v2 | web=v1")
	r.start((*Publisher).Lead)
	r.await("site Paused | web=v2 | web=v1")
	r.ask("site", v1alpha1.RolloutAbort)
	r.await("site Aborted | web=v1 | web=v1")
	r.commit(appSet("shop", "web", "v2", automatic))
	r.await("shop Aborted | web=v1 | web=v1")
	r.ask("shop", v1alpha1.RolloutResume)
	r.await("shop Complete | web=v2 | web=v2")
}

func TestARenameAloneNeedsNoApproval(t *testing.T) {
	r := newRig(t)
	r.commit(appSet("site", "web", "v1", gated))
	if got := r.describe(); got != "site Complete | web=v1 | web=v1" {
		t.Errorf("got %s", got)
	}
	r.commit(appSet("shop", "web", "v2", gated))
	r.await("shop AwaitingApproval | web=v2 | web=v1")
}

func TestNoOtherWayOfRenamingEscapesAPause(t *testing.T) {
	for name, c := range map[string]struct {
		commits []files
		want    string
	}{
		"with the rollout left out": {[]files{appSet("site", "web", "v2", "")}, "web Paused | web? | web=v1"},
		"with the app renamed too":  {[]files{appSet("site", "site", "v2", automatic)}, "site Paused, web Paused | web? | web=v1"},
		"by way of a mistake":       {[]files{appSet("site", "web", "v2", "rolout: {}"), appSet("site", "web", "v2", automatic)}, "site Paused | web? | web=v1"},
		"into an App": {[]files{{"appsets/web.yaml": `{apiVersion: hubward.io/v1alpha1, kind: App, metadata: {name: web},
			spec: {destination: {name: prod, namespace: web}, source: {path: v2}}}`}}, "web Paused | web? | web=v1"},
	} {
		t.Run(name, func(t *testing.T) {
			r := midWave(t)
			r.ask("web", v1alpha1.RolloutPause)
			for _, commit := range c.commits {
				r.commit(commit)
			}
			if got := r.describe(); got != c.want {
				t.Errorf("got %s, want %s", got, c.want)
			}
		})
	}
}

func TestMovingAnAppDoesNotUndoAnAbort(t *testing.T) {
	r := midWave(t)
	r.ask("web", v1alpha1.RolloutAbort)
	r.commit(appSet("site", "web", "v2", ""))
	if got := r.describe(); got != "web Paused | web=v1 | web=v1" {
		t.Errorf("got %s", got)
	}
}

func TestClustersThatLeaveTheMapForAMomentStillAwaitApproval(t *testing.T) {
	r := midWave(t)
	r.commit(files{"clusters.yaml": "canary: {wave: canary}\n"})
	r.commit(files{"clusters.yaml": clusterMap})
	if got := r.describe(); got != "web AwaitingApproval | web=v2 | web=v1" {
		t.Errorf("got %s", got)
	}
}

func TestAnAppThatLeavesASetGoesThroughItsWaves(t *testing.T) {
	r := newRig(t)
	r.commit(appSet("web", "web", "v1", gated))
	r.commit(appSet("site", "web", "v2", ""))
	r.await("web AwaitingApproval | web=v2 | web=v1")
	r.ask("web", v1alpha1.RolloutPromote)
	r.await(" | web=v2 | web=v2")
}

// upgrade stands for a Hubward that makes v3 of the latest inputs: they are swapped under what the release records.
func (r *rig) upgrade(edit func(*release.Release)) {
	before := r.repo.Head()
	r.editRelease(func(stored *release.Release) {
		after := r.repo.Commit(appSet("web", "web", "v3", gated))
		stored.Inputs[stored.Pins] = bytes.ReplaceAll(stored.Inputs[stored.Pins], []byte(before), []byte(after))
		edit(stored)
	})
}

func TestWhatANewVersionMakesOfTheSameCommitGoesThroughTheWaves(t *testing.T) {
	for name, edit := range map[string]func(*release.Release){
		"whatever its version says":    func(*release.Release) {},
		"after one that recorded none": func(stored *release.Release) { stored.Result, stored.Evaluator = digest.Digest{}, "" },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.commit(appSet("web", "web", "v1", gated))
			r.upgrade(edit)

			r.start((*Publisher).Follow)
			wait.For(t, "the follower to refuse the release", func() error {
				if state := r.Feed.Current(); state.Evaluated() || !strings.Contains(state.Trouble, "does not evaluate here as it did") {
					return fmt.Errorf("it has %s", r.describe())
				}
				return nil
			})

			r.start((*Publisher).Lead)
			r.await("web AwaitingApproval | web=v3 | web?")
			if refusal := r.ask("web", v1alpha1.RolloutAbort); !strings.Contains(refusal, "cannot make the earlier content again") {
				t.Errorf("an abort gave %q", refusal)
			}
			r.start((*Publisher).Follow)
			r.await("web AwaitingApproval | web=v3 | web?")
			r.start((*Publisher).Lead)
			r.await("web AwaitingApproval | web=v3 | web?")
			r.ask("web", v1alpha1.RolloutPromote)
			r.await("web Complete | web=v3 | web=v3")
		})
	}
}

func TestANewVersionInMidWaveStartsTheWavesAgain(t *testing.T) {
	r := midWave(t)
	started := r.Feed.Current().Rollout("web").Progress.ID
	r.upgrade(func(*release.Release) {})
	r.start((*Publisher).Lead)
	r.await("web AwaitingApproval | web=v3 | web=v1")
	if r.Feed.Current().Rollout("web").Progress.ID == started {
		t.Error("an approval of the earlier content would fit")
	}
}

func TestAReleaseThatRecordsNoResultGoesOnWhereItWas(t *testing.T) {
	r := midWave(t)
	started := r.Feed.Current().Rollout("web").Progress.ID
	r.editRelease(func(stored *release.Release) {
		stored.Result, stored.Evaluator, stored.Rollouts["web"].Waves[0].Clusters = digest.Digest{}, "", nil
		stored.Rollouts["web"].Named = false
		r.repo.Commit(files{"clusters.yaml": "canary: {wave: canry}\nprod: {wave: prod}\n"})
	})
	r.start((*Publisher).Lead)
	r.commit(files{"README.md": "unrelated"})
	if got := r.describe(); got != "web AwaitingApproval | web=v2 | web=v1" || r.Feed.Current().Rollout("web").Progress.ID != started {
		t.Errorf("got %s", got)
	}
}

func TestAnAgentThatWouldNotAskKeepsAManualAppThatIsRemoved(t *testing.T) {
	r := newRig(t)
	r.hello.Protocol = event.ManualRemovalProtocol - 1
	manual := appSet("web", "web", "v1", "")
	manual["appsets/web.yaml"] = strings.Replace(manual["appsets/web.yaml"], "source:", "syncPolicy: {manual: true}, source:", 1)
	r.commit(manual)
	r.await(" | web=v1 | web=v1")

	r.commit(files{"appsets/web.yaml": "{"})
	r.commit(files{"appsets/web.yaml": "# Nothing.\n"})
	r.start((*Publisher).Lead)
	r.await(" | web? | web?")
	if gate := r.Feed.Current().Targets("prod", &r.hello).Of("web", "web").Gate; gate.Kind != event.HoldLevel {
		t.Errorf("the gate is %+v", gate)
	}

	r.hello.Protocol = event.Protocol
	r.await(" |  | ")
	wait.For(t, "the release to forget the app", func() error {
		if manual := r.Feed.Current().Release.Manual; manual != nil {
			return fmt.Errorf("it has %v", manual)
		}
		return nil
	})
}

func TestTakingTheWavesAwayDoesNotEndAStop(t *testing.T) {
	for action, stopped := range map[v1alpha1.RolloutAction]string{
		v1alpha1.RolloutPause: "web Paused | web=v2 | web=v1",
		v1alpha1.RolloutAbort: "web Aborted | web=v1 | web=v1",
	} {
		t.Run(string(action), func(t *testing.T) {
			r := midWave(t)
			r.ask("web", action)
			r.commit(appSet("web", "web", "v2", ""))
			if got := r.describe(); got != stopped {
				t.Fatalf("got %s", got)
			}
			r.ask("web", v1alpha1.RolloutResume)
			r.await(" | web=v2 | web=v2")
		})
	}
}

func TestAClusterThatLeavesAManualWaveNeedsOneMoreApproval(t *testing.T) {
	r := newRig(t)
	r.commit(appSet("web", "web", "v1", gated))
	r.commit(files{"clusters.yaml": "{"})
	r.commit(files{"clusters.yaml": "canary: {wave: canary}\nprod: {wave: canary}\n"})
	r.start((*Publisher).Lead)
	r.commit(appSet("web", "web", "v2", gated))
	r.await("web AwaitingApproval | web=v2 | web=v1")
	if problems := fmt.Sprint(r.Feed.Current().Problems()); !strings.Contains(problems, "cluster prod has left the manual wave prod") {
		t.Errorf("the problems are %s", problems)
	}
	r.ask("web", v1alpha1.RolloutPromote)
	r.await("web Complete | web=v2 | web=v2")

	// The manual wave is empty now, and only that still asks.
	r.commit(appSet("web", "web", "v3", gated))
	r.await("web AwaitingApproval | web=v3 | web=v3")
}
