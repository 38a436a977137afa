package orders

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// world is a record and a fleet, with a clock that moves a second with each write.
type world struct {
	*testing.T
	record *Record
	now    time.Time
	keys   map[string]labels.Set
	agents map[string]*event.Orders
}

func newWorld(t *testing.T) *world {
	return &world{
		T: t, record: &Record{Format: format}, now: time.Unix(1_800_000_000, 0), agents: map[string]*event.Orders{},
		keys: map[string]labels.Set{"a": {"env": "prod"}, "b": {"env": "prod"}, "c": {}},
	}
}

func (w *world) Names() []string                      { return slices.Sorted(maps.Keys(w.keys)) }
func (w *world) IsGone(cluster string) bool           { return w.keys[cluster] == nil }
func (w *world) Obeying(cluster string) *event.Orders { return w.agents[cluster] }
func (w *world) ProjectOf(_, _ string) string         { return "default" }
func (w *world) Fits(cluster string, selector labels.Selector, _ string) bool {
	return w.keys[cluster] != nil && selector.Matches(w.keys[cluster])
}

func (w *world) backup() *Record {
	w.Helper()
	content, err := json.Marshal(w.record)
	record, undecoded := decode(content)
	if err := errors.Join(err, undecoded); err != nil {
		w.Fatal(err)
	}
	return record
}

func (w *world) write() {
	if w.now = w.now.Add(time.Second); w.record.changed {
		w.record.stamp(max(serialAt(w.now), w.record.overtakes+1))
		w.record = w.backup()
	}
}

func (w *world) order(id, app string, clusters ...string) *Order {
	order := New(v1alpha1.OrderSuspension, app, "oncall", "", w.now)
	order.ID = id
	for _, cluster := range clusters {
		order.Clusters[cluster] = Cover{}
	}
	return order
}

func (w *world) pin(id, cluster string) *Order {
	order := w.order(id, "web")
	order.Kind, order.Clusters[cluster] = v1alpha1.OrderPin, Cover{Pin: new(event.Pin)}
	return order
}

func (w *world) add(order *Order) {
	w.Helper()
	if err := w.record.Add(order); err != nil {
		w.Fatal(err)
	}
	w.write()
}

func (w *world) end(id string, clusters ...string) {
	w.record.End(id, clusters)
	w.write()
}

// connect has the leader hear from some agents, and those then get their orders. It returns what the leader noted.
func (w *world) connect(clusters ...string) string {
	w.Helper()
	var noted []string
	for _, note := range w.record.amend(w, clusters, w.now) {
		noted = append(noted, fmt.Sprint(note.Order.ID, " ", note.Cause, " ", note.Clusters))
	}
	w.write()
	for _, cluster := range clusters {
		book := Open(w.record)
		if book.Lags(w, cluster, w.agents[cluster], w.now) {
			w.Fatalf("%s still cannot be served", cluster)
		}
		if sent := book.Event(cluster, w.now); w.agents[cluster] == nil || sent.Serial >= w.agents[cluster].Serial {
			w.agents[cluster] = sent
		}
	}
	return strings.Join(noted, ", ")
}

func (w *world) lags(cluster string) bool {
	return Open(w.record).Lags(w, cluster, w.agents[cluster], w.now)
}

func (w *world) requires(want string) {
	w.Helper()
	var got []string
	for _, order := range w.record.Orders {
		got = append(got, order.ID+":"+strings.Join(order.Names(), ""))
	}
	if strings.Join(got, " ") != want {
		w.Fatalf("the record has %v, want %s", got, want)
	}
}

func TestAnOrderReplacesItsLikeOnlyWhereItIsGiven(t *testing.T) {
	w := newWorld(t)
	first := w.order("first", "web", "a", "b", "c")
	first.All = true
	w.add(first)
	w.add(w.order("whole", "", "a"))
	short := w.order("short", "web", "a")
	short.Until = new(metav1.NewTime(w.now.Add(time.Hour)))
	w.add(short)
	w.requires("first:bc whole:a short:a")

	w.now = w.now.Add(time.Hour)
	if got := Open(w.record).On("a", w.now); len(got) != 1 || got[0].ID != "whole" {
		t.Errorf("before any tidying, a has %v", got)
	}
	if noted := w.connect("a"); noted != "short expired [a]" {
		t.Errorf("noted %q", noted)
	}
	w.requires("first:bc whole:a")
}

func TestASelectorTakesInClustersAndNeverLetsOneGo(t *testing.T) {
	w := newWorld(t)
	order := w.order("prod", "", "a", "b")
	order.Selector = "env=prod"
	w.add(order)
	w.end("prod", "b")
	w.keys["a"], w.keys["c"] = labels.Set{}, labels.Set{"env": "prod"}
	if w.lags("a") || w.lags("b") || !w.lags("c") {
		t.Error("only the newcomer must wait for the leader")
	}
	if noted := w.connect("a", "b", "c"); noted != "prod matched [c]" {
		t.Errorf("noted %q", noted)
	}
	w.requires("prod:ac")

	delete(w.keys, "a")
	w.connect("a")
	w.requires("prod:c")
	w.end("prod", "c")
	w.requires("")
}

