package rollback

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/history"
	"github.com/hubward/hubward/principal/internal/orders"
)

// revision is the content that a change brought. Its ID starts with that digit and its commit with c and that digit.
func revision(change uint64, outcome v1alpha1.Outcome) v1alpha1.Revision {
	id := strings.Repeat(fmt.Sprint(change), 64)
	return v1alpha1.Revision{ID: id, Digest: id, Change: change, Outcome: outcome, Commit: &v1alpha1.Commit{SHA: "c" + id[:39]}}
}

// having is a cluster that would go back by one change.
func having(change uint64) *Site {
	from, to := revision(change, v1alpha1.OutcomeHealthy), revision(change-1, v1alpha1.OutcomeHealthy)
	return &Site{answered: true, brought: change, Effect: v1alpha1.Effect{From: &from, To: &to}, Reported: &v1alpha1.AppStatus{}}
}

func (s *Site) but(change func(*Site)) *Site { change(s); return s }

func outcomeOf(s *Site) string {
	switch {
	case s.Needless:
		return "left"
	case s.Refusal != "":
		return "refused"
	}
	return fmt.Sprintf("%d>%d", changeOf(s.From), changeOf(s.To))
}

func TestManyClustersLoseOnlyTheLatestChange(t *testing.T) {
	awaiting := func(s *Site) { s.awaited = new(revision(5, "")) }
	first := func(s *Site) { s.Refusal, s.To = "nothing healthy", nil }
	failing := func(s *Site) { s.Reported.Health = v1alpha1.HealthDegraded }
	for name, c := range map[string]struct {
		sites []*Site
		want  string
	}{
		"all got it":                    {[]*Site{having(5), having(5)}, "5>4 5>4"},
		"one was not touched":           {[]*Site{having(5), having(3)}, "5>4 left"},
		"that one is named":             {[]*Site{having(5), having(3).but(func(s *Site) { s.Named = true })}, "5>4 3>2"},
		"that one is failing":           {[]*Site{having(5), having(3).but(failing)}, "5>4 3>2"},
		"a later wave":                  {[]*Site{having(5), having(4).but(awaiting)}, "5>4 5>4"},
		"only later waves are chosen":   {[]*Site{having(4).but(awaiting), having(4)}, "5>4 left"},
		"a later wave has nothing else": {[]*Site{having(4).but(first).but(awaiting)}, "5>4"},
		"a later wave is offline":       {[]*Site{having(4).but(awaiting).but(func(s *Site) { s.answered = false })}, "5>0"},
		"one has just joined":           {[]*Site{having(5), having(6).but(first)}, "5>4 refused"},
		"a new one is offline":          {[]*Site{having(5), having(6).but(func(s *Site) { s.isNew, s.To = true, nil })}, "5>4 6>0"},
		"the bad one cannot go back":    {[]*Site{having(4), having(5).but(first).but(failing)}, "left refused"},
		"the canary went back before":   {[]*Site{having(5).but(func(s *Site) { s.Pinned = new(event.Pin) }), having(5), having(4)}, "left 5>4 left"},
	} {
		spare(c.sites)
		var got []string
		for _, s := range c.sites {
			got = append(got, outcomeOf(s))
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: %q, not %q", name, got, c.want)
		}
	}
}

func TestToNamesOnlyWhatTheClusterHasHad(t *testing.T) {
	twin := revision(1, v1alpha1.OutcomeHealthy)
	twin.ID = "2222f" + twin.ID[5:]
	past := []v1alpha1.Revision{revision(7, v1alpha1.OutcomeDegraded), revision(5, v1alpha1.OutcomeSuperseded), revision(4, v1alpha1.OutcomeHealthy), revision(2, v1alpha1.OutcomeHealthy), twin}
	for _, c := range []struct {
		digits string
		// hub is the change at that commit, if the hub has one.
		hub  uint64
		want string
	}{
		{"4444", 0, "7>4"}, {"c222", 2, "7>2"}, {"c222", 0, "7>2"}, {"22222", 0, "7>2"}, {"5555", 0, "7>5"},
		{"c333", 3, "7>2"}, {"c666", 6, "7>4"}, {"c999", 9, "left"},
		{"2222", 0, "refused"}, {"4444", 4, "refused"}, {"abcd", 0, "refused"},
	} {
		s := having(7).but(func(s *Site) { s.past = past })
		var at *history.Inputs
		if c.hub != 0 {
			at = &history.Inputs{Change: c.hub}
		}
		settled := s.aim(c.digits, at, errUnknown)
		if s.check(); !settled || outcomeOf(s) != c.want {
			t.Errorf("--to %s: %s (%s), not %s", c.digits, outcomeOf(s), s.Refusal, c.want)
		}
	}
}

