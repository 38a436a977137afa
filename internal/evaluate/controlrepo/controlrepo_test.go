package controlrepo

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

type files = map[string]string

// inputs has the control repo. Any other is still being fetched.
type inputs struct {
	source.Inputs
	control filetree.Tree
}

func (in inputs) Repo(_ context.Context, url, _ string) (filetree.Tree, error) {
	if url != "" {
		return nil, source.ErrPending
	}
	return in.control, nil
}

func newLoader() *Loader {
	return &Loader{Documents: new(document.Cache), Converter: func(*document.Node, *ClusterMap) (*AppSet, []v1alpha1.Problem) { return nil, nil }}
}

func (l *Loader) load(content files) (*ClusterMap, *Documents, error) {
	tree := filetree.Files(content)
	config, err := l.Config(tree)
	if err != nil {
		return nil, nil, err
	}
	clusters, err := l.ClusterMap(context.Background(), config, inputs{control: tree})
	if err != nil {
		return nil, nil, err
	}
	return clusters, l.AppSets(tree, config, clusters), nil
}

func configOf(spec string) string {
	return "apiVersion: hubward.io/v1alpha1\nkind: ControlRepo\nspec:\n  " + spec
}

func setOf(spec string) string {
	return "apiVersion: hubward.io/v1alpha1\nkind: AppSet\nmetadata: {name: web}\nspec:\n  generators: [{clusters: {}}]\n  template: {}\n  " + spec
}

func wantLines(t *testing.T, name string, got, want []string) {
	t.Helper()
	if !slices.EqualFunc(got, want, strings.HasPrefix) {
		t.Errorf("%s:\n got %q\nwant %q", name, got, want)
	}
}

