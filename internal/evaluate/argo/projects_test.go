package argo_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/internal/render/appspec"
)

const (
	projectFile = "appsets/project.yaml"

	anyRepo     = "sourceRepos: ['*']"
	anywhere    = "destinations: [{server: '*', namespace: '*'}]"
	anyKind     = "clusterResourceWhitelist: [{group: '*', kind: '*'}]"
	openProject = anyRepo + ", " + anywhere + ", " + anyKind
	inShop      = "project: team, destination: {name: a, namespace: shop}, source: {path: web}"
)

func appProject(name, spec string) string {
	return fmt.Sprintf("apiVersion: argoproj.io/v1alpha1\nkind: AppProject\nmetadata: {name: %s, namespace: argocd}\nspec: {%s}\n", name, spec)
}

func permit(spec *appspec.Spec) string {
	if spec.Permit == nil {
		return ""
	}
	return values.JSON(spec.Permit)
}

// ofTeam is an app of a project, which runs with some permit.
func ofTeam(project, app, wantPermit string) scenario {
	return scenario{
		document: application("", app), files: files{projectFile: appProject("team", project)}, localOnly: true,
		show: permit, want: list(strings.TrimSpace("a/web " + wantPermit)),
	}
}

func (s scenario) held(problems ...string) scenario {
	s.want, s.problems = list("hold a/web"), problems
	return s
}

func (s scenario) with(name, content string) scenario {
	s.files[name] = content
	return s
}

func TestAProjectsDestinations(t *testing.T) {
	to := func(destinations, want string) scenario {
		return ofTeam(anyRepo+", "+anyKind+", destinations: ["+destinations+"]", inShop, want)
	}
	refused := func(destinations string) scenario {
		return to(destinations, "").held("error appsets/web.yaml:4 … not among the destinations of the AppProject team at appsets/project.yaml:1")
	}
	const all, onlyShop = "{server: '*', namespace: '*'}, ", `{"namespaces":["shop"],"clusterResources":true}`
	run(t, map[string]scenario{
		"by name":                  to("{name: a, namespace: shop}, {name: b, namespace: other}", onlyShop),
		"by server":                to("{server: 'https://{a,b}.*', namespace: 'sh*'}", `{"namespaces":["sh*"],"clusterResources":true}`),
		"all but one cluster":      to("{name: '!b', namespace: shop}", onlyShop),
		"all but one namespace":    to("{server: '*', namespace: '!kube-*'}", `{"namespaces":["*"],"clusterResources":true,"deniedNamespaces":["kube-*"]}`),
		"denied on one server":     to("{name: a, namespace: shop}, {server: '!https://a.*', namespace: x}", `{"namespaces":["shop"],"clusterResources":true,"deniedNamespaces":["x"]}`),
		"none":                     refused(""),
		"another cluster":          refused("{name: b, namespace: '*'}"),
		"another namespace":        refused("{name: a, namespace: shop-*}"),
		"no namespace":             refused("{name: a}"),
		"a denied namespace":       refused(all + "{name: '*', namespace: '!shop'}"),
		"a denied name":            refused(all + "{name: '!a', namespace: other}"),
		"a denied server":          refused(all + "{server: '!https://a.*', namespace: '*'}"),
		"the local cluster":        to("{server: https://kubernetes.default.svc, namespace: shop}", onlyShop).with("clusters.yaml", "a: {argocd: {name: in-cluster}, server: https://a.test}"),
		"a cluster of the project": to("", "").with("clusters.yaml", "a: {argocd: {project: team}}"),
		"a label grants nothing":   refused("").with("clusters.yaml", "a: {project: team}"),
		"only its own clusters":    ofTeam(openProject+", permitOnlyProjectScopedClusters: true", inShop, "").held("error … not among the destinations"),
		"a limited cluster":        to("{name: a, namespace: 's*'}", `{"namespaces":["shop"]}`).with("clusters.yaml", "a: {argocd: {namespaces: [shop, pay]}}"),
		"outside a cluster's limit": to(all, "").with("clusters.yaml", "a: {argocd: {namespaces: [pay]}}").
			held("error … argocd.namespaces"),
	})
}

