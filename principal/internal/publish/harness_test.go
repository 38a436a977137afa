package publish

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sirupsen/logrus/hooks/test"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/kube/hub"
	"github.com/hubward/hubward/internal/kube/secretstore"
	"github.com/hubward/hubward/internal/render/appspec"
	"github.com/hubward/hubward/internal/source/inputs"
	"github.com/hubward/hubward/internal/testkit/gittest"
	"github.com/hubward/hubward/internal/testkit/testcluster"
	"github.com/hubward/hubward/internal/testkit/wait"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/fleet"
	"github.com/hubward/hubward/principal/internal/release"
	"github.com/hubward/hubward/principal/internal/wanted"
)

func TestMain(m *testing.M) { testcluster.Main(m) }

type files = map[string]string

const (
	clusterMap = "canary: {wave: canary}\nprod: {wave: prod}\n"
	automatic  = "rollout: {waves: [{name: canary, selector: {matchLabels: {wave: canary}}}, {name: prod, selector: {matchLabels: {wave: prod}}}]}"
	gated      = "rollout: {waves: [{name: canary, selector: {matchLabels: {wave: canary}}}, {name: prod, selector: {matchLabels: {wave: prod}}, approval: manual}]}"
)

// appSet gives every cluster one app, whose content is the directory of that version.
func appSet(name, app, version, settings string) files {
	return files{
		version + "/web.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: web}\ndata: {version: " + version + "}\n",
		"appsets/web.yaml": fmt.Sprintf(`apiVersion: hubward.io/v1alpha1
kind: AppSet
metadata: {name: %s}
spec:
  generators: [{clusters: {}}]
  template: {metadata: {name: %s}, spec: {destination: {namespace: web}, source: {path: %s}}}
  %s
`, name, app, version, settings),
	}
}

