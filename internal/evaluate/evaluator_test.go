package evaluate

import (
	"context"
	"errors"
	"maps"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func TestAResolvedAppHasItsDefaultsAndItsSetsSettings(t *testing.T) {
	result := evaluateWith(t, New(), repo(files{
		"hubward.yaml": config("deletionGuard: {percent: 0}"), "chart/Chart.yaml": chartFile,
		setFile: appSet("clusters: {}", "shop", `destination: {namespace: "{{env}}"}, source: {path: chart}, syncPolicy: {prune: '{{ eq .env "test" }}'}`,
			"ephemeral: true", "rollout: {waves: [{name: first, selector: {matchLabels: {env: test}}}, {name: idle, selector: {matchLabels: {env: lab}}}]}"),
	}), scenario{})
	scenario{want: list("a/shop", "b/shop"), problems: list(`warning appsets/web.yaml:10 … "idle" matches no cluster`)}.check(t, result)

	app := result.Clusters["a"].Apps[0]
	spec := decode(t, app)
	const want = `{"project":"default","destination":{"name":"a","namespace":"prod"},"source":{"path":"chart","helm":{"releaseName":"shop"}},` +
		`"syncPolicy":{"prune":false,"selfHeal":true,"createNamespace":true,"manual":false,"allowEmpty":false}}`
	if got := values.JSON(spec.App.Spec); got != want {
		t.Errorf("the spec is %s", got)
	}
	if !spec.Ephemeral || !cmp.Equal(spec.Permit, &v1alpha1.Permit{Namespaces: list("prod")}) || result.Bundles[app.Bundles[0]] == nil {
		t.Errorf("the app is %s", app.Spec)
	}
	if waves := result.AppSets["web"].Wave; !maps.Equal(waves, map[string]int{"a": 2, "b": 0}) {
		t.Errorf("the waves are %v", waves)
	}
	if result.Guard != (v1alpha1.DeletionGuard{MinApps: 5, Percent: 0}) {
		t.Errorf("the guard is %v", result.Guard)
	}
}

func TestScalarsKeepTheirTextThroughEveryGenerator(t *testing.T) {
	const (
		keys = `"cluster": "a", "s": {"a": 1.10, "b": 000000000089, "c": 1000000, "d": 9007199254740993, "e": 12e3, "f": 0.5, "on": "no"}`
		want = `a/web [{"a":"1.10","b":"000000000089","c":1000000,"d":9007199254740993,"e":"12e3","f":0.5,"on":"no"},"1.10 1000000 9007199254740993 0.5"]`
	)
	scenarios := map[string]scenario{}
	for name, generator := range map[string]string{
		"list": "list: {elements: [{" + keys + "}]}", "clusters": "clusters: {}", "files": "git: {files: [{path: row.json}]}",
		"plugin": "plugin: {configMapRef: {name: p}}", "exec": "exec: {name: p}",
	} {
		scenarios[name] = scenario{
			files: files{
				"clusters.yaml": "a: {" + keys + "}", "row.json": "{" + keys + "}",
				setFile: appSet(generator, "web", showing(`["{{s}}", "{{s.a}} {{.s.c}} {{ .s.d | toString }} {{ .s.f | upper }}"]`)),
			},
			world: world{
				plugin: func(source.PluginCall) (string, error) { return "[{" + keys + "}]", nil },
				exec:   func(source.ExecCall) (string, error) { return "- {" + keys + "}", nil },
			},
			want: list(want),
		}
	}
	runScenarios(t, scenarios)
}

func TestOnlyWhatChangedIsMadeAgain(t *testing.T) {
	base := files{
		setFile: appSet(matrix("clusters: {}", "git: {directories: [{path: apps/*}]}"), "{{path.basename}}",
			`source: {path: "{{path.path}}", helm: {valuesObject: {v: ["{{env}}", "{{values}}"]}}}`, `layers: [{path: "{{cluster}}.yaml", optional: true}, all.yaml]`),
		"apps/x/Chart.yaml": chartFile, "apps/y/Chart.yaml": chartFile, "all.yaml": "n: 1",
	}
	for name, test := range map[string]struct {
		change files
		remade int
	}{
		"nothing":          {files{"README.md": "hello"}, 0},
		"a cluster's keys": {files{"clusters.yaml": "a: {env: prod}\nb: {env: lab}"}, 2},
		"an app's files":   {files{"apps/x/templates/x.yaml": configMap}, 2},
		"a layer appears":  {files{"a.yaml": "m: 1"}, 2},
		"a layer changes":  {files{"all.yaml": "n: 2"}, 4},
		"a layer goes":     {files{"all.yaml": "absent"}, 0},
		"a cluster goes":   {files{"clusters.yaml": "a: {env: prod}"}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			e, changed := New(), maps.Clone(base)
			maps.Copy(changed, test.change)
			before := evaluateWith(t, e, repo(base), scenario{})
			after := evaluateWith(t, e, repo(changed), scenario{})
			if diff := cmp.Diff(evaluateWith(t, New(), repo(changed), scenario{}), after, wholeResult); diff != "" {
				t.Errorf("the result differs from a first evaluation's:\n%s", diff)
			}
			remade := 0
			for _, cluster := range after.Clusters {
				for i, app := range cluster.Apps {
					if app != before.Clusters[cluster.Name].Apps[i] {
						remade++
					}
				}
			}
			if remade != test.remade {
				t.Errorf("%d apps were made again, want %d", remade, test.remade)
			}
		})
	}
}

