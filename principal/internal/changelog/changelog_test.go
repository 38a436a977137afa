package changelog

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/internal/testkit/bundletest"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const appRepo = "https://git.example.test/app.git"

type committed struct {
	filetree.Tree
	commit string
}

func (c committed) Commit() string { return c.commit }

// hub evaluates commits as a leader does. Their hashes are their names, and each is the child of the one before it.
type hub struct {
	*testing.T
	*bundletest.Inputs
	files     map[string]map[string]string
	parents   map[string]string
	rows      string
	chart     string
	evaluator *evaluate.Evaluator
	tracker   *Tracker
	log       *Log
	result    *evaluate.Result
}

func newHub(t *testing.T) *hub {
	return &hub{
		T: t, Inputs: bundletest.Control(nil), files: map[string]map[string]string{"": {}, appRepo: {}}, parents: map[string]string{},
		evaluator: evaluate.New(), tracker: Fresh(), log: new(Log),
	}
}

func (h *hub) Plugin(context.Context, source.PluginCall) ([]byte, error) {
	return []byte(h.rows), nil
}

func (h *hub) Chart(context.Context, source.ChartRef) (*source.Chart, error) {
	packed := bundletest.Archive(h.T, map[string]string{"Chart.yaml": "{apiVersion: v2, name: redis, version: " + h.chart + "}"})
	return &source.Chart{Version: h.chart, Digest: digest.Of(packed).String(), Archive: packed}, nil
}

func (h *hub) commit(url, name string, files map[string]string) {
	if before := h.Trees[url]; before != nil {
		h.parents[name] = before.Commit()
	}
	maps.Copy(h.files[url], files)
	h.Trees[url] = committed{filetree.Files(h.files[url]), name}
}

// evaluate returns the change, which is logged if it has parts.
func (h *hub) evaluate() *Change {
	h.Helper()
	var err error
	if h.result, err = h.evaluator.Evaluate(h.Context(), h.Trees[""], h, evaluate.Options{}); err != nil {
		h.Fatal(err)
	}
	pins := fmt.Appendf(nil, `{"answers": {"plugin": {"output": %q}, "chart": {"chartVersion": %q}}}`, h.rows, h.chart)
	tracker, change, lists := h.tracker.Next(h.result, pins, func(reading evaluate.Reading) (v1alpha1.Commit, []string) {
		return v1alpha1.Commit{SHA: reading.Commit, RepoURL: reading.URL}, []string{h.parents[reading.Commit]}
	})
	if h.tracker = tracker; len(change.Parts) > 0 {
		change.ID, change.After = h.log.Last()+1, h.log.Last()
		change.At = time.Unix(int64(change.ID), 0)
		encoded, err := json.Marshal(h.log.With(&Log{Changes: []*Change{change}, Lists: lists}).Trimmed(nil))
		if h.log = new(Log); err != nil || json.Unmarshal(encoded, h.log) != nil {
			h.Fatal("the log cannot be stored", err)
		}
	}
	return change
}

func (h *hub) origin(cluster, app, appSet string, removed bool) string {
	origin := NewIndex(h.log).Origin(cluster, app, appSet, h.log.Last(), removed)
	if origin.Commit == nil {
		return origin.Text
	}
	return strings.TrimSpace(origin.Commit.SHA + " " + origin.Text)
}

func appSet(name, generator, app, spec string) string {
	return fmt.Sprintf(`{apiVersion: hubward.io/v1alpha1, kind: AppSet, metadata: {name: %s},
  spec: {generators: [%s], template: {metadata: {name: "%s"}, spec: {%s}}}}`, name, generator, app, spec)
}

