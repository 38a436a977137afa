package remote

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/hubward/hubward/cmd/internal/cli"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const (
	// momentFormat has the day and the zone, as an order may be read days later and far away.
	momentFormat = "Mon 2 Jan 15:04 MST"
	// shownDigits is as much of a content ID as people are shown.
	shownDigits = 12
)

// drawOrders lists the suspensions and pins in force, which keep git from a cluster for as long as they are overlooked.
func drawOrders(p *page, orders []v1alpha1.OrderStatus) {
	if len(orders) == 0 {
		return
	}
	p.line("\n%s", p.Red(p.Bold("Not following git")))
	for _, order := range orders[:min(len(orders), shownLines)] {
		drawOrder(p, order, "  ")
		if order.Message != "" {
			p.line("    %s %s", p.Yellow("Note:"), oneLine(order.Message))
		} else if order.AwaitCount > 0 {
			p.line("    It waits for a commit that changes %s", someOf(order.Awaits, order.AwaitCount))
		}
		if order.UnconfirmedCount > 0 {
			p.line("    %s", p.Yellow(unconfirmedNote(order)))
		}
		if !order.ReadOnly {
			p.line("    %s", p.Dim("To end it: "+resumeCommand(order)))
		}
	}
	p.more(len(orders))
}

func drawOrder(p *page, order v1alpha1.OrderStatus, indent string) {
	p.line("%s%s", indent, p.Red(orderTitle(order)))
	p.line("%s  %s", indent, oneLine(strings.TrimSuffix(fmt.Sprintf("By %s on %s: %s", order.By, moment(order.At.Time), order.Reason), ": ")))
}

func moment(at time.Time) string { return at.Local().Format(momentFormat) }

// orderTitle says what an order does, where, and until when.
func orderTitle(order v1alpha1.OrderStatus) string {
	where := someOf(order.Clusters, order.ClusterCount)
	switch {
	case order.All:
		where = "every cluster"
	case order.Selector != "":
		where = fmt.Sprintf("%s (%s)", oneLine(order.Selector), cmp.Or(where, "no cluster now"))
	}
	what := cmp.Or(oneLine(order.App), "every app")
	switch {
	case order.Kind == v1alpha1.OrderPin && order.Commit != "":
		return fmt.Sprintf("Pinned: %s on %s, at commit %s, until a commit mends it", what, where, shortCommit(order.Commit))
	case order.Kind == v1alpha1.OrderPin:
		return fmt.Sprintf("Pinned: %s on %s, at earlier content, until a commit mends it", what, where)
	case order.Until != nil:
		return fmt.Sprintf("Suspended: %s on %s, until %s", what, where, moment(order.Until.Time))
	}
	return fmt.Sprintf("Suspended: %s on %s, until it is resumed", what, where)
}

func unconfirmedNote(order v1alpha1.OrderStatus) string {
	return "Not obeyed yet on " + someOf(order.Unconfirmed, order.UnconfirmedCount)
}

var shellWord = regexp.MustCompile(`^[\w][\w.,=/-]*$`)

// resumeCommand returns a command that ends an order, and that is safe to paste.
func resumeCommand(order v1alpha1.OrderStatus) string {
	clusters := strings.Join(order.Clusters, ",")
	named := !order.All && order.Selector == "" && order.ClusterCount == len(order.Clusters) && order.ClusterCount <= shownLines
	if !named || !shellWord.MatchString(clusters) || order.App != "" && !shellWord.MatchString(order.App) {
		return "hubward resume --order " + oneLine(order.ID)
	}
	return fmt.Sprintf("%s --cluster %s", strings.TrimSpace("hubward resume "+order.App), clusters)
}

// drawAnswer shows a dry run. Ends says that its orders are those that it would end.
func drawAnswer(p *page, answer *v1alpha1.OrderAnswer, ends bool) {
	if ends {
		p.line("%s", p.Bold("This ends"))
		for _, order := range answer.Orders {
			drawOrder(p, order, "  ")
		}
	}
	for _, effect := range answer.Effects {
		if p.Len() > 0 {
			p.line("")
		}
		drawEffect(p, effect)
	}
}

var changeVerbs = map[v1alpha1.ChangeAction]string{
	v1alpha1.ChangeCreate: "create", v1alpha1.ChangeUpdate: "update", v1alpha1.ChangeDelete: "delete", v1alpha1.ChangeHook: "run hook",
}

func drawEffect(p *page, effect v1alpha1.Effect) {
	p.line("%s", p.Bold(cmp.Or(oneLine(effect.App), "Every app")+" on "+someOf(effect.Clusters, len(effect.Clusters))))
	if effect.Needless {
		p.line("  %s %s", p.Yellow("Left alone:"), oneLine(effect.Refusal))
	} else if effect.Refusal != "" {
		p.line("  %s %s", p.Red("Refused:"), oneLine(effect.Refusal))
	}
	if effect.From != nil {
		p.line("  From %s", revisionTitle(effect.From))
	}
	if effect.To != nil {
		p.line("  To   %s", revisionTitle(effect.To))
	}
	if effect.Unknown != "" {
		p.line("  %s %s", p.Yellow("The changes are not known:"), oneLine(effect.Unknown))
	}
	for _, note := range effect.Notes {
		p.line("  %s %s", p.Yellow("Note:"), oneLine(note))
	}
	for _, change := range effect.Changes {
		p.line("  %s", p.Yellow(fmt.Sprintf("@@ %s %s @@", cmp.Or(changeVerbs[change.Action], oneLine(string(change.Action))), objectName(change.Object))))
		if change.Withheld != "" {
			p.line("  %s", p.Dim("No diff: "+oneLine(change.Withheld)))
		}
		for line := range strings.Lines(p.Diff(change.Diff)) {
			p.WriteString("  " + line)
		}
	}
	if rest := effect.ChangeCount - len(effect.Changes); rest > 0 {
		p.line("  %s", p.Dim("and "+cli.Count(rest, "more object")))
	}
}

// revisionTitle names a content by its ID and, if that is known, its commit.
func revisionTitle(revision *v1alpha1.Revision) string {
	id := strings.TrimPrefix(revision.ID, "sha256:")
	parts := []string{cmp.Or(id[:min(len(id), shownDigits)], "unknown content")}
	if commit := revision.Commit; commit != nil {
		parts = append(parts, "commit "+shortCommit(commit.SHA), commit.Subject)
	}
	if revision.Outcome != "" {
		parts = append(parts, "("+strings.ToLower(string(revision.Outcome))+")")
	}
	return oneLine(strings.Join(parts, " "))
}

// orderNote says in a few words which orders a wait is held up by, or is "".
func orderNote(orders []v1alpha1.OrderStatus) string {
	if len(orders) == 0 {
		return ""
	}
	order := orders[0]
	note := oneLine(strings.TrimSuffix(fmt.Sprintf("%s, by %s: %s", orderTitle(order), order.By, order.Reason), ": "))
	if len(orders) > 1 {
		note += " (and " + cli.Count(len(orders)-1, "more order") + ")"
	}
	return ". " + note
}
