package preview

import (
	"fmt"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/internal/kube/mask"
	"github.com/hubward/hubward/internal/render"
	"github.com/hubward/hubward/internal/render/appspec"
	"github.com/hubward/hubward/internal/render/worker"
	"github.com/hubward/hubward/internal/source"
)

func TestMain(m *testing.M) {
	render.ServeWorker()
	os.Exit(m.Run())
}

const appSet = `{apiVersion: hubward.io/v1alpha1, kind: AppSet, metadata: {name: %s}, spec: {%s %s generators: [{clusters: {}}],
  template: {metadata: {%s name: "{{cluster}}-web"}, spec: {%s destination: {namespace: %s}, %s}}}}
`

// choices has the ways to write each part of a repo.
var choices = [][]string{
	{"web", "shop"},
	{"", "permit: {namespaces: [web, other]},", "permit: {namespaces: ['*']},", "ephemeral: true,"},
	{"rollout: {waves: [{name: first, selector: {matchLabels: {wave: first}}}]},", "rollout: {waves: [{name: first, approval: manual}]},", ""},
	{"", "labels: {team: a},", "annotations: {team: a},"},
	{"", "project: retail,", "syncPolicy: {manual: true},", "syncPolicy: {prune: false},", "ignoreDifferences: [{kind: Pod, jsonPointers: [/spec]}],"},
	{"web", "other"},
	{"source: {path: web}", "sources: [{path: web}]", "source: {path: copy}", "source: {path: web, directory: {recurse: true}}"},
	{"{a: {wave: first}, b: {}}", "{a: {}, b: {wave: first}}", "{a: {wave: first}, b: {}, c: {}}", "{a: {wave: first}, b: {unused: key}}"},
	{"", "# A comment.", "data: {key: value}"},
	{"{}", "{deletionGuard: {minApps: 2}}"},
}

// noInputs is for repos that refer to nothing outside themselves.
type noInputs struct{ source.Inputs }

func (noInputs) Scopes() source.Scopes { return source.Scopes{} }

func sideOf(t *testing.T, parts []string) Side {
	t.Helper()
	object := "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: web, namespace: web}\n" + parts[8] + "\n"
	control := filetree.Files(map[string]string{
		"appsets/web.yaml": fmt.Sprintf(appSet, parts[0], parts[1], parts[2], parts[3], parts[4], parts[5], parts[6]),
		"clusters.yaml":    parts[7] + "\n",
		"web/all.yaml":     object,
		"copy/all.yaml":    object,
		"hubward.yaml":     "{apiVersion: hubward.io/v1alpha1, kind: ControlRepo, spec: " + parts[9] + "}\n",
	})
	fleet, err := evaluate.New().Evaluate(t.Context(), control, noInputs{}, evaluate.Options{})
	if err != nil || len(fleet.Holds) > 0 {
		t.Fatalf("%q: %v, %v", parts, err, fleet)
	}
	return Side{Result: fleet, Control: control}
}

func differ(t *testing.T) func(base, head Side) Difference {
	t.Helper()
	workers := worker.NewPool(worker.Config{Environment: os.Environ()})
	t.Cleanup(workers.StopIdle)
	return func(base, head Side) Difference {
		difference, err := Diff(t.Context(), base, head, Options{Renderer: render.Isolate(workers)})
		if err != nil {
			t.Fatal(err)
		}
		return difference
	}
}

func TestADiffIsEmptyExactlyWhenBothSidesAskTheSame(t *testing.T) {
	t.Parallel()
	random, diff := rand.New(rand.NewPCG(1, 2)), differ(t)
	pick := func(part int) string { return choices[part][random.IntN(len(choices[part]))] }
	for range 300 {
		before := make([]string, len(choices))
		for part := range before {
			before[part] = pick(part)
		}
		after, part := slices.Clone(before), random.IntN(len(choices))
		after[part] = pick(part)
		base, head := sideOf(t, before), sideOf(t, after)
		if got := diff(base, head); got.Empty() != (base.ID() == head.ID()) {
			t.Errorf("with %q in place of %q in %q, the diff is %+v", after[part], before[part], before, got)
		}
	}
}

func TestAThousandClustersShareAnEntry(t *testing.T) {
	t.Parallel()
	var clusters strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&clusters, "c%d: {}\n", i)
	}
	sideWith := func(permit, label string) Side {
		return sideOf(t, []string{"web", permit, "", label, "", "web", "source: {path: web}", clusters.String(), "", "{}"})
	}
	const label = `labels: {own: "{{cluster}}", team: %s},`
	got := differ(t)(sideWith("permit: {namespaces: [web]},", fmt.Sprintf(label, "a")), sideWith("", fmt.Sprintf(label, "b")))
	want := []FieldChange{{"labels.team", Changed, "-labels.team: a\n+labels.team: b\n"}, {"permit", Removed, "-permit:\n-  namespaces:\n-  - web\n"}}
	if len(got.Policy) != 1 || len(got.Changes)+len(got.SameObjects) > 0 {
		t.Fatalf("got %d, %d and %d entries", len(got.Policy), len(got.Changes), len(got.SameObjects))
	}
	if entry := got.Policy[0]; len(entry.Apps) != 1000 || len(entry.Clusters) != 1000 || !slices.Equal(entry.Fields, want) {
		t.Errorf("got %d apps, %d clusters and %q", len(entry.Apps), len(entry.Clusters), entry.Fields)
	}
}

func TestAppsShareAnEntryOnlyIfItIsTrueOfEach(t *testing.T) {
	t.Parallel()
	var list policyList
	for app, cluster := range map[string]string{"db": "a", "cache": "a", "web": "b"} {
		list.add(subject{}, app, cluster)
	}
	got := list.changes(&extent{copies: map[appOfSet]int{{app: "db"}: 2, {app: "cache"}: 2, {app: "web"}: 2}})
	want := []PolicyChange{{Apps: []string{"cache", "db"}, Clusters: []string{"a"}}, {Apps: []string{"web"}, Clusters: []string{"b"}}}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}

func TestFieldsThatOnlyArgoCDsDocumentsSetArePolicy(t *testing.T) {
	t.Parallel()
	after := &appspec.Spec{KeepOnRemoval: true, Exclusive: true, NamespaceMetadata: &appspec.NamespaceMetadata{}}
	change, err := compareSpecs(&appspec.Spec{}, after, func() *mask.Secrets { return new(mask.Secrets) })
	var got []string
	for _, field := range change.policy {
		got = append(got, field.Field)
	}
	if err != nil || change.newInputs || !slices.Equal(got, []string{"exclusive", "keepOnRemoval", "namespaceMetadata"}) {
		t.Errorf("got %+v, %v", change, err)
	}
}