func configMap(value any) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, metadata: {name: web}, data: {value: "%v"}}`, value)
}

func TestAChangeIsLaidToTheInputThatBroughtIt(t *testing.T) {
	h := newHub(t)
	h.rows, h.chart = `[{"space": "one"}]`, "1.0.0"
	h.commit(appRepo, "s1", map[string]string{"deploy/a.yaml": configMap(1)})
	h.commit("", "c1", map[string]string{
		"clusters.yaml": "east: {}", "web/a.yaml": configMap(1),
		"appsets/web.yaml":   appSet("web", "{clusters: {}}", "web", "source: {path: web}"),
		"appsets/own.yaml":   appSet("own", "{clusters: {}}", "own", "source: {repoURL: "+appRepo+", path: deploy}"),
		"appsets/redis.yaml": appSet("redis", "{clusters: {}}", "redis", `source: {repoURL: https://charts.example.test, chart: redis, targetRevision: "1.x"}`),
		"appsets/rows.yaml": appSet("rows", "{plugin: {configMapRef: {name: rows}}}", "rows",
			`destination: {name: east, namespace: "{{space}}"}, source: {path: web}`),
	})
	expect := func(step, want string) {
		t.Helper()
		h.evaluate()
		var got []string
		for _, app := range []string{"web", "own", "redis", "rows"} {
			got = append(got, h.origin("east", app, app, false))
		}
		if strings.Join(got, "|") != want {
			t.Fatalf("%s: got %q, want %q; problems: %v", step, strings.Join(got, "|"), want, h.result.Problems)
		}
	}
	expect("at first", "c1|c1|c1|c1")

	h.commit(appRepo, "s2", map[string]string{"deploy/a.yaml": configMap(2)})
	h.commit("", "c2", map[string]string{"web/a.yaml": configMap(2)})
	expect("two repos at once", "c2|s2|c1|c2")

	h.rows, h.chart = `[{"space": "two"}]`, "1.1.0"
	const chart = "the new version 1.1.0 of chart redis"
	expect("a plugin and a chart", "c2|s2|"+chart+"|a plugin's answer")

	h.rows = `[{"space": "three"}]`
	h.commit("", "c3", map[string]string{"web/a.yaml": configMap(3)})
	expect("a plugin and a commit", "c3|s2|"+chart+"|a plugin's answer or commit c3")

	h.commit("", "c4", map[string]string{"web/a.yaml": configMap(4)})
	h.commit("", "c5", map[string]string{"README": ""})
	const pushed = "c5 with whatever else came since c3"
	expect("two commits in one push", pushed+"|s2|"+chart+"|"+pushed)

	last, away := h.log.Last(), h.Trees[appRepo]
	delete(h.Trees, appRepo)
	h.commit("", "c6", map[string]string{"README": "more"})
	h.evaluate()
	h.Trees[appRepo] = away
	if h.evaluate(); h.log.Last() != last {
		t.Fatal("an outage, or a commit that alters nothing, was logged")
	}

	h.commit("", "c7", map[string]string{"clusters.yaml": "west: {}"})
	if h.evaluate(); h.origin("east", "own", "own", true) != "c7" {
		t.Errorf("the removal is laid to %q", h.origin("east", "own", "own", true))
	}
}

func TestEveryAppKeepsTheCommitThatLastChangedItsContent(t *testing.T) {
	for _, name := range []string{"{{path.basename}}", "{{path.basename}}-{{cluster}}"} {
		h, random := newHub(t), rand.New(rand.NewPCG(1, 2))
		generator := `{matrix: {generators: [{clusters: {}}, {git: {directories: [{path: "apps/*"}]}}]}}`
		spaces, files := make([]int, 30), map[string]string{}
		for app := range 8 {
			files[fmt.Sprintf("apps/a%d/a.yaml", app)] = configMap(0)
		}
		contents, brought := map[string]digest.Digest{}, map[string]string{}
		for step := range limit.HistoryRevisions {
			for range random.IntN(3) {
				spaces[random.IntN(len(spaces))] = step
				files[fmt.Sprintf("apps/a%d/a.yaml", random.IntN(8))] = configMap(step)
			}
			files["clusters.yaml"] = ""
			for cluster, space := range spaces {
				files["clusters.yaml"] += fmt.Sprintf("k%d: {space: s%d}\n", cluster, space)
			}
			files["appsets/all.yaml"] = appSet("all", generator, name,
				fmt.Sprintf(`destination: {namespace: "{{space}}"}, source: {path: "{{path.path}}"}, syncPolicy: {prune: %t}`, step%8 < 4))
			h.commit("", fmt.Sprint("c", step), files)
			h.evaluate()
			h.checkOrigins(contents, brought)
		}
		if len(contents) != 8*len(spaces) {
			t.Fatalf("only %d apps were checked: %v", len(contents), h.result.Problems)
		}
	}
}

func (h *hub) checkOrigins(contents map[string]digest.Digest, brought map[string]string) {
	h.Helper()
	for _, cluster := range h.result.Clusters {
		for _, app := range cluster.Apps {
			key := cluster.Name + "/" + app.Name
			if id := app.ContentID(); contents[key] != id {
				contents[key], brought[key] = id, h.result.Commit
			}
			if got := h.origin(cluster.Name, app.Name, "all", false); got != brought[key] {
				h.Fatalf("at %s, %s is laid to %q and came with %s", h.result.Commit, key, got, brought[key])
			}
		}
	}
}

