package remote

import (
	"slices"
	"strings"
	"testing"

	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func suspension(app string, count int, clusters ...string) v1alpha1.OrderStatus {
	order := v1alpha1.Order{ID: "k3x9", Kind: v1alpha1.OrderSuspension, App: app, By: "oncall", Reason: "hot\x1b[2J\nfix"}
	return v1alpha1.OrderStatus{Order: order, Clusters: clusters, ClusterCount: count}
}

func TestTheCommandThatEndsAnOrderCoversItAndIsSafeToPaste(t *testing.T) {
	selected := suspension("web", 1, "east")
	selected.Selector = "env=prod"
	for _, c := range []struct {
		order v1alpha1.OrderStatus
		want  string
	}{
		{suspension("web", 2, "east", "west"), "hubward resume web --cluster east,west"},
		{suspension("", 1, "east"), "hubward resume --cluster east"},
		{suspension("web", 900, "east", "west"), "hubward resume --order k3x9"},
		{suspension("$(id)", 1, "east"), "hubward resume --order k3x9"},
		{selected, "hubward resume --order k3x9"},
	} {
		if got := resumeCommand(c.order); got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}

func TestOrdersComeFirstInAStatusAndExplainAWait(t *testing.T) {
	order := suspension("web", 2, "east", "west")
	order.Unconfirmed, order.UnconfirmedCount = []string{"west"}, 1
	status := &v1alpha1.FleetStatus{
		Commit: "4f2a9c1", Orders: []v1alpha1.OrderStatus{order}, Clusters: []v1alpha1.ClusterSummary{{Listed: true}},
		Failures: []v1alpha1.FailureGroup{{State: v1alpha1.AppFailed, Count: 1}},
	}
	p := newPage(nil)
	drawStatus(p, status)
	top, _, _ := strings.Cut(p.String(), "Failures")
	for _, want := range []string{"Suspended: web on east, west, until it is resumed", "By oncall", "[2J fix", "Not obeyed yet on west", "hubward resume web"} {
		if !strings.Contains(top, want) || strings.Contains(top, "\x1b") {
			t.Errorf("want %q and no escape in\n%s", want, top)
		}
	}
	if text, done := new(waitFlags).progress(status); done || !strings.Contains(text, "Suspended: web on east, west, until it is resumed, by oncall") {
		t.Errorf("a wait says %q", text)
	}
}

func TestAResumeCountsOnlyWhatAnAgentHasSaid(t *testing.T) {
	waiting := stillObeying([]string{"away", "done", "slow", "unseen"}, []v1alpha1.ClusterSummary{
		{Name: "away", Connection: v1alpha1.ConnectionDisconnected},
		{Name: "done", Connection: v1alpha1.ConnectionConnected, Obeys: []string{"another"}},
		{Name: "slow", Connection: v1alpha1.ConnectionConnected, Obeys: []string{"k3x9"}},
	}, []v1alpha1.OrderStatus{suspension("web", 4)})
	if !slices.Equal(waiting, []string{"away", "slow", "unseen"}) {
		t.Errorf("it waits for %q", waiting)
	}
}

func TestAnOrderSaysWhereInExactlyOneWay(t *testing.T) {
	for name, c := range map[string]struct {
		call  v1alpha1.OrderCall
		args  []string
		valid bool
	}{
		"clusters":       {v1alpha1.OrderCall{Clusters: []string{"east"}}, []string{"web"}, true},
		"an order":       {v1alpha1.OrderCall{Order: "k3x9"}, nil, true},
		"nowhere":        {v1alpha1.OrderCall{}, []string{"web"}, false},
		"two ways":       {v1alpha1.OrderCall{All: true, Selector: "env=prod"}, nil, false},
		"a bad selector": {v1alpha1.OrderCall{Selector: "env in"}, nil, false},
		"an empty app":   {v1alpha1.OrderCall{All: true}, []string{""}, false},
	} {
		if err := (&orderFlags{call: c.call}).complete(c.args); (err == nil) != c.valid {
			t.Errorf("%s gives %v", name, err)
		}
	}
}