func TestAProjectsSourceRepos(t *testing.T) {
	scenarios := map[string]scenario{}
	for _, c := range []struct {
		repos, url string
		allowed    bool
	}{
		{"https://git.test/team/web", "https://GIT.test/team/web.git", true},
		{"https://git.test/team/*", "https://git.test/team/web", true},
		{"https://git.test/*", "https://git.test/team/web", false},
		{"https://git.test/**", "https://git.test/team/web", true},
		{"'git@git.test:team/*'", "ssh://git@git.test/team/web.git", true},
		{"'!https://git.test/bad/*'", "https://git.test/team/web", true},
		{"'*', '!https://git.test/bad/*'", "https://git.test/bad/web", false},
		{"'*', '!https://git.test/bad/web'", "https://me:marker@git.test/bad/web.git/", false},
		{"", "https://git.test/team/web", false},
		{"https://git.test/fleet", "", true},
		{"https://git.test/team/*", "", false},
	} {
		s := ofTeam(anywhere+", "+anyKind+", sourceRepos: ["+c.repos+"]", fmt.Sprintf("project: team, destination: {name: a}, sources: [{repoURL: %q, path: web}]", c.url), "").
			with("hubward.yaml", "{apiVersion: hubward.io/v1alpha1, kind: ControlRepo, spec: {repoURLs: [https://git.test/fleet.git]}}")
		if !c.allowed {
			s = s.held("error appsets/web.yaml:4 … not among the sourceRepos")
		}
		scenarios[c.repos+" "+c.url] = s
	}
	run(t, scenarios)
}

func TestAProjectsKindsBecomeAPermit(t *testing.T) {
	kinds := func(lists, want string) scenario {
		return ofTeam(anyRepo+", "+anywhere+", "+lists, inShop, `{"namespaces":["*"]`+want+"}")
	}
	run(t, map[string]scenario{
		"no cluster kind by default": kinds("", ""),
		"cluster kinds": kinds("clusterResourceWhitelist: [{group: '', kind: Namespace, name: 's*'}], clusterResourceBlacklist: [{group: '*', kind: '*', name: sys}]",
			`,"clusterResources":true,"clusterKinds":{"allow":[{"kind":"Namespace","name":"s*"}],"deny":[{"group":"*","kind":"*","name":"sys"}]}`),
		"namespaced kinds": kinds("namespaceResourceWhitelist: [{group: apps, kind: '*'}], namespaceResourceBlacklist: [{group: apps, kind: DaemonSet}]",
			`,"namespacedKinds":{"allow":[{"group":"apps","kind":"*"}],"deny":[{"group":"apps","kind":"DaemonSet"}]}`),
		"an empty whitelist": kinds("namespaceResourceWhitelist: []", `,"namespacedKinds":{"deny":[{"group":"*","kind":"*"}]}`),
	})
}