func TestACommitThatIsMadeAgainNeverPassesAGate(t *testing.T) {
	for change, want := range map[uint64]string{2: "4>2", 5: "refused"} {
		s := having(4).but(func(s *Site) { s.answered, s.Target.Gate = false, &event.Hold{Kind: event.HoldRollout} })
		at := &history.Inputs{Change: change}
		if s.aim("abcd", at, nil) {
			t.Fatal("a cluster with no history is settled without the hub's")
		}
		if s.aimAt(at, &Content{App: new(evaluate.App), ID: parse(revision(change, "").ID)}, nil); outcomeOf(s) != want {
			t.Errorf("change %d: %s, not %s", change, outcomeOf(s), want)
		}
	}
}

func TestWhatGitWantsEndsAPinOnlyIfItIsKnownToMend(t *testing.T) {
	good, bad, other := digest.Of([]byte("good")), digest.Of([]byte("bad")), digest.Of([]byte("other"))
	for _, c := range []struct {
		from, content digest.Digest
		awaits        string
		changes       bool
		err           error
		want          orders.Verdict
	}{
		{from: bad, content: bad, want: orders.Unchanged},
		{from: bad, content: good, want: orders.Mends},
		{from: bad, content: other, changes: true, want: orders.Undecided},
		{from: bad, content: other, awaits: "known", want: orders.Unrelated},
		{from: bad, content: other, awaits: "known", changes: true, want: orders.Mends},
		{from: bad, content: other, awaits: "known", err: errors.New("no worker"), want: orders.Undecided},
		{content: other, want: orders.Mends},
	} {
		cover := orders.Cover{Pin: &event.Pin{Content: good, From: c.from}, Terms: orders.Terms{Awaits: c.awaits}}
		if got, _ := verdictOn(cover, c.content, func() (bool, error) { return c.changes, c.err }); got != c.want {
			t.Errorf("%+v: %s", c, got)
		}
	}
}

func TestEarlierContentIsMadeOnceAndChecked(t *testing.T) {
	var asked []string
	rebuilder := NewRebuilder(func(_ context.Context, pins []byte, clusters, appSets []string) (*evaluate.Result, error) {
		if asked = append(asked, fmt.Sprint(clusters, appSets)); string(pins) == "gone" {
			return nil, errors.New("no such commit")
		}
		result := &evaluate.Result{Clusters: map[string]*evaluate.Cluster{}}
		if len(appSets) == 0 && slices.Contains(clusters, "a") {
			result.Clusters["a"] = &evaluate.Cluster{Apps: []*evaluate.App{{Name: "web", Digest: digest.Of(pins)}}}
		}
		return result, nil
	})
	rebuilt := rebuilder.Rebuild(t.Context(), []byte("pins"), "web", "moved", []string{"a", "b"})
	_, altered := rebuilt.On("a", digest.Of(nil))
	_, absent := rebuilt.On("b", digest.Digest{})
	_, again := rebuilder.Rebuild(t.Context(), []byte("pins"), "web", "moved", []string{"a"}).On("a", digest.Of([]byte("pins")))
	_, gone := rebuilder.Rebuild(t.Context(), []byte("gone"), "web", "moved", []string{"a"}).On("a", digest.Digest{})
	if !errors.Is(altered, ErrAltered) || !errors.Is(absent, ErrNoApp) || again != nil || gone == nil || isFinal(gone) {
		t.Errorf("altered: %v; absent: %v; again: %v; gone: %v", altered, absent, again, gone)
	}
	if want := []string{"[a b] [moved]", "[a b] []", "[a] [moved]"}; !slices.Equal(asked, want) {
		t.Errorf("evaluated %q, not %q", asked, want)
	}
}