// rig is a real repo and hub. Its agents only report, and say that whatever they are sent is healthy.
type rig struct {
	*testing.T
	repo   *gittest.Repo
	client *hub.Client
	store  *secretstore.Store
	hello  event.Hello
	// has is what each cluster runs, by the app's name.
	has map[string]map[string]v1alpha1.AppStatus
	// answered is what every check gets, and nil for no answer.
	answered atomic.Pointer[float64]

	*Publisher
	stop func()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newRig returns a leader that has taken v1 of the set "web" everywhere.
func newRig(t *testing.T) *rig {
	t.Helper()
	t.Parallel()
	r := &rig{T: t, repo: gittest.New(t), hello: event.Hello{Protocol: event.Protocol}, has: map[string]map[string]v1alpha1.AppStatus{}}
	var err error
	r.client, err = hub.NewClient(testcluster.Config(t), testcluster.Namespace(t))
	must(t, err)
	r.store = secretstore.New(r.client.Kube.CoreV1().Secrets(r.client.Namespace), "state")
	for _, name := range []string{"canary", "prod"} {
		record := &v1alpha1.Cluster{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: v1alpha1.ClusterSpec{Agent: v1alpha1.AgentIdentity{Key: "joined"}}}
		_, err := r.client.Clusters.Create(t.Context(), record, metav1.CreateOptions{})
		must(t, err)
		r.has[name] = map[string]v1alpha1.AppStatus{}
	}
	r.repo.Write(files{"clusters.yaml": clusterMap})
	r.repo.Commit(appSet("web", "web", "v1", automatic))
	r.start((*Publisher).Lead)
	r.await("web Complete | web=v1 | web=v1")
	return r
}

// start replaces the principal by a new one, in the given role.
func (r *rig) start(role func(*Publisher, context.Context)) {
	r.Helper()
	if r.stop != nil {
		r.stop()
	}
	ctx, cancel := context.WithCancel(r.Context())
	log, _ := test.NewNullLogger()
	caches := r.client.NewCaches()
	must(r.T, caches.Start(ctx))
	live, err := inputs.NewLive(inputs.LiveConfig{RepoURL: r.repo.Dir, CacheDir: r.TempDir(), Caches: caches, Log: log})
	must(r.T, err)
	roster := &fleet.Roster{View: fleet.NewView(), Records: caches.Clusters, Started: time.Now(), Grace: time.Hour}
	publisher := New(Config{Inputs: live, Store: r.store, Caches: caches, Roster: roster, Feed: wanted.NewFeed(), AskChecks: r.answer, Log: log})
	var running sync.WaitGroup
	running.Go(func() { role(publisher, ctx) })
	r.Publisher, r.stop = publisher, func() { cancel(); running.Wait() }
	r.Cleanup(r.stop)
}

// commit returns once the principal serves the commit.
func (r *rig) commit(changes files) {
	r.Helper()
	commit := r.repo.Commit(changes)
	r.Inputs.Refresh()
	wait.For(r.T, "the commit", func() error {
		if state := r.Feed.Current(); state.Commit() != commit {
			return fmt.Errorf("it serves %q: %s", state.Commit(), state.Outage())
		}
		return nil
	})
}

// describe has the agents take what they are sent. It returns the rollouts, and then what the canary and prod are
// sent: each app with its version, or with ? if it is held.
func (r *rig) describe() string {
	state := r.Feed.Current()
	if !state.Evaluated() {
		return state.Outage()
	}
	var rollouts []string
	for _, rollout := range state.Rollouts {
		phase := rollout.Progress.Phase
		if rollout.Progress.Paused {
			phase = v1alpha1.RolloutPaused
		}
		rollouts = append(rollouts, rollout.AppSet+" "+string(phase))
	}
	return strings.Join([]string{strings.Join(rollouts, ", "), r.deliver(state, "canary"), r.deliver(state, "prod")}, " | ")
}

func (r *rig) deliver(state *wanted.State, cluster string) string {
	targets, has := state.Targets(cluster, &r.hello), r.has[cluster]
	for _, app := range targets.Apps {
		content := app.Digest.String()
		has[app.Name] = v1alpha1.AppStatus{
			Name: app.Name, AppSet: app.AppSet, Received: content, Applied: content, Sync: v1alpha1.SyncApplied, Health: v1alpha1.HealthHealthy,
		}
	}
	status := &event.Status{Hub: state.Release.Hub}
	var sent []string
	for name, app := range has {
		switch target := targets.Of(name, app.AppSet); {
		case target.Held():
			sent = append(sent, name+"?")
		case target.Released == nil:
			delete(has, name)
			continue
		default:
			spec, err := appspec.Decode(target.Released.Spec)
			must(r.T, err)
			sent = append(sent, name+"="+spec.App.Spec.Source.Path)
		}
		status.Apps = append(status.Apps, app)
	}
	r.Roster.Set(fleet.Local, &fleet.Report{Cluster: cluster, Connected: true, Since: time.Now(), Hello: r.hello, Status: fleet.Tidy(status)})
	slices.Sort(sent)
	return strings.Join(sent, " ")
}

func (r *rig) await(want string) {
	r.Helper()
	wait.For(r.T, want, func() error {
		if got := r.describe(); got != want {
			return fmt.Errorf("it is %s", got)
		}
		return nil
	})
}

// ask steers a rollout as the API does, and returns why the leader refused, if it did.
func (r *rig) ask(appSet string, action v1alpha1.RolloutAction) (refusal string) {
	r.Helper()
	progress := r.Feed.Current().Rollout(appSet).Progress
	request := v1alpha1.RolloutRequest{Serial: progress.Handled + 1, Action: action, Rollout: progress.ID, Wave: progress.Wave}
	_ = r.client.AppSetStates.Delete(r.Context(), appSet, metav1.DeleteOptions{})
	record := &v1alpha1.AppSetState{ObjectMeta: metav1.ObjectMeta{Name: appSet}}
	record.Spec.Requests = append(record.Spec.Requests, request)
	_, err := r.client.AppSetStates.Create(r.Context(), record, metav1.CreateOptions{})
	must(r.T, err)
	wait.For(r.T, "the leader to "+string(action), func() error {
		if rollout := r.Feed.Current().Rollout(appSet); rollout != nil {
			if refusal = rollout.Progress.Refusal; rollout.Progress.Handled < request.Serial {
				return fmt.Errorf("it has handled %d", rollout.Progress.Handled)
			}
		}
		return nil
	})
	return refusal
}

// editRelease stops the principal, and changes what it stored.
func (r *rig) editRelease(edit func(*release.Release)) {
	r.Helper()
	r.stop()
	record, err := r.store.Load(r.Context(), release.RecordName)
	must(r.T, err)
	stored, err := release.Decode(record)
	must(r.T, err)
	edit(stored)
	_, err = stored.Save(r.Context(), r.store, record.Revision)
	must(r.T, err)
}
