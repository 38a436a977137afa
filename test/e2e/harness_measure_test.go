package e2e

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"

	"github.com/hubward/hubward/internal/testkit/localfleet"
	"github.com/hubward/hubward/internal/testkit/wait"
)

const (
	// floorWorkers is how many applies the floor has under way on each cluster.
	floorWorkers = 8
	// quietWindow is how long little must happen before a measurement starts.
	quietWindow = 500 * time.Millisecond
	quietCores  = 0.15
)

var workloadResources = map[string]schema.GroupVersionResource{
	"Deployment":     {Group: "apps", Version: "v1", Resource: "deployments"},
	"ConfigMap":      {Version: "v1", Resource: "configmaps"},
	"Service":        {Version: "v1", Resource: "services"},
	"ServiceAccount": {Version: "v1", Resource: "serviceaccounts"},
}

// writeWatch sees each write to an object of the workload, whoever makes it.
type writeWatch struct {
	f      *fleet
	writes chan seenWrite
}

type seenWrite struct {
	object types.UID
	at     time.Time
}

func (f *fleet) watchWorkload() *writeWatch {
	w := &writeWatch{f: f, writes: make(chan seenWrite, 1<<16)}
	for _, cluster := range f.clusters {
		client := metadata.NewForConfigOrDie(f.agent(cluster).Cluster.Config())
		for _, resource := range workloadResources {
			events, err := client.Resource(resource).Watch(f.t.Context(), metav1.ListOptions{LabelSelector: "workload=bench"})
			must(f.t, err)
			go func() {
				for seen := range events.ResultChan() {
					if object, ok := seen.Object.(metav1.Object); ok {
						w.writes <- seenWrite{object.GetUID(), time.Now()}
					}
				}
			}()
		}
	}
	return w
}

// drain returns once nothing has been written for a while, which takes controllers some seconds.
func (w *writeWatch) drain() {
	for {
		select {
		case <-w.writes:
		case <-time.After(quietWindow):
			return
		}
	}
}

// time returns how long it is from the start of cause until that many objects have each been written so many times.
func (w *writeWatch) time(objects, writesEach int, cause func()) time.Duration {
	w.f.t.Helper()
	started := time.Now()
	cause()
	var last seenWrite
	for writes, done := map[types.UID]int{}, 0; done < objects; {
		select {
		case last = <-w.writes:
		case <-time.After(wait.Patience):
			w.f.t.Fatalf("%d of %d objects were written", done, objects)
		}
		if writes[last.object]++; writes[last.object] == writesEach {
			done++
		}
	}
	return last.at.Sub(started)
}

// rendered returns what `hubward render` says that a cluster should have.
func (f *fleet) rendered(cluster string, flags ...string) []unstructured.Unstructured {
	f.t.Helper()
	var list unstructured.UnstructuredList
	must(f.t, json.Unmarshal([]byte(f.hubward(append([]string{"render", "--cluster", cluster, "-o", "json"}, flags...)...).ok()), &list))
	return list.Items
}

// floor prepares the bare server-side applies of the repo's objects that keep accepts, into a namespace of their own.
func (f *fleet) floor(namespace string, keep func(*unstructured.Unstructured) bool) (apply func()) {
	f.t.Helper()
	requests := map[string][]func() error{}
	for _, cluster := range f.clusters {
		must(f.t, f.agent(cluster).Cluster.EnsureNamespace(f.ctx(), namespace))
		client := f.client(cluster).CoreV1().RESTClient()
		for _, object := range f.rendered(cluster) {
			if object.SetNamespace(namespace); !keep(&object) {
				continue
			}
			body, err := object.MarshalJSON()
			must(f.t, err)
			resource, root := workloadResources[object.GetKind()], "/apis"
			if resource.Group == "" {
				root = "/api"
			}
			requests[cluster] = append(requests[cluster], func() error {
				return client.Patch(types.ApplyPatchType).AbsPath(root, resource.Group, resource.Version, "namespaces", namespace, resource.Resource, object.GetName()).
					Param("fieldManager", "floor").Param("force", "true").Param("fieldValidation", "Ignore").Body(body).Do(f.t.Context()).Error()
			})
		}
	}
	return func() {
		var clusters errgroup.Group
		for _, ofCluster := range requests {
			clusters.Go(func() error {
				var workers errgroup.Group
				workers.SetLimit(floorWorkers)
				for _, request := range ofCluster {
					workers.Go(request)
				}
				return workers.Wait()
			})
		}
		must(f.t, clusters.Wait())
	}
}

