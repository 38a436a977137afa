package evaluate

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/hubward/hubward/internal/limit"
)

const automated = "syncPolicy: {automated: {prune: true}}"

// application writes one for cluster a, which is Argo CD's own, unless the namespace is written as cluster/namespace.
func application(name, project, namespace, path string, further ...string) string {
	cluster := "a"
	if before, after, found := strings.Cut(namespace, "/"); found {
		cluster, namespace = before, after
	}
	if further == nil {
		further = list(automated)
	}
	return fmt.Sprintf("---\napiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {name: '%s', finalizers: [resources-finalizer.argocd.argoproj.io]}\n"+
		"spec:\n  project: %s\n  destination: {name: %s, namespace: %s}\n  source: {path: '%s'}\n  %s\n", name, project, cluster, namespace, path, strings.Join(further, "\n  "))
}

func parentAt(name, path string) string { return application(name, "default", "argocd", path) }
func leaf(name string) string           { return application(name, "default", "b/"+name, "web") }

func inNamespace(namespace, document string) string {
	return strings.Replace(document, "metadata: {", "metadata: {namespace: "+namespace+", ", 1)
}

func inWave(wave, document string) string {
	return strings.Replace(document, "metadata: {", "metadata: {annotations: {argocd.argoproj.io/sync-wave: '"+wave+"'}, ", 1)
}

func appProject(name, spec string, namespaces ...string) string {
	var destinations []string
	for _, namespace := range namespaces {
		destinations = append(destinations, "{name: '*', namespace: '"+namespace+"'}")
	}
	return fmt.Sprintf("---\napiVersion: argoproj.io/v1alpha1\nkind: AppProject\nmetadata: {name: %s}\nspec: {%s sourceRepos: ['*'], destinations: [%s]}\n",
		name, spec, strings.Join(destinations, ", "))
}

const anyKind = "clusterResourceWhitelist: [{group: '*', kind: '*'}],"

// rooted adds a map, and root.yaml as the root, with a parent of the directory apps.
func rooted(own files) files {
	all := files{
		"hubward.yaml": rootsFile("root.yaml"), "root.yaml": parentAt("root", "apps"),
		"clusters.yaml": "a: {server: 'https://kubernetes.default.svc'}\nb: {}\n",
	}
	maps.Copy(all, own)
	return all
}

func rootsFile(roots string) string {
	return "apiVersion: hubward.io/v1alpha1\nkind: ControlRepo\nspec:\n  roots: [" + roots + "]\n"
}

const setOfParents = `apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: groups}
spec:
  generators: [{git: {directories: [{path: 'groups/*'}]}}]
  template:
    metadata: {name: '{{path.basename}}'}
    spec: {project: default, destination: {name: a, namespace: argocd}, source: {path: '{{path}}'}, ` + automated + "}\n"

