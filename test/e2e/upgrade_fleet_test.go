//go:build upgrade

package e2e

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"

	"github.com/hubward/hubward/internal/testkit/released"
	"github.com/hubward/hubward/internal/testkit/wait"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// busyFleet is what an earlier release left in the middle of everything, on the clusters east and west:
//
//	shop     a chart with random values and hooks, in its second revision
//	web      a rollout that east has, and whose manual wave waits for west
//	search   a rollout that east has, and that only a pause keeps from west
//	ledger   a manual app whose new content awaits approval
//	retired  the same chart as shop, whose removal awaits approval
//	reports  a held app, on west
//	beacon   an ordinary app, which shows that commits arrive
//
// The operator's token is the earlier release's, and so is one that it revoked.
type busyFleet struct {
	*oldFleet
	revokedKubeconfig string
	beacon            int
	// outline and objects are as last checked.
	outline fleetOutline
	objects map[string]objectOutline

	mu sync.Mutex
	// hookRuns counts the Jobs that were ever created, by CLUSTER/NAME.
	hookRuns map[string]int
}

func newBusyFleet(t *testing.T, release *released.Build, replicas int) *busyFleet {
	t.Helper()
	first := files{"hubward.yaml": "{apiVersion: hubward.io/v1alpha1, kind: ControlRepo, spec: {deletionGuard: {minApps: 2}}}", "clusters.yaml": "east: {}\nwest: {}\n"}
	for _, part := range []files{
		hookedChart, hookedSet("shop", "1", "default"), hookedSet("retired", "1", "default"), twoWaveSet("web", "1", "", ""),
		twoWaveSet("search", "1", "", ""), manualSet("ledger", "1"), reportsApp("1", "apps/reports"), plainSet("beacon", "0"),
	} {
		maps.Copy(first, part)
	}
	f := &busyFleet{hookRuns: map[string]int{}, oldFleet: newOldFleet(t, setup{
		Release: release, Clusters: []string{"east", "west"}, Files: first, Replicas: replicas, Controllers: true, Unstarted: true,
	})}
	for _, cluster := range f.clusters {
		f.countHookRuns(cluster)
	}
	f.start()
	f.waitOutline("the manual app's first plans", func(now fleetOutline) bool { return len(now.Plans) == 2 })
	f.hubward("approve", "--yes").ok()
	f.hubward("wait", f.repo.Head()).ok()
	f.waitRolloutPhase("web", v1alpha1.RolloutComplete)
	f.waitRolloutPhase("search", v1alpha1.RolloutComplete)

	f.repo.Remove("appsets/retired.yaml")
	f.commit(hookedSet("shop", "2", "default").with(manualSet("ledger", "2")).with(reportsApp("2", "nowhere")).
		with(twoWaveSet("web", "2", "", "approval: manual")).with(twoWaveSet("search", "2", "soak: 1h", "")))
	f.waitRolloutPhase("search", v1alpha1.RolloutSoaking)
	f.hubward("rollout", "pause", "search").ok()
	f.commit(twoWaveSet("search", "2", "", ""))

	f.revokedKubeconfig = filepath.Join(f.Dir, "revoked.kubeconfig")
	must(t, f.WriteKubeconfig(f.ctx(), f.revokedKubeconfig, "--user", "leaver"))
	f.admin("token", "revoke", "--user", "leaver").ok()

	f.outline = f.waitOutline("the fleet to come to rest", isMidway)
	for _, cluster := range f.clusters {
		f.waitValue(cluster, "shop", "2 in revision 2")
	}
	f.objects = f.readObjects()
	return f
}

func isMidway(now fleetOutline) bool {
	states := map[string]v1alpha1.AppState{}
	for name, app := range now.Apps {
		if app.State != v1alpha1.AppHealthy {
			states[name] = app.State
		}
	}
	return len(now.Plans) == 4 && now.Rollouts["web"].Phase == v1alpha1.RolloutAwaitingApproval && now.Rollouts["search"].Phase == v1alpha1.RolloutPaused &&
		maps.Equal(states, map[string]v1alpha1.AppState{
			"east/ledger": v1alpha1.AppManual, "east/retired": v1alpha1.AppRemoving,
			"west/ledger": v1alpha1.AppManual, "west/retired": v1alpha1.AppRemoving,
			"west/web": v1alpha1.AppWaiting, "west/search": v1alpha1.AppWaiting, "west/reports": v1alpha1.AppHeld,
		})
}

// requireAsItWas checks a stage of the upgrade. It does so again after a commit has been through every process, by when
// each has had its chance to do harm.
func (f *busyFleet) requireAsItWas(stage string) {
	f.t.Helper()
	f.requireSameOutline(stage)
	f.requireChanged(stage)

	value := f.commitBeacon()
	for _, cluster := range f.clusters {
		f.waitValue(cluster, "beacon", value)
	}
	f.requireSameOutline(stage + " and a commit")
	f.requireChanged(stage + " and a commit")
	f.waitVersionsListed()
	f.requireSameAccess()
}

func (f *busyFleet) commitBeacon() (value string) {
	f.t.Helper()
	f.beacon++
	value = strconv.Itoa(f.beacon)
	f.commit(configMapApp("beacon", value))
	return value
}