func TestWhatAProjectAsksThatCannotBeEnforcedHoldsTheAppsThatItConcerns(t *testing.T) {
	asks := func(more string) scenario { return ofTeam(openProject+", "+more, inShop, "") }
	badWindow := func(window, problem string) scenario {
		return asks("syncWindows: [{applications: [web], "+window+"}]").held("error appsets/project.yaml … spec.syncWindows[0]."+problem, "error … AppProject team … has an error")
	}
	from := func(namespace string) scenario {
		s := asks("sourceNamespaces: [team-*, '/^pay-[0-9]$/']")
		s.document = application("namespace: "+namespace, inShop)
		return s
	}
	chart := asks("signatureKeys: [{keyID: ABCD}]")
	chart.document = application("", "project: team, destination: {name: a}, source: {repoURL: https://charts.test, chart: c, targetRevision: 1.0.0}")
	run(t, map[string]scenario{
		"a window's kind":        badWindow("kind: block, schedule: '0 22 * * *', duration: 1h", "kind"),
		"its schedule":           badWindow("kind: deny, schedule: '@daily', duration: 1h", "schedule"),
		"its duration":           badWindow("kind: deny, schedule: '0 22 * * *', duration: 1d", "duration"),
		"its zone":               badWindow("kind: deny, schedule: '0 22 * * *', duration: 1h, timeZone: Berlin", "timeZone"),
		"signature keys":         asks("signatureKeys: [{keyID: ABCD}]").held("error … signed commits"),
		"a chart has no commits": chart,
		"source integrity":       asks("sourceIntegrity: {git: {policies: [{repos: [{url: '*'}], gpg: {mode: head}}]}}").held("error … signed commits"),
		"of other repos":         asks("sourceIntegrity: {git: {policies: [{repos: [{url: 'https://x.test/*'}], gpg: {mode: head}}]}}"),
		"an account elsewhere":   asks("destinationServiceAccounts: [{server: '*', namespace: pay, defaultServiceAccount: deployer}]").held("error … none of the destinationServiceAccounts"),
		"Argo CD's namespace":    from("argocd"),
		"a source namespace":     from("pay-1"),
		"another namespace":      from("pay-x").held("error … sourceNamespaces"),
	})
}

func TestAProjectThatIsNotKnownFailsClosed(t *testing.T) {
	team := appProject("team", openProject)
	in := func(project, content string) scenario {
		return ofTeam("", strings.Replace(inShop, "team", project, 1), "").with(projectFile, content)
	}
	unreadable := func(project, content string) scenario {
		s := in(project, content).held("error appsets/project.yaml", "error appsets/web.yaml:4 … appsets/project.yaml cannot be read")
		s.want = append(s.want, "hold set")
		return s
	}
	broken := func(content, problem string) scenario {
		return in("team", content).held("error appsets/project.yaml … "+problem, "error appsets/web.yaml:4 … AppProject team … has an error")
	}
	none := in("team", "# There is none.")
	none.problems = list("warning appsets/web.yaml:4 … only groups apps")
	otherFile := in("default", "[")
	otherFile.want, otherFile.problems = list("a/web", "hold set"), list("error appsets/project.yaml")
	otherProject := in("team", team+"---\n"+appProject("other", "sourceRepo: []"))
	otherProject.problems = list("error appsets/project.yaml:9")
	run(t, map[string]scenario{
		"a repo with none":         none,
		"the default":              in("default", team),
		"the default, locked":      in("''", appProject("default", "")).held("error … not among the destinations"),
		"a misspelt name":          in("teem", team).held(`error … no AppProject named "teem" … did you mean "team"`),
		"a misspelt field":         broken(appProject("team", openProject+", syncWindow: []"), `did you mean "syncWindows"`),
		"a misspelt kind":          broken(strings.Replace(team, "AppProject", "Appproject", 1), "must be AppProject"),
		"a bad denial":             broken(appProject("team", "destinations: [{server: '*', namespace: '![a'}]"), "not a glob"),
		"a bad kind":               broken(appProject("team", "clusterResourceBlacklist: [{kind: '[a'}]"), "not a glob"),
		"two that differ":          broken(team+"---\n"+appProject("team", anyRepo), "duplicate AppProject"),
		"two alike":                in("team", team+"---\n"+team),
		"a file that is broken":    unreadable("default", team+"["),
		"a file that is blank":     unreadable("team", ""),
		"another file is broken":   otherFile,
		"another project's errors": otherProject,
	})
}

