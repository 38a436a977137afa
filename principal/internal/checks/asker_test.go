package checks

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/evaluate/rollout"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/ops/wake"
	"github.com/hubward/hubward/internal/resourceproxy"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/fleet"
)

var oneCheck = []v1alpha1.Check{{Name: "errors", Max: new(1.0)}}

func inquiryOf(key string, clusters int, soak time.Duration) map[string]*rollout.Inquiry {
	inquiry := &rollout.Inquiry{Key: digest.Of([]byte(key)), Checks: oneCheck, Began: time.Now(), Final: time.Now().Add(soak)}
	for i := range clusters {
		inquiry.Clusters = append(inquiry.Clusters, fmt.Sprintf("c%05d", i))
	}
	return map[string]*rollout.Inquiry{"web": inquiry}
}

// The clock of these tests is synctest's, so they take no time.
func TestAClusterIsAskedAtEachIntervalAndAtTheEndUntilItFails(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		var times []time.Duration
		asker := NewAsker(func(context.Context, string, []v1alpha1.Check) []rollout.Answer {
			times = append(times, time.Since(began))
			return []rollout.Answer{{Values: []float64{float64(len(times)) / 3}}}
		}, wake.NewSignal())
		inquiries := inquiryOf("first", 1, 25*time.Second)
		asker.Pursue(t.Context(), inquiries)
		time.Sleep(time.Hour)
		if !asker.Readings("web", inquiries["web"].Key)["c00000"].Failed() || asker.Readings("web", digest.Of([]byte("second"))) != nil {
			t.Error("the failure is not kept under its own key alone")
		}
		if asker.Stop(); fmt.Sprint(times) != "[10s 20s 25s 35s]" {
			t.Errorf("it was asked after %v", times)
		}
	})
}

func TestClustersThatHangAreAskedAFewAtATimeAndNotOfNewerContent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var asking atomic.Int64
		asker := NewAsker(func(ctx context.Context, _ string, _ []v1alpha1.Check) []rollout.Answer {
			asking.Add(1)
			defer asking.Add(-1)
			<-ctx.Done()
			return []rollout.Answer{{Values: []float64{0}}}
		}, wake.NewSignal())
		defer asker.Stop()
		asker.Pursue(t.Context(), inquiryOf("first", 10_000, 0))
		if synctest.Wait(); asking.Load() != limit.ClustersCheckedAtOnce {
			t.Errorf("%d are being asked", asking.Load())
		}
		newer := inquiryOf("second", 1, time.Hour)
		asker.Pursue(t.Context(), newer)
		if synctest.Wait(); asking.Load() != 0 || len(asker.Readings("web", newer["web"].Key)) > 0 {
			t.Errorf("%d are still being asked, or have answered for the newer content", asking.Load())
		}
	})
}

func TestAnOldAgentOrAnOddReplyGivesNoValue(t *testing.T) {
	view := fleet.NewView()
	view.Set(fleet.Local, &fleet.Report{Cluster: "east", Connected: true, Hello: event.Hello{Protocol: 1}})
	if answers := ThroughAgents(nil, view)(t.Context(), "east", oneCheck); !strings.HasPrefix(answers[0].Problem, "upgrade the agent") {
		t.Errorf("an old agent gives %+v", answers)
	}
	for _, given := range [][]resourceproxy.CheckAnswer{nil, {{}}, {{Lowest: "NaN", Highest: "NaN"}}, {{Lowest: "0"}}} {
		if answers := answersOf(oneCheck, &resourceproxy.ChecksReply{Answers: given}); len(answers) != 1 || answers[0].Values != nil {
			t.Errorf("%+v gives %+v", given, answers)
		}
	}
}
