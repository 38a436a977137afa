package history

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sirupsen/logrus/hooks/test"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/kube/hub"
	"github.com/hubward/hubward/internal/kube/secretstore"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/testkit/authtest"
	"github.com/hubward/hubward/internal/testkit/testcluster"
	"github.com/hubward/hubward/internal/testkit/wait"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/changelog"
	"github.com/hubward/hubward/principal/internal/release"
	"github.com/hubward/hubward/principal/internal/wanted"
)

func TestMain(m *testing.M) { testcluster.Main(m) }

// newConfig is for any number of replicas of one hub.
func newConfig(t *testing.T) Config {
	t.Helper()
	t.Parallel()
	client, err := hub.NewClient(testcluster.Config(t), testcluster.Namespace(t))
	authtest.Must(t, err)
	caches := client.NewCaches()
	authtest.Must(t, caches.Start(t.Context()))
	log, _ := test.NewNullLogger()
	return Config{Hub: client, Caches: caches, State: secretstore.New(client.Kube.CoreV1().Secrets(client.Namespace), "hubward-principal"), Feed: wanted.NewFeed(), Log: log}
}

func TestReplicasThatRecordAtOnceLoseAndDoubleNothing(t *testing.T) {
	config := newConfig(t)
	replicas := []*Store{New(config), New(config), New(config)}
	var recording sync.WaitGroup
	for i := range 30 {
		recording.Go(func() {
			own := Entry{Kind: v1alpha1.EntryAction, Action: "sync", By: fmt.Sprint("person-", i), Reason: "a\x1b[2J\nb"}
			if err := replicas[i%3].Record(t.Context(), own, Entry{Kind: v1alpha1.EntryAction, Key: "once"}); err != nil {
				t.Error(err)
			}
		})
	}
	recording.Wait()
	stored, _, err := New(config).journals[v1alpha1.EntryAction].read(t.Context())
	authtest.Must(t, err)
	reasons := map[string]int{}
	for _, entry := range stored.Entries {
		reasons[entry.Reason]++
	}
	if len(reasons) != 2 || reasons[""] != 1 || reasons["a\uFFFD[2J b"] != 30 {
		t.Errorf("the entries' reasons are %v", reasons)
	}
}

func TestTheNextLeaderFilesWhatIsLeftAndInputsAgeOut(t *testing.T) {
	config := newConfig(t)
	latest := &release.Release{Inputs: map[digest.Digest]json.RawMessage{}}
	commit := func(id uint64, size int) {
		pins := fmt.Appendf(nil, `"%d%s"`, id, strings.Repeat(" ", size))
		change := &changelog.Change{
			ID: id, After: id - 1, At: time.Unix(int64(id), 0), Commit: fmt.Sprintf("c%03d", id), Pins: digest.Of(pins),
			Causes: []changelog.Cause{{}}, Places: []changelog.Names{{}}, Parts: []changelog.Part{{AppSet: "web", Apps: changelog.Names{Some: []string{"web"}}}},
		}
		latest.Change, latest.Inputs[change.Pins], latest.Unfiled.Changes = id, pins, append(latest.Unfiled.Changes, change)
	}
	commit(1, pageBytes)
	commit(2, 0)
	authtest.Must(t, New(config).file(t.Context(), latest))
	const last = limit.HistoryRevisions + 1
	for id := uint64(3); id <= last; id++ {
		commit(id, 0)
	}
	authtest.Must(t, New(config).file(t.Context(), latest))

	config.Feed.Publish(&wanted.State{Release: &release.Release{Change: last, Commits: []string{"c021", "idle", "c020"}}})
	follower := New(config)
	wait.For(t, "the follower to see the changes", func() error { _, err := follower.Inputs(t.Context(), last); return err })
	for prefix, want := range map[string]string{"c002": `"2"`, "IDLE": `"20"`} {
		if found, err := follower.InputsAt(t.Context(), prefix); err != nil || string(found.Pins) != want {
			t.Errorf("the inputs at %s are %+v, with %v", prefix, found, err)
		}
	}
	if _, err := follower.Inputs(t.Context(), 1); !errors.Is(err, ErrForgotten) {
		t.Errorf("the oldest change gives %v", err)
	}
	log, err := follower.Changes(t.Context(), latest)
	authtest.Must(t, err)
	secrets, err := config.Hub.Kube.CoreV1().Secrets(config.Hub.Namespace).List(t.Context(), metav1.ListOptions{})
	authtest.Must(t, err)
	if watched := len(config.Caches.Secrets.List()); len(log.Changes) != limit.HistoryRevisions || len(secrets.Items) != 2 || watched != 1 {
		t.Errorf("%d changes are in %d Secrets, of which replicas watch %d", len(log.Changes), len(secrets.Items), watched)
	}
}

func TestAScriptOrAFleetWideCommandMakesOneEntry(t *testing.T) {
	now, stored := time.Now(), new(book)
	add := func(entry Entry) { stored.add(entry.tidy(now)) }
	for i := range 50 {
		name := fmt.Sprintf("n%02d", i)
		add(Entry{Action: "approve", Message: "approved plan " + name, Brief: "approved plans", Clusters: []string{name}})
		add(Entry{Action: "patch", Clusters: []string{"east"}, Objects: &Objects{Resource: "pods", Names: []string{name}, Requests: 2, Since: now}})
	}
	add(Entry{Action: "approve", Message: "again", Brief: "approved plans", Clusters: []string{"n00"}})
	if len(stored.Entries) != 3 || stored.Entries[0].ClusterCount != 50 || stored.Entries[0].Message != "approved plans" {
		t.Fatalf("the entries are %+v", stored.Entries)
	}
	if got := stored.Entries[1].Objects.describe("patch"); !strings.HasSuffix(got, "n09 and others (100 requests)") {
		t.Errorf("the writes are told as %q", got)
	}
}

func TestLongListsGoBeforeEntriesDo(t *testing.T) {
	clusters, stored := make([]string, 2*limit.HistoryNames), new(book)
	for i := range clusters {
		clusters[i] = fmt.Sprint("a-cluster-with-a-long-name-", i)
	}
	for range 40 {
		stored.add(Entry{Action: "suspend", Clusters: clusters}.tidy(time.Now()))
	}
	if size := len(stored.encode()); size > bookBytes || len(stored.Entries) != 40 || len(stored.Entries[39].Clusters) != limit.HistoryNames {
		t.Errorf("%d entries take %d bytes", len(stored.Entries), size)
	}
}