func TestAProjectsChangeReachesItsAppsAndNoOthers(t *testing.T) {
	s := scenario{files: files{}, document: set("{list: {elements: [{p: team}, {p: default}]}}",
		`metadata: {name: "{{p}}"}, spec: {project: "{{p}}", destination: {name: a, namespace: shop}, source: {path: web}}`)}
	evaluator := evaluate.New()
	before := s.evaluate(t, evaluator).Clusters["a"].Apps
	under := func(project string) []*evaluate.App {
		apps := s.with(projectFile, appProject("team", project)).evaluate(t, evaluator).Clusters["a"].Apps
		if apps[0] != before[0] {
			t.Errorf("under {%s}, the app of another project was made again", project)
		}
		return apps[1:]
	}
	if apps := under(openProject + ", description: x, roles: [{name: r}], orphanedResources: {warn: true}"); !bytes.Equal(apps[0].Spec, before[1].Spec) {
		t.Errorf("a project that restricts nothing changed the spec to %s", apps[0].Spec)
	}
	if apps := under(anyRepo + ", " + anywhere); apps[0].Permit == nil || apps[0].Level != 1 {
		t.Errorf("an agent of level %d gets %s", apps[0].Level, apps[0].Spec)
	}
	if apps := under(openProject + ", namespaceResourceBlacklist: [{kind: Secret}]"); apps[0].Level != 2 {
		t.Errorf("an agent of level %d gets %s", apps[0].Level, apps[0].Spec)
	}
	if apps := under(anyRepo); len(apps) != 0 {
		t.Errorf("with no destination, the app is %s", apps[0].Spec)
	}
}

func TestAHoldConcernsOnlyWhatTheProjectAllows(t *testing.T) {
	const project = anyRepo + ", destinations: [{name: a, namespace: pay-*}, {name: b, namespace: b}]"
	for document, want := range map[string]string{
		application("", inShop): `{"namespaces":["pay-*","shop"]}`,
		application("", "project: team, destination: {name: a, namespace: pay-1}, source: {path: absent}"):   `{"namespaces":["pay-*","pay-1"]}`,
		set("{git: {repoURL: down, files: [{path: x}]}}", "metadata: {name: web}, spec: {"+inShop+"}"):       `{"namespaces":["shop","pay-*","b"]}`,
		set("{git: {repoURL: down, files: [{path: x}]}}", `metadata: {name: web}, spec: {project: "{{p}}"}`): "null",
		application("", strings.Replace(inShop, "team", "teem", 1)):                                          "null",
	} {
		result := scenario{document: document, files: files{projectFile: appProject("team", project)}}.evaluate(t, evaluate.New())
		if holds := slices.Concat(result.Clusters["a"].Holds, result.Holds); len(holds) != 1 || values.JSON(holds[0].Permit) != want {
			t.Errorf("%s gives the holds %s, want one on %s", document, values.JSON(holds), want)
		}
	}
}

func TestAProjectInAMisnamedFileHoldsItsApps(t *testing.T) {
	s := ofTeam(openProject, inShop, "")
	s.files = files{"appsets/project.yalm": appProject("team", openProject)}
	s = s.held(`error appsets/project.yalm … did you mean "project.yaml"`, "error appsets/web.yaml … not known what project team allows")
	s.want = list("hold a/web", "hold set")
	run(t, map[string]scenario{"a swap": s})
}

func TestAnAppIsAppliedAsTheFirstAccountThatFitsItsDestination(t *testing.T) {
	as := func(account, want string) scenario {
		s := ofTeam(openProject+", destinationServiceAccounts: [{server: '*', namespace: pay, defaultServiceAccount: other}, "+
			"{server: '*', namespace: 'sh*', defaultServiceAccount: '"+account+"'}, {server: '*', namespace: '*', defaultServiceAccount: other}]", inShop, want)
		s.show = func(spec *appspec.Spec) string { return spec.ServiceAccount.Namespace + ":" + spec.ServiceAccount.Name }
		return s
	}
	run(t, map[string]scenario{
		"in the app's namespace": as("deployer", "shop:deployer"),
		"in another":             as("ci:deployer", "ci:deployer"),
		"not a name":             as("*", "").held("error … no usable account"),
	})
}