func TestAPinIsSpentOnlyOnceTheAgentHasHadItAndDroppedIt(t *testing.T) {
	w := newWorld(t)
	w.add(w.order("other", "db", "a"))
	w.connect("a")
	w.add(w.pin("pin", "a"))
	w.connect("a")
	obeyed := w.agents["a"].Orders

	w.agents["a"].Orders, w.agents["a"].Taking = obeyed[:1], []string{"pin"}
	w.connect("a")
	w.requires("other:a pin:a")

	chosen := digest.Of([]byte("earlier"))
	w.agents["a"].Orders[1].Pin = &event.Pin{Content: chosen}
	if w.connect("a"); w.record.Orders[1].Clusters["a"].Pin.Content != chosen {
		t.Error("the record lacks the content that the agent chose")
	}

	w.agents["a"].Orders = nil
	if noted := w.connect("a"); noted != "pin spent [a]" {
		t.Errorf("noted %q", noted)
	}
	w.requires("other:a")
}

func TestARestoreNeitherEndsAnOrderNorRevivesOne(t *testing.T) {
	w := newWorld(t)
	w.add(w.order("old", "web", "a", "b", "c"))
	backup := w.backup()
	w.connect("a", "b", "c")
	w.end("old", "a")
	w.add(w.order("new", "db", "a", "b"))
	w.add(w.pin("pin", "b"))
	w.connect("a", "b")

	w.record = backup
	if !w.lags("a") || !w.lags("b") || w.lags("c") {
		t.Error("just the agents that have seen more than the backup must wait")
	}
	// A write that comes first must not pass for one that knew of what was lost.
	w.add(w.order("since", "", "a"))
	w.connect("a", "b", "c")
	w.requires("old:bc new:ab pin:b since:a")
}

func TestAfterALossAResumeHoldsForAgentsThatComeBackLater(t *testing.T) {
	for resumed, want := range map[string]string{"a": "lost:bc", "a b": "lost:c", "": ""} {
		w := newWorld(t)
		w.add(w.order("lost", "web", "a", "b", "c"))
		w.connect("a", "b", "c")
		w.record = &Record{Format: format}
		w.connect("a")
		w.requires("lost:a")
		w.end("lost", strings.Fields(resumed)...)
		w.connect("a", "b", "c")
		w.requires(want)
	}
}

func TestAnAgentThatMissedAResumeDoesNotBringTheOrderBack(t *testing.T) {
	w := newWorld(t)
	w.add(w.order("missed", "web", "a"))
	w.connect("a")
	w.end("missed")
	for i := range limit.RememberedResumes + keptSerials {
		w.record.End(fmt.Sprint(i), nil)
		w.record.stamp(0)
	}
	w.connect("a")
	w.requires("")
}

func TestAnAgentHasNoSayOverOtherClusters(t *testing.T) {
	w := newWorld(t)
	w.add(w.order("true", "web", "a", "b"))
	w.connect("a", "b")
	w.record = &Record{Format: format}
	w.agents["a"].Serial, w.agents["a"].Orders[0].App = math.MaxUint64, "db"
	w.connect("a")
	w.connect("b")
	w.requires("true:a true:b")
	if sent := w.agents["b"]; sent.Orders[0].App != "web" || sent.Serial > serialAt(w.now) {
		t.Errorf("b is sent %+v", sent)
	}
}

func TestAHubWhoseClockWentBackOvertakesItsAgents(t *testing.T) {
	w := newWorld(t)
	w.agents["a"] = &event.Orders{Serial: serialAt(w.now.Add(time.Hour))}
	w.connect("a")
	w.add(w.order("new", "", "a"))
	if w.connect("a"); len(w.agents["a"].Orders) != 1 {
		t.Errorf("the agent has %+v", w.agents["a"])
	}
}

func TestOnlyTheClustersThatAChangeConcernsAreWoken(t *testing.T) {
	w := newWorld(t)
	brief := w.order("brief", "web", "a")
	brief.Until = new(metav1.NewTime(w.now.Add(time.Hour)))
	w.add(brief)
	w.add(w.order("lasting", "web", "b", "c"))
	before := Open(w.backup())
	w.end("lasting", "b")
	after := Open(w.record)
	if got := after.differences(w.now, before, w.now); !slices.Equal(got, []string{"b"}) {
		t.Errorf("a resume wakes %v", got)
	}
	if got := after.differences(after.nextExpiry(w.now), after, w.now); !slices.Equal(got, []string{"a"}) {
		t.Errorf("an expiry wakes %v", got)
	}
}

func TestAFullOrNewerRecordIsRefusedByName(t *testing.T) {
	w := newWorld(t)
	var err error
	for i := 0; err == nil && i <= limit.Orders; i++ {
		err = w.record.Add(w.order(fmt.Sprint(i), fmt.Sprint("app-", i), "a"))
	}
	if _, full := errors.AsType[*LimitError](err); !full || len(w.record.Orders) != limit.Orders+1 {
		t.Errorf("with %d orders: %v", len(w.record.Orders), err)
	}
	if _, err := decode([]byte(`{"format": 2}`)); err == nil || !strings.Contains(err.Error(), "upgrade") {
		t.Errorf("a newer format gave %v", err)
	}
}
