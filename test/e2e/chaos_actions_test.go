package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/hubward/hubward/internal/testkit/wait"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// actFor bounds an action, which looks first and then waits for the agents' word.
const actFor = 8 * time.Second

var (
	saidBack   = regexp.MustCompile(`(?m)^  Back\b[^:\n]* on ([^:\n]+)`)
	saidTarget = regexp.MustCompile(`(?m)^  To   \w+ commit (\w+)`)
)

// scope is what an order is for. With no app it is for whole clusters, and with no cluster for all.
type scope struct{ app, cluster string }

func (s scope) args() []string {
	where := "--all"
	if s.cluster != "" {
		where = "--cluster=" + s.cluster
	}
	return append(strings.Fields(s.app), where)
}

func (s scope) reaches(cluster string) bool { return s.cluster == "" || s.cluster == cluster }

// deed is an action that was tried. One that seemed to fail may have been done all the same.
type deed struct {
	at        time.Time
	succeeded bool
}

// onCall does what people do on a bad night, whatever state the fleet is in.
type onCall struct {
	*chaos
	// tried has the scopes of this round's orders, and deeds every action by its reason, which no other has.
	tried []scope
	deeds map[string]deed
	// rolledBack has the scopes of this round's rollbacks.
	rolledBack []scope
	// succeeded counts actions by their command.
	succeeded map[string]int
}

func (p *onCall) actions() []fault {
	cluster := pick(p.random, p.clusters)
	where := pick(p.random, []string{cluster, cluster, ""})
	moving := chaosAppName(p.random.IntN(movingApps))
	app := pick(p.random, []string{"web", "dial", "keeper", moving})
	pinned := scope{pick(p.random, []string{"web", "dial", "dial"}), where}
	lasts := fmt.Sprintf("--for=%ds", 3+p.random.IntN(6))
	return []fault{
		{"suspend an app", 3, func() { p.suspend(scope{app, where}) }},
		{"suspend an app for a time", 1, func() { p.suspend(scope{app, where}, lasts) }},
		{"suspend a cluster", 1, func() { p.suspend(scope{"", cluster}) }},
		{"suspend a cluster for a time", 1, func() { p.suspend(scope{"", cluster}, lasts) }},
		{"roll back", 3, func() { p.rollBack(pinned) }},
		{"roll back to a commit", 2, func() { p.rollBack(pinned, "--to="+pick(p.random, p.repo.recent)) }},
		{"resume", 2, func() { p.resume(pick(p.random, append(p.tried, scope{app, cluster}))) }},
		{"close a window", 3, p.repo.closeWindow},
		{"force a sync", 2, func() { p.force(pick(p.random, []string{"dial", "dial", moving})) }},
	}
}

// act runs a command with a reason of its own.
func (p *onCall) act(args ...string) outcome {
	reason, at := fmt.Sprint("deed-", len(p.deeds)), time.Now()
	said := p.truth.askWithin(actFor, append(args, "--reason="+reason)...)
	if p.deeds[reason] = (deed{at, said.Code == 0}); said.Code == 0 {
		p.succeeded[args[0]]++
	}
	p.t.Logf("%s   %s (%s): exit code %d %.200s", time.Now().Format("15:04:05.000"), strings.Join(args, " "), reason, said.Code, strings.TrimSpace(said.Stderr))
	return said
}

// suspend goes on to fix something by hand, where that is said to be safe.
func (p *onCall) suspend(s scope, flags ...string) {
	p.t.Helper()
	p.tried = append(p.tried, s)
	p.promises.endSuspensions(s)
	var answer v1alpha1.OrderAnswer
	if said := p.act(slices.Concat([]string{"suspend", "--yes", "-o", "json"}, s.args(), flags)...); said.Code == 0 {
		must(p.t, json.Unmarshal([]byte(said.Stdout), &answer))
	}
	for _, order := range answer.Orders {
		p.promises.expectSuspension(order)
	}
	p.promises.hear(answer.Orders)
}

