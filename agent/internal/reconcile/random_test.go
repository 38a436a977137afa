package reconcile

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/testkit/wait"
)

// repo is what the control repo says, in the simplest terms: which app has each ConfigMap, and its value.
type repo struct {
	*world
	random *rand.Rand
	owner  map[string]string
	value  map[string]string
	// uid has the objects that have been wanted, and left alone by the test, since they were last seen.
	uid map[string]types.UID
}

func TestRandomCommitsDriftAndKillsEndWithExactlyTheWantedObjects(t *testing.T) {
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			m := &repo{world: newWorld(t), random: rand.New(rand.NewPCG(seed, 0)), owner: map[string]string{}, value: map[string]string{}}
			for range 6 {
				m.settle()
				for range 8 {
					m.step()
				}
			}
			m.settle()
		})
	}
}

func (m *repo) pick(prefix string, among int) string {
	return fmt.Sprint(prefix, m.random.IntN(among))
}

func (m *repo) step() {
	name := m.pick("object-", 12)
	client, _ := m.at("cm/")
	switch m.random.IntN(8) {
	case 0:
		// Drift may aim at an object that is not there, and then has no effect.
		_, _ = client.Patch(m.t.Context(), name, types.MergePatchType, []byte(`{"data":{"value":"drifted"}}`), metav1.PatchOptions{})
	case 1:
		delete(m.uid, name)
		_ = client.Delete(m.t.Context(), name, metav1.DeleteOptions{})
	case 2, 3:
		m.wire.dieAfter(1 + m.random.IntN(10))
		fallthrough
	default:
		m.mutate()
		m.publish(m.pick("app-", 12))
	}
	// Most steps get some way before the next, and some are overtaken at once.
	if m.random.IntN(3) > 0 {
		m.waitStatus("the agent to get somewhere", func(status *event.Status) bool {
			return m.wire.isCut() || !strings.Contains(fmt.Sprint(status.Apps), "Pending")
		})
	}
	if m.wire.isCut() {
		m.restart()
		m.commit()
	}
}

func (m *repo) mutate() {
	for range 1 + m.random.IntN(4) {
		switch name := m.pick("object-", 12); m.random.IntN(6) {
		case 0:
			delete(m.owner, name)
			delete(m.uid, name)
		case 1:
			from, to := m.owner[name], m.pick("app-", 6)
			for object, owner := range m.owner {
				if owner == from {
					m.owner[object] = to
				}
			}
		default:
			m.owner[name], m.value[name] = m.pick("app-", 6), m.pick("value-", 100)
		}
	}
}

// publish commits the model, with one app broken or held if it has an app of that name.
func (m *repo) publish(troubled string) {
	manifests := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(m.owner)) {
		manifests[m.owner[name]] += configMap(name, m.value[name])
	}
	clear(m.apps)
	m.next.Holds = nil
	for _, app := range slices.Sorted(maps.Keys(manifests)) {
		switch {
		case app != troubled:
			m.set(app, manifests[app])
		case m.random.IntN(2) == 0:
			m.set(app, manifests[app]+"---\n{unclosed")
		default:
			m.next.Holds = []event.Hold{{App: app, Reason: "broken"}}
		}
	}
	m.commit()
}

// settle mends the repo, approves what asks for it, and compares the cluster with the model.
func (m *repo) settle() {
	m.t.Helper()
	m.restart()
	m.publish("")
	client, _ := m.at("cm/")
	uids := map[string]types.UID{}
	wait.For(m.t, "the cluster to equal the model", func() error {
		status := m.Status()
		if status == nil || status.Sequence != m.next.Sequence {
			return fmt.Errorf("the status is %+v", status)
		}
		for _, plan := range status.Plans {
			m.approve(plan)
			m.commit()
		}
		list, err := client.List(m.t.Context(), metav1.ListOptions{})
		must(m.t, err)
		got, want := map[string]string{}, map[string]string{}
		clear(uids)
		for _, item := range list.Items {
			got[item.GetName()], uids[item.GetName()] = fmt.Sprint(item.Object["data"]), item.GetUID()
		}
		for name := range m.owner {
			want[name] = "map[value:" + m.value[name] + "]"
		}
		if !maps.Equal(got, want) || !m.isConverged(status) {
			return fmt.Errorf("the cluster has %v, want %v; the status is %+v", got, want, status)
		}
		return nil
	})
	for name, uid := range m.uid {
		if uids[name] != uid {
			m.t.Fatalf("%s was deleted while it was wanted", name)
		}
	}
	m.uid = uids
}