func TestRootsLeadToTheAppsThatArgoCDWouldMake(t *testing.T) {
	t.Parallel()
	runScenarios(t, map[string]scenario{
		"a parent with nothing else is not listed": {files: rooted(files{"apps/all.yaml": leaf("mail") + leaf("wiki")}), want: list("b/mail", "b/wiki")},
		"waves are mentioned once": {files: rooted(files{"apps/all.yaml": inWave("1", leaf("mail")) + inWave("2", leaf("wiki"))}),
			want: list("b/mail", "b/wiki"), problems: list("warning root.yaml:2 … sync-waves of the apps that app root makes")},
		"one wave orders nothing": {files: rooted(files{"apps/all.yaml": inWave("1", leaf("mail")) + inWave("1", leaf("wiki"))}), want: list("b/mail", "b/wiki")},
		"to ignore a document's field is not to render one": {files: rooted(files{
			"apps/all.yaml": application("db", "default", "db", "db", "ignoreDifferences: [{group: argoproj.io, kind: Application, jsonPointers: [/status]}]"),
			"db/Chart.yaml": chartFile, "db/templates/a.yaml": "{{ fail `only on the cluster` }}",
		}), want: list("a/db")},
		"a parent makes the global project of its own": {files: rooted(files{
			"hubward.yaml":  rootsFile("root.yaml") + "  globalProjects: [{projectName: shared}]\n",
			"apps/all.yaml": appProject("shared", anyKind, "mail") + appProject("team", "") + application("mail", "team", "b/mail", "web"),
		}), want: list("b/mail")},
		"one with more is": {files: rooted(files{"apps/all.yaml": leaf("mail"), "apps/more.yaml": configMap}), want: list("a/root", "b/mail")},
		"what lies in appsets is only Hubward's own": {files: rooted(files{
			"apps/all.yaml": leaf("mail"), "appsets/unused.yaml": leaf("unused"), "appsets/template.yaml": "{{ a: [", "appsets/own.yaml": standalone("own", "b", plain),
		}), want: list("b/mail", "b/own")},
		"a file that both name is read once": {files: rooted(files{
			"hubward.yaml": rootsFile("'appsets/*'"), "appsets/all.yaml": leaf("mail") + standalone("own", "b", plain) + "---\n" + configMap,
		}), want: list("b/mail", "b/own")},
		"a kustomization as a root": {files: rooted(files{
			"hubward.yaml": rootsFile("start/"), "start/kustomization.yaml": "resources: [mail.yaml, other.yaml]\nnameSuffix: -b\n",
			"start/mail.yaml": leaf("mail"), "start/other.yaml": configMap, "start/unused.yaml": leaf("unused"),
		}), want: list("b/mail-b")},
		"a root that matches nothing": {files: rooted(files{"root.yaml": "absent"}), want: list("hold all"), problems: list(`hubward.yaml:4 … "root.yaml"`)},
		"a set of parents, which make a List": {files: rooted(files{
			"apps/set.yaml":     setOfParents,
			"groups/one/a.yaml": "apiVersion: v1\nkind: List\nitems:\n- " + strings.ReplaceAll(strings.TrimPrefix(leaf("mail"), "---\n"), "\n", "\n  ") + "\n",
		}), want: list("b/mail")},
		"a root that manages itself": {files: rooted(files{"apps/all.yaml": parentAt("root", "apps") + leaf("mail")}), want: list("b/mail")},
		"its own version wins": {files: rooted(files{
			"apps/all.yaml": parentAt("root", "next") + leaf("old"), "next/all.yaml": leaf("new"),
		}), want: list("b/new")},
		"a root that never settles": {files: rooted(files{"apps/all.yaml": parentAt("root", "next"), "next/all.yaml": parentAt("root", "apps")}),
			want: list("hold all"), problems: list("root.yaml:2 … does not settle")},
		"two parents give one document": {files: rooted(files{"apps/all.yaml": parentAt("one", "shared") + parentAt("two", "shared"), "shared/a.yaml": leaf("mail")}),
			want: list("b/mail")},
		"a chain without end": {files: rooted(files{
			"apps/Chart.yaml": chartFile, "apps/templates/next.yaml": parentAt("{{ .Release.Name }}x", "apps"),
		}), want: list("hold app root"+strings.Repeat("x", limit.ParentDepth)+" on a", "hold all"), problems: list("deeper than the limit")},
		"a namespace that Argo CD does not read": {files: rooted(files{"apps/all.yaml": leaf("mail") + inNamespace("other", leaf("wiki"))}),
			want: list("b/mail"), problems: list("warning apps/all.yaml … wiki is skipped … made by app root")},
		"documents for another cluster are objects": {files: rooted(files{"root.yaml": application("root", "default", "b/argocd", "apps"), "apps/a.yaml": leaf("mail")}),
			want: list("b/root")},
		"an error is placed in the base": {files: rooted(files{
			"apps/kustomization.yaml": "resources: [../base]\nnamePrefix: b-\n", "base/kustomization.yaml": "resources: [a.yaml]\n",
			"base/a.yaml": application("mail", "default", "b/mail", "web", "syncPolicy: {automated: {prune: maybe}}"),
		}), want: list("hold app b-mail on a", "hold app b-mail on b"), problems: list("base/a.yaml:9 … made by app root")},
		"a broken app that is no parent holds only itself": {files: rooted(files{"apps/all.yaml": leaf("mail") + application("db", "default", "db", "gone")}),
			want: list("hold app db on a", "b/mail"), problems: list("does not exist")},
		"a parent that was never seen holds all": {files: rooted(files{"apps/Chart.yaml": chartFile, "apps/templates/a.yaml": leaf("{{ fail `no` }}")}),
			want: list("hold app root on a", "hold all"), problems: list("apps/templates/a.yaml:4")},
		"one cluster's children": {files: rooted(files{"apps/all.yaml": leaf("mail") + application("db", "default", "db", "web")}),
			options: Options{Clusters: list("b")}, want: list("b/mail")},
		"a listing fetches a likely parent, and no other app": {files: rooted(files{
			"apps/all.yaml": strings.ReplaceAll(parentAt("far", "apps")+application("db", "default", "db", "apps"), "source: {", "source: {repoURL: other, "),
		}), world: world{repos: map[string]files{"other@": {"apps/a.yaml": leaf("mail")}}}, options: Options{LocalOnly: true}, want: list("a/db", "b/mail")},
		"and says so if it cannot": {files: rooted(files{"apps/all.yaml": strings.ReplaceAll(parentAt("far", "apps"), "source: {", "source: {repoURL: other, ")}),
			options: Options{LocalOnly: true}, want: list("a/far"), problems: list("warning … they are left out … connection refused")},
	})
}

