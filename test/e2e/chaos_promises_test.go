package e2e

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// suspension is one order on one cluster.
type suspension struct {
	v1alpha1.Order
	cluster string
	// frozen is nil until the cluster is said to obey. Then it has the cluster's objects, and guarded those of them that the order is for.
	frozen  objectsByName
	guarded map[string]bool
	// rolledBack has the apps of later rollbacks, which pass it.
	rolledBack []string
}

func (s *suspension) covers(app string) bool {
	return (s.App == "" || s.App == app) && !slices.Contains(s.rolledBack, app)
}

func (s *suspension) inForce() bool {
	return s.frozen != nil && (s.Until == nil || time.Now().Before(s.Until.Time))
}

// ban is a value that an object must not be given on a cluster after some resource version.
type ban struct {
	scope
	version
	after int64
	// pin tells a pin's from a window's.
	pin bool
}

// promiseChecker holds the fleet to what suspensions, pins and windows promise. A promise ends just before a
// command that may end it, since even one that fails may have been carried out.
type promiseChecker struct {
	*chaos
	suspensions []*suspension

	// mu is for what the watches use.
	mu     sync.Mutex
	bans   []ban
	broken []string
}

// read returns nil while the API server is down.
func (k *promiseChecker) read(cluster string) objectsByName {
	k.t.Helper()
	if !k.agent(cluster).Cluster.APIServer.Running() {
		return nil
	}
	live, err := k.liveObjects(cluster)
	must(k.t, err)
	return live
}

func (k *promiseChecker) expectSuspension(order v1alpha1.OrderStatus) {
	for _, cluster := range order.Clusters {
		k.suspensions = append(k.suspensions, &suspension{Order: order.Order, cluster: cluster})
	}
}

// hear begins the suspensions that are said to be obeyed, each with an edit by hand.
func (k *promiseChecker) hear(orders []v1alpha1.OrderStatus) {
	k.t.Helper()
	for _, s := range k.suspensions {
		if s.frozen != nil || !slices.ContainsFunc(orders, func(order v1alpha1.OrderStatus) bool {
			return order.ID == s.ID && slices.Contains(order.Clusters, s.cluster) && !slices.Contains(order.Unconfirmed, s.cluster)
		}) {
			continue
		}
		s.frozen, s.guarded = k.read(s.cluster), map[string]bool{}
		edited := ""
		for name, object := range s.frozen {
			// An object that git has moved on may have been handed over already.
			app := k.repo.appOf(object)
			if s.guarded[name] = s.App == "" || app == s.App && k.repo.stillHas(app, name); s.guarded[name] && object.GetKind() == "ConfigMap" {
				edited = max(edited, name)
			}
		}
		if edited != "" {
			k.editByHand(s.cluster, edited)
		}
	}
}

// editByHand does nothing to an object that is not there, or whose API server is down.
func (k *promiseChecker) editByHand(cluster, name string) {
	k.t.Helper()
	k.check()
	client := dynamic.NewForConfigOrDie(k.agent(cluster).Cluster.Config()).Resource(configMapKind.resource).Namespace(k.ns)
	edited, err := client.Patch(k.ctx(), name, types.MergePatchType, []byte(`{"data": {"value": "drifted"}}`), metav1.PatchOptions{})
	if err != nil {
		return
	}
	k.repo.webOutOfTurn = k.repo.webOutOfTurn || name == "web"
	for _, s := range k.suspensions {
		if s.cluster == cluster && s.frozen != nil {
			s.frozen[name] = edited
		}
	}
}

// endSuspensions is also for a new suspension, which takes the place of the one before.
func (k *promiseChecker) endSuspensions(ended scope) {
	k.t.Helper()
	k.check()
	k.suspensions = slices.DeleteFunc(k.suspensions, func(s *suspension) bool { return s.App == ended.app && ended.reaches(s.cluster) })
}

func (k *promiseChecker) allowRollback(of scope) {
	k.t.Helper()
	k.check()
	k.endPins(of)
	for _, s := range k.suspensions {
		if of.reaches(s.cluster) {
			s.rolledBack = append(s.rolledBack, of.app)
		}
	}
}

