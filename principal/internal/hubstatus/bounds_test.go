package hubstatus

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/rest"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/internal/evaluate/rollout"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/kube/hub"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/fleet"
	"github.com/hubward/hubward/principal/internal/release"
	"github.com/hubward/hubward/principal/internal/summary"
	"github.com/hubward/hubward/principal/internal/wanted"
	"github.com/hubward/hubward/principal/internal/waves"
)

// failingFleet has a halted rollout of ten apps, each of which fails on each cluster with a 4 KiB error of its own.
func failingFleet(t *testing.T, clusters int) summary.Fleet {
	t.Helper()
	client, err := hub.NewClient(new(rest.Config), hub.DefaultNamespace)
	if err != nil {
		t.Fatal(err)
	}
	roster := &fleet.Roster{View: fleet.NewView(), Records: client.NewCaches().Clusters}
	result := &evaluate.Result{Clusters: map[string]*evaluate.Cluster{}, AppSets: map[string]*evaluate.AppSet{"web": {}}}
	for i := range clusters {
		cluster, status := &evaluate.Cluster{Name: fmt.Sprint("c", i)}, new(event.Status)
		for n := range 10 {
			name := fmt.Sprint("app", n)
			content := digest.Of([]byte(cluster.Name + name))
			status.Message = strings.Repeat(content.String(), 64)
			cluster.Apps = append(cluster.Apps, &evaluate.App{Name: name, AppSet: "web", Digest: content})
			status.Apps = append(status.Apps, v1alpha1.AppStatus{
				Name: name, AppSet: "web", Received: content.String(), Sync: v1alpha1.SyncFailed, Message: status.Message,
			})
		}
		result.Clusters[cluster.Name] = cluster
		result.Problems = append(result.Problems, v1alpha1.Problem{Severity: v1alpha1.SeverityError, AppSet: "web", Message: status.Message})
		roster.Set(fleet.Local, &fleet.Report{Cluster: cluster.Name, Connected: true, Hello: event.Hello{Protocol: event.Protocol}, Status: status})
	}

	progress := rollout.New()
	progress.Start(rollout.Content{}, time.Now())
	web := &wanted.Rollout{AppSet: "web", Progress: progress, Waves: rollout.Waves(progress.Spec), Current: wanted.Contents(result, []string{"web"})["web"]}
	state := &wanted.State{Release: release.New(), Result: result, Rollouts: []*wanted.Rollout{web}}
	progress.Waves[0].Released.All = true
	progress.Advance(waves.Observe(state, web, roster, time.Now()), time.Now())
	return summary.Fleet{Roster: roster, State: state}
}

func requireWithin[T any](t *testing.T, what string, value T, most int) {
	t.Helper()
	if encoded, err := json.Marshal(value); err != nil || len(encoded) > most {
		t.Fatalf("%s takes %d bytes, and may take %d (%v)", what, len(encoded), most, err)
	}
}

func TestHubStatusStaysSmallWhenEveryClusterFailsInItsOwnWay(t *testing.T) {
	const clusters = 1000
	view := failingFleet(t, clusters)
	for _, name := range view.Names() {
		status := clusterStatus(view.Cluster(name, nil), v1alpha1.ClusterStatus{})
		if status.Apps.Failed != 10 || len(status.Failures) != listedFailures {
			t.Fatalf("%s counts %+v and lists %d failures", name, status.Apps, len(status.Failures))
		}
		requireWithin(t, "a Cluster's status", status, 8<<10)
	}

	w := &writer{Config: Config{Roster: view.Roster}}
	status := w.appSetStatuses(view, time.Now())["web"]
	if status.Clusters != clusters || status.Apps.Failed != 10*clusters || status.Rollout.Phase != v1alpha1.RolloutHalted {
		t.Errorf("the set has %d clusters and %+v, and is %s", status.Clusters, status.Apps, status.Rollout.Phase)
	}
	requireWithin(t, "the AppSetState's status", status, 32<<10)
	requireWithin(t, "the rollout's stored progress, which names each cluster once", view.State.Rollouts[0].Progress, 16<<10+clusters*len(`"c999",`))
}