func TestAMapThatCannotBeReadIsUnknownAndNotEmpty(t *testing.T) {
	for want, content := range map[string]files{
		"there is no cluster map":                            {"README.md": "none yet"},
		"clusters.yaml:1: the file is blank":                 {"clusters.json": `{"a": {}}`, "clusters.yaml": "# none yet\n---\n"},
		"hubward.yaml:1: the file is blank":                  {ConfigFile: "\n", "clusters.yaml": "a: {}"},
		"clusters.json:1: the file is blank":                 {"clusters.json": "", "clusters.yaml": "a: {}"},
		"clusters.yaml:1: a cluster map must map":            {"clusters.yaml": "[a, b]"},
		"clusters.yaml:1: invalid YAML":                      {"clusters.yaml": "a: ["},
		"the file must be named hubward.yaml":                {"hubward.yml": configOf("{}"), "clusters.yaml": "{}"},
		"hubward.yaml:4: the cluster map a.yaml does not":    {ConfigFile: configOf("clusterMap: [a.yaml]")},
		`hubward.yaml:4: spec: unknown field "appsets"`:      {ConfigFile: configOf("appsets: []")},
		"hubward.yaml:4: spec.appSets[0]: invalid pattern":   {ConfigFile: configOf("appSets: ['0{']")},
		"hubward.yaml:4: spec.deletionGuard.percent: must":   {ConfigFile: configOf("deletionGuard: {percent: 101}")},
		"hubward.yaml:6: hubward.yaml must be one document":  {ConfigFile: configOf("{}\n---\na: b")},
		`hubward.yaml:2: kind: must be ControlRepo, not "A"`: {ConfigFile: "apiVersion: hubward.io/v1alpha1\nkind: A"},
	} {
		if _, _, err := newLoader().load(content); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	_, _, err := newLoader().load(files{ConfigFile: configOf("clusterMap: [a.yaml, {path: b.yaml, repoURL: other, optional: true}]"), "a.yaml": "a: {}"})
	if !errors.Is(err, source.ErrPending) {
		t.Errorf("with a repo yet to answer, got %v", err)
	}
}

func TestTheFilesOfTheMapMergeInOrder(t *testing.T) {
	for _, test := range []struct {
		name, base, later, overrides string
		want                         []string
	}{
		{name: "maps merge", base: "a: {m: {x: 1, y: 1}, k: 1}", later: "a: {m: {y: 2}, k: null}", want: []string{`{"cluster":"a","m":{"x":1,"y":2}}`}},
		{name: "null removes, and blank does not", base: "a: {}\nb: {k: 1}", later: "a: null\nb:", want: []string{`{"cluster":"b","k":1}`}},
		{name: "a list of one-key maps", base: "a: [{x: 1}, {y: 2}]", later: "{}", want: []string{`{"cluster":"a","x":1,"y":2}`}},
		{
			name: "an override adds no cluster", base: "east: {}", later: "{}", overrides: "east: {k: 1}\neats: {}",
			want: []string{`{"cluster":"east","k":1}`, `c.yaml:2: cluster "eats" is in no earlier file of the cluster map; did you mean "east"?`},
		},
		{
			name: "a bad entry stays, as broken", base: "a: 3\nb: {cluster: c}\nc: {}\nD: {}", later: "a: {k: 1}",
			want: []string{"broken a", "broken b", `{"cluster":"c"}`, "a.yaml:1: cluster a: its entry must be a map", "a.yaml:2: cluster b: its cluster key", `a.yaml:4: cluster "D" is not a valid name`},
		},
	} {
		clusters, _, err := newLoader().load(files{
			ConfigFile: configOf("clusterMap: [a.yaml, b.yaml, {path: c.yaml, overrideOnly: true}, {path: absent.yaml, optional: true}]"),
			"a.yaml":   test.base, "b.yaml": test.later, "c.yaml": test.overrides,
		})
		if err != nil {
			t.Fatalf("%s: %v", test.name, err)
		}
		var got []string
		for _, name := range slices.Sorted(maps.Keys(clusters.Clusters)) {
			if cluster := clusters.Clusters[name]; cluster.Err != nil {
				got = append(got, "broken "+name)
			} else {
				got = append(got, values.JSON(cluster.Keys))
			}
		}
		for _, problem := range clusters.Problems {
			got = append(got, problem.Error())
		}
		wantLines(t, test.name, got, test.want)
	}
}

func TestEachDocumentIsUsedRefusedOrSkippedWithAWarning(t *testing.T) {
	const app = "apiVersion: hubward.io/v1alpha1\nkind: App\n"
	for text, want := range map[string][]string{
		setOf("") + "\n---\n" + app:                                {"set web: <nil>", "set : <nil>"},
		setOf("") + "\n---\n" + setOf(""):                          {"set web: appsets/a.yaml:9: duplicate AppSet name", "set web: appsets/a.yaml:9: duplicate AppSet name"},
		setOf("layer: []"):                                         {`set web: appsets/a.yaml:7: spec: unknown field "layer"; did you mean "layers"?`},
		setOf("ephemeral: '{{x}}'"):                                {"set web: appsets/a.yaml:7: spec.ephemeral: must be true or false"},
		setOf("permit: {namespaces: ['{{x}}']}"):                   {"set web: appsets/a.yaml:7: spec.permit.namespaces[0]"},
		setOf("rollout: {waves: []}"):                              {"set web: appsets/a.yaml:7: a rollout needs at least one wave"},
		setOf("rollout: {waves: [{name: a}, {name: a}]}"):          {`set web: appsets/a.yaml:7: rollout wave "a": duplicate name`},
		setOf("rollout: {waves: [{name: a, maxInFlight: 0%}]}"):    {`set web: appsets/a.yaml:7: rollout wave "a": maxInFlight`},
		strings.Replace(setOf(""), "web", "Web", 1):                {"set : appsets/a.yaml:3: metadata.name"},
		strings.Replace(setOf(""), "template: {}", "", 1):          {"set web: appsets/a.yaml:4: spec.template: a template is required"},
		strings.Replace(setOf(""), "AppSet", "Appset", 1):          {`unreadable appsets/a.yaml:2: kind: unknown kind "Appset"`},
		app + "---\n{apiVersion: v1, kind: ConfigMap}":             {"set : <nil>", "warning appsets/a.yaml:4: a document of kind ConfigMap is skipped"},
		"{apiVersion: a.test/v1, kind: B, spec: {generators: []}}": {`unreadable appsets/a.yaml:1: kind: unknown kind "B"`},
		"a: [":          {"unreadable appsets/a.yaml:1: invalid YAML"},
		"":              {"unreadable appsets/a.yaml:1: the file is blank"},
		"\uFEFF---\r\n": {"unreadable appsets/a.yaml:1: the file is blank"},
		"# retired":     {"warning no AppSet or App is in appsets/**"},
	} {
		_, found, err := newLoader().load(files{"clusters.yaml": "{}", "appsets/a.yaml": text, "appsets/README.md": "a: ["})
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, set := range found.Sets {
			got = append(got, fmt.Sprintf("set %s: %v", set.Name, set.Err))
		}
		for _, problem := range found.Unreadable {
			got = append(got, "unreadable "+problem.Error())
		}
		for _, problem := range found.Warnings {
			got = append(got, "warning "+problem.Error())
		}
		wantLines(t, text, got, want)
	}
}

func TestAClusterIsInTheFirstWaveThatMatchesIt(t *testing.T) {
	clusters, found, err := newLoader().load(files{
		"clusters.yaml": "a: {env: dev}\nb: {env: prod}\nc: {}\nbroken: 3",
		"appsets/a.yaml": setOf(`rollout: {waves: [{name: dev, selector: {matchLabels: {env: dev}}}, {name: none, selector: {matchLabels: {cluster: broken}}},
    {name: rest, selector: {matchExpressions: [{key: env, operator: Exists}]}}]}`),
	})
	if err != nil {
		t.Fatal(err)
	}
	waves, warnings := found.Sets[0].Rollout.Assign(clusters.Clusters)
	if !maps.Equal(waves, map[string]int{"a": 0, "b": 2, "c": 3, "broken": 3}) || len(warnings) != 1 || !strings.Contains(warnings[0].Message, `"none" matches no cluster`) {
		t.Errorf("got %v, %v", waves, warnings)
	}
}

func TestASetIsCompiledAgainOnlyWhenItsFileChanges(t *testing.T) {
	loader := newLoader()
	var sets []*AppSet
	for _, text := range []string{setOf(""), setOf(""), "# moved\n" + setOf(""), setOf("ephemeral: true")} {
		_, found, err := loader.load(files{"clusters.yaml": "{}", "appsets/a.yaml": text})
		if err != nil {
			t.Fatal(err)
		}
		sets = append(sets, found.Sets[0])
		loader.Sweep()
	}
	if sets[0] != sets[1] || sets[2].Node.Line != 2 || sets[2].Hash != sets[0].Hash || sets[3].Hash == sets[0].Hash {
		t.Errorf("got %v, %v, %v and %v", sets[0], sets[1], sets[2], sets[3])
	}
}

func TestASlipOfOneKeyNeverMakesASetVanish(t *testing.T) {
	whole := setOf("")
	for at := range len(whole) {
		for _, typed := range []string{"", "x", "X", " ", ":", "\n", "\t", "-", "{", "'", "#", "&"} {
			for _, text := range []string{whole[:at] + typed + whole[at:], whole[:at] + typed + whole[at+1:]} {
				_, found, err := newLoader().load(files{"clusters.yaml": "{}", "appsets/a.yaml": text})
				if err != nil || len(found.Sets)+len(found.Unreadable) == 0 {
					t.Fatalf("%v; nothing is held for:\n%s", err, text)
				}
			}
		}
	}
}