func TestAChildDoesNoMoreThanItsParentsProjectAllows(t *testing.T) {
	t.Parallel()
	team := func(documents string) files {
		return rooted(files{
			"apps/all.yaml": appProject("team", "", "argocd", "team-*") + application("team", "team", "argocd", "team") + leaf("mail"), "team/all.yaml": documents,
		})
	}
	runScenarios(t, map[string]scenario{
		"within it": {files: team(application("shop", "default", "b/team-shop", "web")), want: list("b/mail", "b/shop")},
		"out through default": {files: team(application("shop", "default", "b/kube-system", "web")),
			want: list("b/mail", "hold app shop on b"), problems: list("team/all.yaml:6 … no more than its parent's project … made by app team")},
		"out through a project of its own": {files: team(appProject("mine", anyKind, "*") + application("shop", "mine", "b/kube-system", "web")),
			want: list("b/mail", "hold app shop on b"), problems: list("may not make an AppProject", `no AppProject named "mine"`)},
		"over another's app": {files: team(application("mail", "team", "b/team-a", "web")), want: list("b/mail"), problems: list("is taken")},
		"over the root":      {files: team(application("root", "team", "team-a", "web")), want: list("b/mail"), problems: list("is taken")},
		"an administrator's project binds no child": {files: rooted(files{
			"root.yaml":     appProject("start", "", "argocd") + application("root", "start", "argocd", "apps"),
			"apps/all.yaml": appProject("mail", "", "mail") + application("mail", "mail", "b/mail", "web"),
		}), want: list("b/mail")},
		"a root makes its own project": {files: rooted(files{
			"root.yaml": application("root", "infra", "argocd", "apps"), "apps/all.yaml": appProject("infra", anyKind, "*") + leaf("mail"),
		}), want: list("b/mail")},
	})
	for _, app := range evaluateWith(t, New(), repo(team(application("shop", "default", "b/team-shop", "web"))), scenario{}).Clusters["b"].Apps {
		if bound := app.Permit != nil && slices.Equal(app.Permit.Namespaces, list("argocd", "team-*")); bound != (app.Name == "shop") {
			t.Errorf("%s has the permit %+v", app.Name, app.Permit)
		}
	}
}

// following evaluates one commit after another, each time as after a restart, and checks that a replica would agree.
func following(t *testing.T, commits ...files) (last *Result) {
	t.Helper()
	var known []byte
	all, replica := files{}, New()
	for _, commit := range commits {
		maps.Copy(all, commit)
		last = evaluateWith(t, New(), repo(rooted(all)), scenario{options: Options{Family: known}})
		if replayed := evaluateWith(t, replica, repo(rooted(all)), scenario{options: Options{Family: last.Recalled}}); replayed.ID() != last.ID() {
			t.Errorf("a replica came to %q, and the leader to %q", summary(t, replayed), summary(t, last))
		}
		known = last.Family
	}
	return last
}

func TestAParentThatFailsHoldsTheChildrenThatItHad(t *testing.T) {
	t.Parallel()
	const broken = "a: [\n"
	first := files{
		"apps/all.yaml": parentAt("one", "one") + leaf("other") + application("shop", "shop", "b/shop", "web"),
		"one/all.yaml":  leaf("mail") + parentAt("two", "two") + appProject("shop", "", "shop"), "two/all.yaml": leaf("wiki"),
	}
	for name, s := range map[string]scenario{
		"and theirs, and its projects' apps": {files: files{"one/all.yaml": broken}, problems: list("one/all.yaml"),
			want: list("hold app one on a", "b/other", "hold app shop on b", "hold app mail on b", "hold app wiki on b")},
		"and no other": {files: files{"two/all.yaml": broken}, problems: list("two/all.yaml"),
			want: list("hold app two on a", "b/mail", "b/other", "b/shop", "hold app wiki on b")},
		"while it waits": {files: files{"one/all.yaml": strings.Replace(first["one/all.yaml"], "{path: 'two'", "{repoURL: slow, path: 'two'", 1)},
			want: list("hold app two on a", "b/mail", "b/other", "b/shop", "hold app wiki on b")},
		"a new one has none": {files: files{"apps/new.yaml": parentAt("new", "gone")}, problems: list("does not exist"),
			want: list("hold app new on a", "b/mail", "b/other", "b/shop", "b/wiki")},
		"when the map loses Argo CD's cluster": {files: files{"clusters.yaml": "a: {}\nb: {}\n"}, problems: list("no cluster is Argo CD's own"),
			want: list("hold app mail on b", "hold app other on b", "hold app shop on b", "hold app wiki on b", "hold all")},
	} {
		t.Run(name, func(t *testing.T) { s.check(t, following(t, first, s.files, nil)) })
	}
	t.Run("and a root that it had replaced", func(t *testing.T) {
		result := following(t, files{"root.yaml": parentAt("root", "apps") + application("mail", "default", "b/old", "web"), "apps/a.yaml": leaf("mail")}, files{"apps/a.yaml": broken})
		scenario{want: list("hold app root on a", "hold app mail on b"), problems: list("apps/a.yaml")}.check(t, result)
	})
}