func changeOf(id uint64, appSets ...string) *Change {
	change := &Change{
		ID: id, After: id - 1, At: time.Unix(int64(id), 0), Pins: digest.Of([]byte{byte(id)}), Before: digest.Of([]byte{byte(id), 0}),
		Causes: []Cause{{Text: fmt.Sprint(id)}}, Places: []Names{{Some: []string{"east"}, Count: 1}},
	}
	for _, name := range appSets {
		change.Parts = append(change.Parts, Part{AppSet: name, Effect: Changed, Apps: Names{Some: []string{name}, Count: 1}})
	}
	return change
}

func TestABusySetFlushesOnlyItsOwnLog(t *testing.T) {
	log := &Log{Changes: []*Change{changeOf(1, "busy", "quiet")}}
	for id := uint64(2); id <= 100; id++ {
		log = log.With(&Log{Changes: []*Change{changeOf(id, "busy")}}).Trimmed(nil)
	}
	index := NewIndex(log)
	if len(log.Changes) != limit.HistoryRevisions+1 || log.Dropped.Unix() != 100-limit.HistoryRevisions {
		t.Errorf("%d changes are left, and the last to go was at %d", len(log.Changes), log.Dropped.Unix())
	}
	if got := index.Origin("east", "quiet", "quiet", 100, false); got.Change != 1 {
		t.Errorf("the quiet set's origin is %+v", got)
	}
	if got := index.Origin("east", "busy", "busy", index.AsOf(changeOf(90).Before), false); got.Text != "89" {
		t.Errorf("the content before change 90 is laid to %+v", got)
	}
}

func TestTheChangesOfASetThatIsGoneAgeOut(t *testing.T) {
	latest := changeOf(3, "new")
	latest.At = time.Unix(2, 0).Add(limit.HistoryGoneTime)
	log := &Log{Changes: []*Change{changeOf(1, "gone", "quiet"), changeOf(2, "gone"), latest}}
	log = log.Trimmed(&evaluate.Result{AppSets: map[string]*evaluate.AppSet{"quiet": {}, "new": {}}})
	if parts := log.Changes[0].Parts; len(log.Changes) != 3 || len(parts) != 1 || parts[0].AppSet != "quiet" {
		t.Errorf("%d changes are left, the first with %+v", len(log.Changes), parts)
	}
}

func TestWhatIsNotKnownIsNotGuessed(t *testing.T) {
	vague, unlisted := changeOf(2, "web"), changeOf(2, "web")
	vague.Parts[0].Vague = true
	unlisted.Places[0] = Names{Some: []string{"a"}, Count: 9, List: "dropped"}
	for why, later := range map[string]*Change{"a lost change": changeOf(3, "other"), "too many exceptions": vague, "a dropped list": unlisted} {
		log := (&Log{Changes: []*Change{changeOf(1, "web")}}).With(&Log{Changes: []*Change{later}})
		if got := NewIndex(log).Origin("east", "web", "web", later.ID, false); got != (Origin{Change: later.ID}) {
			t.Errorf("after %s the origin is %+v", why, got)
		}
	}
}

func BenchmarkACommitToAMillionApps(b *testing.B) {
	fleet := func(changed int) *evaluate.Result {
		result := &evaluate.Result{Commit: fmt.Sprint(changed), Clusters: map[string]*evaluate.Cluster{}, Reads: new(evaluate.Reads)}
		var apps []*evaluate.App
		for i := range 100 {
			name := fmt.Sprintf("app-%02d", i)
			content := digest.Of(fmt.Append(nil, i, i < changed))
			apps = append(apps, &evaluate.App{Name: name, AppSet: name, Digest: content, Bundles: []digest.Digest{content}})
		}
		for i := range 10000 {
			cluster := &evaluate.Cluster{Name: fmt.Sprint("cluster-", i)}
			for _, app := range apps {
				cluster.Apps = append(cluster.Apps, new(*app))
			}
			result.Clusters[cluster.Name] = cluster
		}
		return result
	}
	before := fleet(0)
	for _, changed := range []int{1, 100} {
		after := fleet(changed)
		for name, cluster := range after.Clusters {
			copy(cluster.Apps[changed:], before.Clusters[name].Apps[changed:])
		}
		b.Run(fmt.Sprint(changed, " sets"), func(b *testing.B) {
			for b.Loop() {
				Track(before, nil).Next(after, nil, nil)
			}
		})
	}
}