var writeSeries = regexp.MustCompile(`(?m)^apiserver_request_total\{(.*verb="(?:POST|PUT|PATCH|APPLY|DELETE|DELETECOLLECTION)".*)\} (\S+)$`)

// writesTo returns how many write requests an API server has had, other than for Leases.
func (f *fleet) writesTo(server kubernetes.Interface) (count float64) {
	f.t.Helper()
	text, err := server.CoreV1().RESTClient().Get().AbsPath("/metrics").DoRaw(f.ctx())
	must(f.t, err)
	for _, series := range writeSeries.FindAllStringSubmatch(string(text), -1) {
		if !strings.Contains(series[1], `resource="leases"`) {
			value, err := strconv.ParseFloat(series[2], 64)
			must(f.t, err)
			count += value
		}
	}
	return count
}

// withWorkers returns a server's process and its children.
func (f *fleet) withWorkers(server localfleet.Server) (family []procfs.Proc) {
	f.t.Helper()
	all, err := procfs.AllProcs()
	must(f.t, err)
	for _, process := range all {
		if stat, err := process.Stat(); err == nil && (stat.PID == server.PID() || stat.PPID == server.PID()) {
			family = append(family, process)
		}
	}
	return family
}

// proportionalMiB sums the PSS of a server and its workers. A page counts in part if other processes have it too,
// so only figures from fleets of one size compare.
func (f *fleet) proportionalMiB(server localfleet.Server) (sum float64) {
	f.t.Helper()
	for _, process := range f.withWorkers(server) {
		memory, err := process.ProcSMapsRollup()
		if process.PID == server.PID() { // A worker may have ended meanwhile.
			must(f.t, err)
		}
		sum += float64(memory.Pss) / (1 << 20)
	}
	return sum
}

// process asks the kernel, since asking a process for its metrics makes it work.
func (f *fleet) process(server localfleet.Server) procfs.ProcStat {
	f.t.Helper()
	process, err := procfs.NewProc(server.PID())
	must(f.t, err)
	stat, err := process.Stat()
	must(f.t, err)
	return stat
}

// residentMiB returns what a process has resident, and the most that it has had.
func (f *fleet) residentMiB(server localfleet.Server) (now, peak float64) {
	f.t.Helper()
	process, err := procfs.NewProc(server.PID())
	must(f.t, err)
	status, err := process.NewStatus()
	must(f.t, err)
	return float64(status.VmRSS) / (1 << 20), float64(status.VmHWM) / (1 << 20)
}

// waitQuiet waits until the processes have all but stopped working, so that one measurement does not pay for the last.
func (f *fleet) waitQuiet(servers ...localfleet.Server) {
	f.t.Helper()
	f.waitUsingUnder(quietCores, servers...)
}

func (f *fleet) waitUsingUnder(cores float64, servers ...localfleet.Server) {
	f.t.Helper()
	used := func() (seconds float64) {
		for _, server := range servers {
			seconds += f.process(server).CPUTime()
		}
		return seconds
	}
	wait.For(f.t, "the fleet to be quiet", func() error {
		before := used()
		time.Sleep(quietWindow)
		if busy := (used() - before) / quietWindow.Seconds(); busy > cores {
			return fmt.Errorf("it uses %.1f cores", busy)
		}
		return nil
	})
}

func medianOf(times []time.Duration) float64 {
	return slices.Sorted(slices.Values(times))[len(times)/2].Seconds()
}
