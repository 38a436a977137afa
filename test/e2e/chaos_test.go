package e2e

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hubward/hubward/internal/testkit/gittest"
	"github.com/hubward/hubward/internal/testkit/localcluster"
	"github.com/hubward/hubward/internal/testkit/loopback"
	"github.com/hubward/hubward/internal/testkit/wait"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

var (
	chaosFaults = flag.Int("chaos.faults", faultsPerRound, "faults that TestChaos injects")
	chaosSeed   = flag.Uint64("chaos.seed", 1, "seed of TestChaos")
)

const (
	faultsPerRound = 10
	// openingActions of them are people's actions on a fleet that still works, so that the rest have promises to break.
	openingActions = 2
	// longestDwell bounds the pause after each fault and commit, which lets the next strike in mid-work.
	longestDwell = 500 * time.Millisecond
)

// chaos is a fleet of real processes, and what has been done to it.
type chaos struct {
	*fleet
	random       *rand.Rand
	git          *gittest.Server
	pluginDown   atomic.Bool
	operatorDown atomic.Bool
	pluginsFile  string
	repo         *chaosRepo
	checker      *chaosChecker
	truth        *truthChecker
	promises     *promiseChecker
	person       *onCall
	receiver     *chaosReceiver
	injected     map[string]int
}

type fault struct {
	name string
	// weight is how often it is drawn. Those that take seconds to undo are rarer.
	weight int
	inject func()
}

func TestChaos(t *testing.T) {
	t.Parallel()
	c := newChaos(t)
	c.checker.checkRound()
	for done := 0; done < *chaosFaults; done += faultsPerRound {
		c.openRound(done / faultsPerRound)
		for step := range min(faultsPerRound, *chaosFaults-done) {
			if step < openingActions {
				c.inject(c.person.actions())
			} else {
				c.inject(append(c.faults(), c.person.actions()...))
			}
			c.dwell()
			c.watchOver()
			if c.random.IntN(3) > 0 {
				c.repo.change()
				c.dwell()
				c.watchOver()
			}
			if c.random.IntN(3) == 0 {
				c.restartProcesses()
				c.restoreLinks()
			}
		}
		c.heal()
		c.person.letGo()
		c.checker.checkRound()
	}
	c.receiver.waitAllEnded()
	for _, name := range slices.Sorted(maps.Keys(c.injected)) {
		t.Logf("%4d × %s", c.injected[name], name)
	}
	t.Logf("seed %d: %d faults, %d commits, %d halts resumed", *chaosSeed, *chaosFaults, c.repo.commits, c.checker.resumed)
	t.Logf("actions that succeeded: %v", c.person.succeeded)
	t.Logf("claims upheld: %v", c.truth.upheld)
	t.Log(c.receiver.tally())
}

// openRound has the faults of every other round strike around an abort, which they would seldom let a rollout get to.
// Every other one of those is the rollout's own.
func (c *chaos) openRound(round int) {
	c.t.Helper()
	if round%2 != 0 {
		return
	}
	c.repo.rollsBack = round%4 != 0
	c.repo.turnDial()
	c.repo.crashTheCanary()
	if c.repo.rollsBack {
		wait.For(c.t, "the rollout to roll back", func() error {
			return contains(c.hubward("wait", c.fleet.repo.Head(), "--timeout=3s").Stderr, "was rolled back")
		})
		return
	}
	c.hubward("wait", c.fleet.repo.Head(), "--fail-fast").exits(1, "the commit has failed")
	c.waitRollout(v1alpha1.RolloutHalted, "canary")
}

// watchOver checks what Hubward says, and aborts a bad change that has halted, as whoever is on call would.
func (c *chaos) watchOver() {
	c.t.Helper()
	if web := c.truth.listen(); web.Phase == v1alpha1.RolloutHalted && isBad(c.repo.webAt[web.Commit]) {
		c.person.act("rollout", "abort", "web", "--state", web.State)
		c.truth.listen()
	}
	c.promises.check()
}

