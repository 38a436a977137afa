package e2e

import (
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"

	"github.com/hubward/hubward/internal/kube/hub"
	"github.com/hubward/hubward/internal/testkit/localfleet"
	"github.com/hubward/hubward/internal/testkit/wait"
)

// Leaks grow with each round. These allow for what differs between two healthy ones: which replica leads,
// which has the agents, how many apps there are, and when the collector last ran.
const (
	spareGoroutines = 120
	spareHeapBytes  = 32 << 20
)

type objectsByName map[string]*unstructured.Unstructured

// value returns what a ConfigMap holds, if it is there.
func (o objectsByName) value(name string) string {
	if o[name] == nil {
		return ""
	}
	value, _, _ := unstructured.NestedString(o[name].Object, "data", "value")
	return value
}

// committed returns the value that git gave an object, whatever has been done to it by hand.
func (o objectsByName) committed(name string) string {
	if o[name] == nil {
		return ""
	}
	return versionOf(o[name]).value
}

func (c *chaos) liveObjects(cluster string) (objectsByName, error) {
	client, live := dynamic.NewForConfigOrDie(c.agent(cluster).Cluster.Config()), objectsByName{}
	for _, kind := range chaosKinds {
		list, err := client.Resource(kind.resource).Namespace(c.ns).List(c.t.Context(), metav1.ListOptions{})
		if err != nil {
			return nil, err
		}
		for _, object := range list.Items {
			live[object.GetName()] = &object
		}
	}
	return live, nil
}

// chaosChecker holds the fleet to its promises after each round.
type chaosChecker struct {
	*chaos
	// before has each cluster's objects after the last round, and baseline each process's metrics after the first.
	before   map[string]objectsByName
	baseline map[string]float64
	resumed  int

	mu sync.Mutex
	// escaped has the bad changes that got past the canary.
	escaped []string
}

func newChaosChecker(c *chaos) *chaosChecker {
	k := &chaosChecker{chaos: c, before: map[string]objectsByName{}, baseline: map[string]float64{}}
	for _, cluster := range c.clusters {
		seen := hub.NewCache(c.client(cluster).CoreV1().ConfigMaps(c.ns), new(corev1.ConfigMap), c.ns, "")
		seen.OnChange(func(name string) {
			object, found := seen.Get(name)
			if !found {
				return
			}
			if c.promises.see(cluster, object); cluster != "canary" && isBad(object.Data["value"]) {
				k.mu.Lock()
				defer k.mu.Unlock()
				k.escaped = append(k.escaped, object.Data["value"]+" on "+cluster)
			}
		})
		must(c.t, seen.Start(c.t.Context()))
	}
	return k
}

func (k *chaosChecker) checkRound() {
	k.t.Helper()
	k.converge()
	k.truth.upholdReady(chaosApps()...)
	now := map[string]objectsByName{}
	for _, cluster := range k.clusters {
		now[cluster] = k.waitEqualsRender(cluster)
		for name, before := range k.before[cluster] {
			if after := now[cluster][name]; !k.repo.dropped[name] && (after == nil || after.GetUID() != before.GetUID()) {
				k.t.Fatalf("%s on %s was wanted all along, and was deleted", name, cluster)
			}
		}
	}
	k.checkWaves(now)
	k.before = now
	clear(k.repo.dropped)
	k.repo.webOutOfTurn, k.person.tried, k.person.rolledBack = false, nil, nil
	k.truth.upheld["on record"] = k.person.checkHistory()
	k.receiver.check()

	for _, principal := range k.Principals {
		k.waitAtBaseline("principal", principal.Server)
	}
	for _, agent := range k.agents {
		k.waitAtBaseline("agent", agent.Server)
	}
}

// converge does only what the product asks of a person: approving a guarded deletion, and resuming a
// rollout that halted or rolled back because the canary was lost in mid-change.
func (k *chaosChecker) converge() {
	k.t.Helper()
	wait.For(k.t, "the fleet to converge", func() error {
		web := k.truth.listen()
		waited := k.hubward("wait", k.fleet.repo.Head(), "--timeout=3s")
		if strings.Contains(waited.Stdout, "hubward approve") {
			k.hubward("approve", "--yes")
		}
		if (strings.Contains(waited.Stdout, "Halted") || web.Rollback != nil) && k.person.act("rollout", "resume", "web").Code == 0 {
			k.resumed++
			k.repo.webOutOfTurn = k.repo.webOutOfTurn || web.Rollback != nil
		}
		if waited.Code != 0 {
			return errors.New(waited.Stdout + waited.Stderr)
		}
		return nil
	})
}

// waitEqualsRender waits until the namespace has the rendered objects and no others, each with every field that is rendered.
func (k *chaosChecker) waitEqualsRender(cluster string) (live objectsByName) {
	k.t.Helper()
	rendered := objectsByName{}
	for _, object := range k.rendered(cluster, "--plugins", k.pluginsFile) {
		if object.GetNamespace() == k.ns {
			rendered[object.GetName()] = &object
		}
	}
	wait.For(k.t, cluster+" to equal its render", func() (err error) {
		if live, err = k.liveObjects(cluster); err != nil {
			return err
		}
		if !maps.EqualFunc(rendered, live, func(wanted, got *unstructured.Unstructured) bool {
			return equality.Semantic.DeepDerivative(wanted, got)
		}) {
			return fmt.Errorf("it has %v, and the render %v", live, rendered)
		}
		return nil
	})
	return live
}

// checkWaves compares resource versions across clusters, which works because they share one etcd.
func (k *chaosChecker) checkWaves(now map[string]objectsByName) {
	k.t.Helper()
	k.mu.Lock()
	defer k.mu.Unlock()
	if len(k.escaped) > 0 {
		k.t.Fatalf("a change that failed on the canary went further: %v", k.escaped)
	}
	writtenAt := func(cluster string) int64 {
		revision, err := strconv.ParseInt(now[cluster]["web"].GetResourceVersion(), 10, 64)
		must(k.t, err)
		return revision
	}
	// The canary may then be written again with what the others have had already.
	if k.repo.webOutOfTurn {
		return
	}
	for _, cluster := range k.clusters[1:] {
		if now[cluster].value("web") != k.before[cluster].value("web") && writtenAt(cluster) < writtenAt("canary") {
			k.t.Fatalf("%s got the change before the canary", cluster)
		}
	}
}

func (k *chaosChecker) waitAtBaseline(role string, server localfleet.Server) {
	k.t.Helper()
	for series, spare := range map[string]float64{"go_goroutines": spareGoroutines, "go_memstats_heap_inuse_bytes": spareHeapBytes} {
		wait.For(k.t, fmt.Sprintf("%s of %s to be back at its baseline", series, server.Name), func() error {
			value, err := k.metric(server, series)
			if err != nil {
				return err
			}
			if baseline, known := k.baseline[role+series]; !known {
				k.baseline[role+series] = value
			} else if value > baseline+spare {
				return fmt.Errorf("it is %.0f, from %.0f", value, baseline)
			}
			return nil
		})
	}
}