func (p *onCall) resume(s scope) {
	p.t.Helper()
	p.promises.endSuspensions(s)
	p.promises.endPins(s)
	p.act(append([]string{"resume", "--yes"}, s.args()...)...)
}

func (p *onCall) rollBack(s scope, flags ...string) {
	p.t.Helper()
	p.tried, p.rolledBack = append(p.tried, s), append(p.rolledBack, s)
	p.repo.webOutOfTurn = p.repo.webOutOfTurn || s.app == "web"
	p.promises.allowRollback(s)
	had := map[string]objectsByName{}
	for _, cluster := range p.clusters {
		had[cluster] = p.promises.read(cluster)
	}
	said := p.act(slices.Concat([]string{"rollback", "--yes", "--timeout=2s"}, s.args(), flags)...).Stdout
	target := ""
	if found := saidTarget.FindStringSubmatch(said); found != nil && s.cluster != "" {
		target = found[1]
	}
	for _, line := range saidBack.FindAllStringSubmatch(said, -1) {
		for cluster := range strings.SplitSeq(line[1], ", ") {
			p.promises.expectPin(scope{s.app, cluster}, had[cluster].committed(s.app), target, said)
		}
	}
}

// force first closes the window if it is open, and gives the hub a moment to have something waiting.
func (p *onCall) force(app string) {
	p.t.Helper()
	if !p.repo.closed {
		p.repo.closeWindow()
		p.truth.ask("wait", p.fleet.repo.Head(), "--app=dial", "--timeout=1s")
	}
	p.promises.allowForced(app)
	p.act("sync", app, "--cluster="+windowedCluster, "--force", "--yes")
}

// letGo ends the orders and the window, once the healed fleet has had the chance to break them. It leaves a
// suspension for a time to end by itself.
func (p *onCall) letGo() {
	p.t.Helper()
	wait.For(p.t, "every agent to have the latest commit", func() error {
		status, err := p.status()
		if err == nil && slices.ContainsFunc(status.Clusters, func(cluster v1alpha1.ClusterSummary) bool {
			return cluster.Connection != v1alpha1.ConnectionConnected || cluster.Commit != p.fleet.repo.Head()
		}) {
			return fmt.Errorf("they are %+v", status.Clusters)
		}
		return err
	})
	p.dwell()
	p.truth.listen()
	p.promises.check()
	p.promises.endAll()
	wait.For(p.t, "the orders to end", func() error {
		status, err := p.status()
		for _, order := range status.Orders {
			if order.Until == nil {
				err = errors.Join(err, fmt.Errorf("%+v stands: %s", order, p.act("resume", "--yes", "--order="+order.ID).Stderr))
			}
		}
		return err
	})
	p.repo.openWindow()
}

func (p *onCall) status() (status v1alpha1.FleetStatus, err error) {
	said := p.truth.askWithin(actFor, "status", "-o", "json")
	if err := json.Unmarshal([]byte(said.Stdout), &status); err != nil {
		return status, fmt.Errorf("%w: %s", err, said.Stderr)
	}
	return status, nil
}

// checkHistory looks for the actions of every round so far, as far back as one answer goes.
func (p *onCall) checkHistory() (found int) {
	p.t.Helper()
	var timeline v1alpha1.Timeline
	said := p.hubward("history", "-o", "json").ok()
	must(p.t, json.Unmarshal([]byte(said), &timeline))
	counts := map[string]int{}
	for _, entry := range timeline.Entries {
		if entry.Kind == v1alpha1.EntryAction {
			counts[entry.Reason]++
		}
	}
	for reason, deed := range p.deeds {
		dropped := timeline.Incomplete && deed.at.Before(timeline.Entries[len(timeline.Entries)-1].At.Add(time.Second))
		if counts[reason] > 1 || counts[reason] == 0 && deed.succeeded && !dropped {
			p.t.Fatalf("%s is in the history %d times:\n%s", reason, counts[reason], p.hubward("history").Stdout)
		}
		found += counts[reason]
	}
	return found
}