func (f *busyFleet) requireSameOutline(stage string) {
	f.t.Helper()
	ignored := []cmp.Option{
		cmpopts.IgnoreFields(appOutline{}, "Message"),
		cmpopts.IgnoreMapEntries(func(name string, _ appOutline) bool { return filepath.Base(name) == "beacon" }),
	}
	err := wait.Until(f.ctx(), func() error {
		status, err := f.readStatus()
		if diff := cmp.Diff(f.outline, outlineOf(status), ignored...); err == nil && diff != "" {
			return fmt.Errorf("(-before +now):\n%s", diff)
		}
		return err
	})
	if err != nil {
		f.requireChanged(stage)
		f.t.Fatalf("after %s, the fleet's status is not as it was: %v", stage, err)
	}
}

func (f *busyFleet) requireSameAccess() {
	f.t.Helper()
	for _, cluster := range f.clusters {
		f.waitProxied(cluster)
	}
	f.oldCLI("status").exits(0, "web", "search")
	f.oldCLI("approve", "--dry-run").exits(0, slices.Collect(maps.Values(f.outline.Plans))...)
	f.hubward("status", "--kubeconfig", f.revokedKubeconfig).exits(1, "revoked")
}

// waitProxied waits until the operator's kubectl reaches a cluster, whose tunnel may come up after its stream.
func (f *busyFleet) waitProxied(cluster string) {
	f.t.Helper()
	wait.For(f.t, "kubectl to reach "+cluster, func() error {
		answer := f.kubectl(cluster, "get", "configmap", "shop", "-o", "name")
		return contains(answer.Stdout+answer.Stderr, "configmap/shop")
	})
}

// objectOutline tells whether an object was written.
type objectOutline struct {
	UID        string
	Generation int64
	// ResourceVersion is for kinds that have no generation. It also shows a change that was taken back.
	ResourceVersion string
	Data            string
}

// readObjects returns what the apps have made, the beacon aside, by "CLUSTER KIND/NAME".
func (f *busyFleet) readObjects() map[string]objectOutline {
	f.t.Helper()
	objects := map[string]objectOutline{}
	for _, cluster := range f.clusters {
		client, err := dynamic.NewForConfig(f.agent(cluster).Cluster.Config())
		must(f.t, err)
		for _, resource := range []schema.GroupVersionResource{
			{Version: "v1", Resource: "configmaps"}, {Version: "v1", Resource: "secrets"},
			{Group: "apps", Version: "v1", Resource: "deployments"}, {Group: "batch", Version: "v1", Resource: "jobs"},
		} {
			list, err := client.Resource(resource).Namespace(f.ns).List(f.ctx(), metav1.ListOptions{FieldSelector: "metadata.name!=beacon"})
			must(f.t, err)
			for _, object := range list.Items {
				outline := objectOutline{UID: string(object.GetUID()), Generation: object.GetGeneration()}
				if outline.Generation == 0 {
					outline.ResourceVersion, outline.Data = object.GetResourceVersion(), fmt.Sprint(object.Object["data"])
				}
				objects[cluster+" "+object.GetKind()+"/"+object.GetName()] = outline
			}
		}
	}
	return objects
}

// requireChanged requires that exactly these objects have been made, written or deleted since the last check.
func (f *busyFleet) requireChanged(step string, wanted ...string) {
	f.t.Helper()
	before, now := f.objects, f.readObjects()
	f.objects = now
	either := maps.Clone(before)
	maps.Copy(either, now)
	changed := slices.DeleteFunc(slices.Sorted(maps.Keys(either)), func(name string) bool { return before[name] == now[name] })
	if !slices.Equal(changed, slices.Sorted(slices.Values(wanted))) {
		f.t.Errorf("after %s, %q changed, want %q (-before +now):\n%s", step, changed, wanted, cmp.Diff(before, now))
	}
}

// onBoth names objects on each cluster, for requireChanged.
func onBoth(objects ...string) (names []string) {
	for _, object := range objects {
		names = append(names, "east "+object, "west "+object)
	}
	return names
}

func (f *busyFleet) countHookRuns(cluster string) {
	f.t.Helper()
	jobs, err := f.client(cluster).BatchV1().Jobs(f.ns).Watch(context.WithoutCancel(f.t.Context()), metav1.ListOptions{})
	must(f.t, err)
	f.t.Cleanup(jobs.Stop)
	go func() {
		for event := range jobs.ResultChan() {
			if job, isJob := event.Object.(*batchv1.Job); isJob && event.Type == watch.Added {
				f.mu.Lock()
				f.hookRuns[cluster+"/"+job.Name]++
				f.mu.Unlock()
			}
		}
	}()
}

// requireHookRuns requires how often each hook has run on each cluster since the fleet began.
func (f *busyFleet) requireHookRuns(each map[string]int) {
	f.t.Helper()
	wanted := map[string]int{}
	for hook, runs := range each {
		wanted["east/"+hook], wanted["west/"+hook] = runs, runs
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if diff := cmp.Diff(wanted, f.hookRuns); diff != "" {
		f.t.Errorf("runs of hooks (-want +got):\n%s", diff)
	}
}
