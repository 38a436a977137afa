package publish

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/hubward/hubward/internal/evaluate/rollout"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const checked = `rollout: {onFailure: rollback, waves: [{name: canary, selector: {matchLabels: {wave: canary}},
    checks: [{name: errors, prometheus: {service: "monitoring/prometheus:9090", query: errors}, max: 1}]}]}`

func (r *rig) answer(_ context.Context, _ string, checks []v1alpha1.Check) []rollout.Answer {
	answer := rollout.Answer{Problem: "no data"}
	if value := r.answered.Load(); value != nil {
		answer = rollout.Answer{Values: []float64{*value}}
	}
	return slices.Repeat([]rollout.Answer{answer}, len(checks))
}

func TestANewLeaderAsksTheChecksAgainAndRollsBackInOneRelease(t *testing.T) {
	r := newRig(t)
	r.commit(appSet("web", "web", "v2", checked))
	r.await("web Soaking | web=v2 | web=v1")
	r.stop()
	r.answered.Store(new(7.0))
	r.start((*Publisher).Lead)
	r.await("web Aborted | web=v1 | web=v1")
	state := r.Feed.Current()
	if progress := state.Rollout("web").Progress; progress.Rollback == nil || progress.AbortedIn == 0 || progress.AbortedIn > state.Release.Sequence ||
		slices.ContainsFunc(progress.History, func(step v1alpha1.RolloutEvent) bool { return step.Reason == "Halted" }) {
		t.Errorf("the rollback is recorded as %+v", progress)
	}

	r.answered.Store(new(0.0))
	r.commit(appSet("web", "web", "v3", checked))
	r.await("web Complete | web=v3 | web=v3")
}

func TestAnAbortTakesAwayOnlyAnAppThatIsKnownToBeNew(t *testing.T) {
	other := func(app, version string) files {
		return files{"appsets/other.yaml": strings.Replace(appSet("other", app, version, "")["appsets/web.yaml"], "{clusters: {}}", "{clusters: {selector: {matchLabels: {wave: canary}}}}", 1)}
	}
	for name, test := range map[string]struct {
		before, with files
		had, want    string
	}{
		"a new app":                  {want: "web=v1"},
		"one of another set":         {other("next", "v1"), other("third", "v1"), "next=v1 ", "next? third=v1 web=v1"},
		"the heir of one that went":  {other("old", "v1"), other("third", "v1"), "old=v1 ", "next? third=v1 web=v1"},
		"beside one that stays":      {other("old", "v1"), nil, "old=v1 ", "old=v1 web=v1"},
		"beside one that is changed": {other("old", "v1"), other("old", "v2"), "old=v1 ", "next? old=v2 web=v1"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			if test.before != nil {
				r.commit(test.before)
				r.await("web Complete | " + test.had + "web=v1 | web=v1")
			}
			r.answered.Store(new(7.0))
			r.repo.Write(test.with)
			r.commit(appSet("web", "next", "v2", checked))
			r.await("web Aborted | " + test.want + " | web=v1")
		})
	}
}