// expectPin is for a cluster that was said to be back. It had a value before the command, which may have named the commit that it goes to.
func (k *promiseChecker) expectPin(on scope, had, target, said string) {
	k.t.Helper()
	live := k.read(on.cluster)
	if live[on.app] == nil {
		return
	}
	has := live.committed(on.app)
	// A commit that the hub had yet to read may have ended the pin already.
	if wanted, known := k.repo.dialAt[target]; known && on.app == "dial" && has != wanted && number(has) <= number(had) {
		k.t.Fatalf("dial on %s is said to be back at %q, and has %q:\n%s", on.cluster, wanted, has, said)
	}
	// Git never comes back to a value of dial, nor to a bad one. So that stays away also after a commit has ended the pin.
	if has != had && had != "" && (on.app == "dial" || isBad(had)) {
		k.forbid(ban{on, version{on.app, had}, number(live[on.app].GetResourceVersion()), true})
	}
}

func number(text string) int64 {
	value, _ := strconv.ParseInt(text, 10, 64)
	return value
}

func (k *promiseChecker) forbid(b ban) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.bans = append(k.bans, b)
}

func (k *promiseChecker) lift(ends func(ban) bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.bans = slices.DeleteFunc(k.bans, ends)
}

func (k *promiseChecker) endPins(ended scope) {
	k.lift(func(b ban) bool { return b.pin && b.app == ended.app && ended.reaches(b.cluster) })
}

func (k *promiseChecker) allowForced(app string) {
	k.t.Helper()
	k.check()
	k.lift(func(b ban) bool { return !b.pin && b.app == app })
}

// endAll leaves the windows' bans, which last until the commit that opens them.
func (k *promiseChecker) endAll() {
	k.suspensions = nil
	k.lift(func(b ban) bool { return b.pin })
}

// see is also called by the watches, which catch what comes and goes between two checks.
func (k *promiseChecker) see(cluster string, object metav1.Object) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, b := range k.bans {
		if b.cluster == cluster && b.version == versionOf(object) && number(object.GetResourceVersion()) > b.after {
			k.broken = append(k.broken, fmt.Sprintf("%s on %s was given %q past %s", b.name, cluster, b.value, b.gate()))
		}
	}
}

func (b ban) gate() string {
	if b.pin {
		return "a pin"
	}
	return "a window"
}

func (k *promiseChecker) check() {
	k.t.Helper()
	for _, cluster := range k.clusters {
		if slices.ContainsFunc(k.bans, func(b ban) bool { return b.cluster == cluster }) ||
			slices.ContainsFunc(k.suspensions, func(s *suspension) bool { return s.cluster == cluster && s.inForce() }) {
			k.checkCluster(cluster)
		}
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if len(k.broken) > 0 {
		k.t.Fatalf("%s\n%s", strings.Join(k.broken, "\n"), k.truth.ask("status", "--app", "*").Stdout)
	}
}

func (k *promiseChecker) checkCluster(cluster string) {
	k.t.Helper()
	live := k.read(cluster)
	if live == nil {
		return
	}
	for _, object := range live {
		k.see(cluster, object)
	}
	for _, b := range k.bans {
		if b.cluster == cluster {
			k.truth.upheld["kept out by "+b.gate()]++
		}
	}
	for _, s := range k.suspensions {
		if s.cluster == cluster && s.inForce() {
			k.checkFrozen(s, live)
		}
	}
}

func (k *promiseChecker) checkFrozen(s *suspension, live objectsByName) {
	k.t.Helper()
	either := maps.Clone(s.frozen)
	maps.Copy(either, live)
	for name := range either {
		before, now := s.frozen[name], live[name]
		concerned := s.guarded[name] && s.covers(k.repo.appOf(before)) || now != nil && s.covers(k.repo.appOf(now)) && (before == nil || versionOf(before) != versionOf(now))
		if concerned && stamp(before) != stamp(now) {
			k.t.Fatalf("%s on %s was written under the suspension %s of %s: it was\n%v\nand is\n%v\n%s",
				name, s.cluster, s.Reason, cmp.Or(s.App, "every app"), before, now, k.truth.ask("status", "--app", "*").Stdout)
		}
	}
	k.truth.upheld["suspended"]++
}

// stamp changes with every write to an object, other than to its status.
func stamp(object *unstructured.Unstructured) string {
	switch {
	case object == nil || object.GetDeletionTimestamp() != nil:
		return ""
	case object.GetGeneration() == 0:
		return object.GetResourceVersion()
	}
	return fmt.Sprint(object.GetUID(), object.GetGeneration(), versionOf(object))
}

// suspendedApps returns the apps that no wait may call done just now.
func (k *promiseChecker) suspendedApps() (apps []string) {
	for _, s := range k.suspensions {
		if s.inForce() {
			apps = append(apps, cmp.Or(s.App, "dial"))
		}
	}
	return apps
}