func newChaos(t *testing.T) *chaos {
	c := &chaos{random: rand.New(rand.NewPCG(*chaosSeed, 0)), injected: map[string]int{}}
	c.fleet = newFleet(t, setup{
		Clusters: []string{"canary", "east", "west"}, Replicas: 2, Controllers: true, OwnClusters: true, OwnHub: true, Unstarted: true,
		Files:          files{"clusters.yaml": "canary: {wave: canary}\neast: {}\nwest: {}\n"},
		PrincipalFlags: []string{"--heartbeat", "1s", "--poll-interval", "300ms"}, AgentFlags: []string{"--heartbeat", "1s"},
		Repo: func(repo *gittest.Repo) string { c.git = repo.ServeHTTPS("token"); return c.git.URL },
	})
	plugin := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if c.pluginDown.Load() {
			fmt.Fprint(w, `{"output": {}}`)
			return
		}
		fmt.Fprint(w, `{"output": {"parameters": [{"name": "plugged"}]}}`)
	}))
	t.Cleanup(plugin.Close)
	c.pluginsFile = filepath.Join(c.Dir, "plugins.yaml")
	must(t, os.WriteFile(c.pluginsFile, fmt.Appendf(nil, `
{apiVersion: v1, kind: ConfigMap, metadata: {name: inventory}, data: {baseUrl: %q, token: "$inventory:token"}}
---
{apiVersion: v1, kind: Secret, metadata: {name: inventory}, stringData: {token: token}}
`, plugin.URL), 0o600))
	c.onHub("apply", "-f", c.pluginsFile).ok()
	c.registerRepository("control", c.git.Secret)

	c.receiver, c.promises = newChaosReceiver(c), &promiseChecker{chaos: c}
	c.person = &onCall{chaos: c, deeds: map[string]deed{}, succeeded: map[string]int{}}
	c.repo = newChaosRepo(c.fleet, c.random, c.promises)
	c.start()
	c.checker, c.truth = newChaosChecker(c), &truthChecker{chaos: c, upheld: map[string]int{}, whim: rand.New(rand.NewPCG(*chaosSeed, 1))}
	var operators sync.WaitGroup
	for _, cluster := range c.clusters {
		operators.Go(func() { c.operateWidgets(cluster) })
	}
	t.Cleanup(operators.Wait)
	return c
}

func pick[T any](random *rand.Rand, items []T) T { return items[random.IntN(len(items))] }

func (c *chaos) dwell() { time.Sleep(time.Duration(c.random.Int64N(int64(longestDwell)))) }

func (c *chaos) faults() []fault {
	agent, principal := c.agent(pick(c.random, c.clusters)), pick(c.random, c.Principals)
	return []fault{
		{"kill an agent", 4, agent.Kill},
		{"kill a principal", 3, principal.Kill},
		{"kill a principal and lose its cache", 2, func() { principal.Kill(); must(c.t, os.RemoveAll(principal.CacheDir)) }},
		{"lose a running principal's cache", 2, func() { _ = os.RemoveAll(principal.CacheDir) }},
		{"kill a workload API server", 1, agent.Cluster.APIServer.Kill},
		{"kill the hub's API server", 1, c.Hub.APIServer.Kill},
		{"cut a link", 3, agent.Link.Cut},
		{"stall a link", 2, func() { agent.Link.Stall(loopback.BothWays) }},
		{"stall a link towards the agent", 2, func() { agent.Link.Stall(loopback.ToClient) }},
		{"stall a link towards the principal", 2, func() { agent.Link.Stall(loopback.ToBackend) }},
		{"take git down", 3, func() { c.git.Down.Store(true) }},
		{"take the plugin down", 3, func() { c.pluginDown.Store(true) }},
		{"take the operator down", 3, func() { c.operatorDown.Store(true) }},
		{"commit a change that crashes", 2, c.repo.crashTheCanary},
		{"force-push", 3, c.repo.forcePush},
		{"commit something broken", 5, c.repo.breakSomething},
		{"change an object by hand", 3, func() {
			c.promises.editByHand(agent.ClusterName, pick(c.random, []string{"keeper", "plugged", "dial"}))
		}},
		{"have a change that crashes roll back by itself", 1, func() { c.repo.rollsBack = true; c.repo.crashTheCanary() }},
		{"take the receiver down", 2, func() { c.receiver.down.Store(true) }},
		{"lose the receiver's answers", 2, func() { c.receiver.mute.Store(true) }},
	}
}

func (c *chaos) inject(among []fault) {
	var drawn []fault
	for _, kind := range among {
		drawn = append(drawn, slices.Repeat([]fault{kind}, kind.weight)...)
	}
	chosen := pick(c.random, drawn)
	c.t.Logf("%s %s", time.Now().Format("15:04:05.000"), chosen.name)
	c.injected[chosen.name]++
	chosen.inject()
}

func (c *chaos) restartProcesses() {
	for _, process := range c.Processes() {
		if !process.Running() {
			must(c.t, process.Start())
		}
	}
}

func (c *chaos) restoreLinks() {
	for _, agent := range c.agents {
		agent.Link.Restore()
	}
	c.git.Down.Store(false)
	c.pluginDown.Store(false)
	c.operatorDown.Store(false)
	c.receiver.down.Store(false)
	c.receiver.mute.Store(false)
}

// heal undoes every fault. From here the fleet must find its own way.
func (c *chaos) heal() {
	c.t.Logf("%s heal", time.Now().Format("15:04:05.000"))
	servers := []*localcluster.Cluster{c.Hub}
	for _, agent := range c.agents {
		servers = append(servers, agent.Cluster)
	}
	for _, server := range servers {
		if !server.APIServer.Running() {
			must(c.t, server.StartAPIServer(c.ctx()))
			must(c.t, server.RestartControllers(c.ctx()))
		}
	}
	c.restartProcesses()
	c.restoreLinks()
	c.repo.mend()
}