func TestTheRowsOfAMatrixAskAPluginAtTheSameTime(t *testing.T) {
	var calls atomic.Int32
	together := make(chan struct{})
	s := scenario{want: list("a/web", "b/web"), world: world{plugin: func(source.PluginCall) (string, error) {
		if calls.Add(1) == 2 {
			close(together)
		}
		<-together
		return "[{}]", nil
	}}}
	tree := repo(files{setFile: appSet(matrix("clusters: {}", `plugin: {configMapRef: {name: p}, input: {parameters: {c: "{{cluster}}"}}}`), "web", plain)})
	s.check(t, evaluateWith(t, New(), tree, s))
}

func TestACancelledEvaluationGivesNoResult(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	result, err := New().Evaluate(ctx, repo(files{setFile: showKeys}), world{}, Options{})
	if result != nil || !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, %v", result, err)
	}
}

func FuzzAnAppSetNeverCrashesEvaluation(f *testing.F) {
	f.Add(showKeys)
	f.Add(appSet(matrix("clusters: {}", `git: {files: [{path: "<x>/*", fallback: [<x>]}]}`), "{{x}}", plain, "layers: [clusters.yaml]"))
	f.Add(standalone("x", "a", plain))
	refuse := world{
		plugin: func(source.PluginCall) (string, error) { return "", errUnreachable },
		exec:   func(source.ExecCall) (string, error) { return "", errUnreachable },
	}
	f.Fuzz(func(t *testing.T, text string) {
		result := evaluateWith(t, New(), repo(files{setFile: text}), scenario{world: refuse})
		held := len(result.Holds)+len(result.Clusters["a"].Holds)+len(result.Clusters["b"].Holds) > 0
		if failed := len(result.Problems) > 0 && result.Problems[0].Severity == v1alpha1.SeverityError; failed && !held {
			t.Errorf("an error holds nothing: %v", result.Problems)
		}
	})
}

func TestAPasswordInARepoURLIsInNoSpec(t *testing.T) {
	for url, want := range map[string]string{
		"https://user:MARKER@git.example.test/web.git": "https://git.example.test/web.git",
		"HTTPS://MARKER@git.example.test/web.git":      "HTTPS://git.example.test/web.git",
		"ssh://git:MARKER@git.example.test/web.git":    "ssh://git.example.test/web.git",
		"ssh://git@git.example.test/web.git":           "ssh://git@git.example.test/web.git",
		"git@git.example.test:web.git":                 "git@git.example.test:web.git",
	} {
		tree := repo(files{setFile: standalone("web", "a", "source: {repoURL: '"+url+"', path: web}")})
		for _, localOnly := range []bool{false, true} {
			result := evaluateWith(t, New(), tree, scenario{
				options: Options{LocalOnly: localOnly},
				world:   world{repos: map[string]files{url + "@": {"web/web.yaml": configMap}}},
			})
			if apps := result.Clusters["a"].Apps; len(apps) != 1 || decode(t, apps[0]).App.Spec.Source.RepoURL != want {
				t.Errorf("%s: the apps are %v, with %v", url, apps, result.Problems)
			}
		}
	}
}
