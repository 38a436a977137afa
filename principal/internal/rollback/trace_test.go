package rollback

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/changelog"
	"github.com/hubward/hubward/principal/internal/orders"
)

func changed(id uint64, clusters ...string) *changelog.Change {
	return &changelog.Change{
		ID: id, Places: []changelog.Names{{Some: clusters, Count: len(clusters)}},
		Parts: []changelog.Part{{AppSet: "db", Effect: changelog.Changed, Apps: changelog.Names{Some: []string{"db"}, Count: 1}}},
	}
}

func TestAHubWithNoEvaluationGoesByItsLog(t *testing.T) {
	cold := func(s *Site) { s.Target.Gate = &event.Hold{Kind: event.HoldPending} }
	offline := func() *Site { return (&Site{Effect: v1alpha1.Effect{Refusal: "cannot be asked"}}).but(cold) }
	// Once git is back, the hub knows an offline cluster's content only as of the gap that its start has left.
	afterGap := func() *Site {
		return having(6).but(func(s *Site) { s.answered, s.To, s.Target.Wanted = false, nil, new(evaluate.App) })
	}
	all, onlyA := changed(5, "a", "b"), changed(5, "a")
	sameInputs, otherInputs := &changelog.Change{ID: 6, Gap: true}, &changelog.Change{ID: 6, Gap: true, Pins: digest.Of(nil)}
	for name, c := range map[string]struct {
		log  []*changelog.Change
		a, b *Site
		want string
	}{
		"offline":                    {[]*changelog.Change{all}, having(5).but(cold), offline(), "5>4 0>0!5"},
		"offline and not touched":    {[]*changelog.Change{onlyA}, having(5).but(cold), offline(), "5>4 left"},
		"offline past a gap":         {[]*changelog.Change{onlyA, otherInputs}, having(5).but(cold), offline(), "5>4 0>0!5"},
		"behind a wave":              {[]*changelog.Change{all}, having(5).but(cold), having(4).but(cold), "5>4 0>4!5"},
		"not touched":                {[]*changelog.Change{onlyA}, having(5).but(cold), having(4).but(cold), "5>4 left"},
		"after an abort":             {[]*changelog.Change{all}, having(4).but(cold), having(4).but(cold), "0>4!5 0>4!5"},
		"git is back":                {[]*changelog.Change{all, sameInputs}, having(5).but(cold), afterGap(), "5>4 6>0"},
		"git is back, not touched":   {[]*changelog.Change{onlyA, sameInputs}, having(5).but(cold), afterGap(), "5>4 left"},
		"git is back, and has moved": {[]*changelog.Change{onlyA, otherInputs}, having(5).but(cold), afterGap(), "5>4 6>0"},
	} {
		log := &changelog.Log{Changes: append([]*changelog.Change{changed(4, "a", "b")}, c.log...)}
		sites, order := []*Site{c.a, c.b}, &orders.Order{Clusters: map[string]orders.Cover{}}
		for i, s := range sites {
			s.Cluster, s.App = "ab"[i:i+1], "db"
			s.place(log, nil)
		}
		spare(sites)
		var got []string
		for _, s := range sites {
			outcome := outcomeOf(s)
			if s.Cover(order, ""); s.Refusal == "" && order.Clusters[s.Cluster].Pin.LacksFrom() {
				outcome += fmt.Sprint("!", order.Clusters[s.Cluster].Pin.Change)
			}
			got = append(got, outcome)
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: %q, not %q", name, got, c.want)
		}
	}
}

func TestAClusterThatWasTakenBackIsNotSaidToLackTheChange(t *testing.T) {
	for outcome, want := range map[v1alpha1.Outcome]string{v1alpha1.OutcomeDegraded: "was taken back", v1alpha1.OutcomeSuperseded: "has not reached"} {
		s := having(4)
		s.awaited, s.past = new(revision(5, "")), []v1alpha1.Revision{*s.From, revision(5, outcome)}
		if s.holdBack(); !strings.Contains(s.Notes[0], want) {
			t.Errorf("%s: %q", outcome, s.Notes)
		}
	}
}

func TestAPinAgainstAChangeOutlastsThatChange(t *testing.T) {
	good, bad := digest.Of([]byte("good")), digest.Of([]byte("bad"))
	cover := orders.Cover{Pin: &event.Pin{Content: good, Change: 5}}
	unnamed, _ := verdictOn(cover, bad, nil)
	wentBackFrom(bad)(nil, &cover)
	if named, _ := verdictOn(cover, bad, nil); unnamed != orders.Undecided || named != orders.Unchanged {
		t.Errorf("%s, and then %s", unnamed, named)
	}
}

func TestAnAbortAndItsEndHaveAMendJudgedAgain(t *testing.T) {
	spec := digest.Of(nil)
	for verdict, aborted := range map[orders.Verdict]bool{orders.Mends: false, orders.Aborted: true} {
		if terms := (orders.Terms{Judged: spec, Verdict: verdict}); !isJudged(terms, spec, aborted) || isJudged(terms, spec, !aborted) {
			t.Errorf("%s does not follow the abort", verdict)
		}
	}
}