func TestAParentsRandomValuesAreDrawnOnce(t *testing.T) {
	t.Parallel()
	chart := files{"apps/Chart.yaml": chartFile, "apps/templates/a.yaml": strings.Replace(leaf("mail"), "'web'", "web, helm: {valuesObject: {v: '{{ randAlpha 20 }}'}}", 1)}
	first := following(t, chart)
	chart["apps/values.yaml"] = "unused: 1\n"
	if next := evaluateWith(t, New(), repo(rooted(chart)), scenario{options: Options{Family: first.Family}}); next.ID() != first.ID() || len(first.Problems) > 0 {
		t.Errorf("%q became %q: %v", summary(t, first), summary(t, next), first.Problems)
	}
	if another := following(t, chart); another.ID() == first.ID() {
		t.Errorf("another hub drew the same, %q", summary(t, first))
	}
}

func TestAChildIsDeletedNoMoreThanByArgoCD(t *testing.T) {
	t.Parallel()
	for policy, want := range map[string][2]bool{automated: {false, false}, "syncPolicy: {automated: {}}": {true, false}, "syncPolicy: {}": {true, true}} {
		result := following(t, files{"root.yaml": application("root", "default", "argocd", "apps", policy), "apps/a.yaml": leaf("mail")})
		if spec := decode(t, result.Clusters["b"].Apps[0]); [2]bool{spec.KeepOnRemoval, spec.Offered != ""} != want {
			t.Errorf("under %s the child has keepOnRemoval %v and offered %q", policy, spec.KeepOnRemoval, spec.Offered)
		}
	}
	noFinalizer := strings.Replace(parentAt("one", "one"), "resources-finalizer.argocd.argoproj.io", "", 1)
	for name, c := range map[string]struct {
		parent string
		change files
		doubt  string
	}{
		"it leaves":                     {parent: noFinalizer, change: files{"one/a.yaml": leaf("wiki")}},
		"its parent cascades":           {parent: parentAt("one", "one"), change: files{"apps/one.yaml": "absent"}},
		"its parent does not":           {parent: noFinalizer, change: files{"apps/one.yaml": "absent"}, doubt: "Argo CD would leave its children"},
		"its parent has nothing at all": {parent: noFinalizer, change: files{"one/a.yaml": "# Nothing.\n"}, doubt: "lacks allowEmpty"},
	} {
		first := files{"apps/one.yaml": c.parent, "apps/other.yaml": leaf("other"), "one/a.yaml": leaf("mail")}
		if got := strings.Join(following(t, first, c.change, nil).NearMisses("b")[""], ""); !strings.Contains(got, c.doubt) || (got == "") != (c.doubt == "") {
			t.Errorf("when %s, the doubt is %q", name, got)
		}
	}
}

func TestAParentIsRenderedAgainOnlyWhenItChanges(t *testing.T) {
	t.Parallel()
	e, all := New(), rooted(files{"apps/a.yaml": parentAt("one", "one") + leaf("mail"), "one/a.yaml": leaf("wiki"), "apps/more.yaml": configMap})
	rendered := func() *offspring {
		root := evaluateWith(t, e, repo(all), scenario{}).Clusters["a"].Apps[0]
		found, _ := e.prober.renders.Get(root.Digest, func() (*offspring, error) { return nil, nil })
		return found
	}
	first := rendered()
	if all["one/a.yaml"] = leaf("shop"); first == nil || rendered() != first {
		t.Error("a change of a child had its parent rendered")
	}
	if all["apps/a.yaml"] = leaf("mail"); rendered() == first {
		t.Error("a change of the parent went unseen")
	}
}
