package e2e

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	movingObjects, movingApps = 18, 6
	recentCommits             = 8

	windowedCluster = "west"
	closedWindow    = "  windows: [{name: freeze, kind: deny, schedule: '* * * * *', duration: 1h, clusters: {matchLabels: {cluster: " + windowedCluster + "}}}]\n"
)

// version is an object with one of its values.
type version struct{ name, value string }

func versionOf(object metav1.Object) version {
	return version{object.GetName(), object.GetAnnotations()[valueAnnotation]}
}

// pluggedSet has the apps that a plugin names.
const pluggedSet = `apiVersion: hubward.io/v1alpha1
kind: AppSet
metadata: {name: plugged}
spec:
  generators: [{matrix: {generators: [{plugin: {configMapRef: {name: inventory}}}, {clusters: {}}]}}]
  template:
    metadata: {name: "{{name}}"}
    spec: {destination: {namespace: $NS}, source: {path: "{{name}}"}}
`

// chaosRepo makes random commits, and remembers what they should come to.
type chaosRepo struct {
	f      *fleet
	random *rand.Rand
	// owners says which app has each object that may come, go and move, and values what it holds.
	owners map[int]int
	values map[int]string
	// rolling is the value of the app that rolls out, unless there is a bad one. webAt has the one in force at each commit.
	rolling, bad string
	webAt        map[string]string
	// broken is laid over the good files, and spoilt has a bad manifest for some of the apps.
	broken files
	spoilt map[int]string
	// dropped has the objects that some commit has not wanted, since it was last cleared.
	dropped map[string]bool
	// webOutOfTurn says that in that time the rolling app had a bad change, a rollback or an edit by hand.
	webOutOfTurn bool
	// rollsBack has its rollout roll back by itself.
	rollsBack bool
	// dial is the value of an app with no waves, which only ever grows. dialAt has it by abbreviated commit.
	dial   string
	dialAt map[string]string
	// brought says which app each version came in.
	brought map[version]string
	// closed says that the window is, and promises hears of what waits for it.
	closed   bool
	promises *promiseChecker
	recent   []string
	commits  int
}

func newChaosRepo(f *fleet, random *rand.Rand, promises *promiseChecker) *chaosRepo {
	r := &chaosRepo{
		f: f, random: random, owners: map[int]int{}, values: map[int]string{}, rolling: "0",
		broken: files{}, spoilt: map[int]string{}, dropped: map[string]bool{}, webAt: map[string]string{},
		dial: "0", dialAt: map[string]string{}, brought: map[version]string{}, promises: promises,
	}
	for range 12 {
		r.place()
	}
	r.commit()
	return r
}

// place gives an object, new or not, a new value and any owner.
func (r *chaosRepo) place() {
	object := r.random.IntN(movingObjects)
	r.owners[object], r.values[object] = r.random.IntN(movingApps), fmt.Sprint(r.commits)
}

func (r *chaosRepo) change() {
	switch r.random.IntN(5) {
	case 0:
		object := r.random.IntN(movingObjects)
		delete(r.owners, object)
		r.dropped[chaosObjectName(object)] = true
	case 1:
		r.rolling = fmt.Sprint(r.commits)
	case 2:
		r.unbreak()
	default:
		r.place()
	}
	if r.random.IntN(3) == 0 {
		r.turnDial()
	}
	r.commit()
}

func (r *chaosRepo) turnDial() { r.dial = fmt.Sprint(r.commits) }

// closeWindow does so with a commit that has changes of its own.
func (r *chaosRepo) closeWindow() {
	r.closed = true
	r.turnDial()
	r.change()
}

func (r *chaosRepo) openWindow() {
	if r.closed {
		r.closed = false
		r.promises.lift(func(b ban) bool { return !b.pin })
		r.commit()
	}
}

// appOf returns the app that wrote an object as it is.
func (r *chaosRepo) appOf(object metav1.Object) string {
	return cmp.Or(r.brought[versionOf(object)], object.GetName())
}

// stillHas reports whether an object that an app once had is its own at the latest commit.
func (r *chaosRepo) stillHas(app, name string) bool {
	return name == app || slices.ContainsFunc(r.wants(app), func(object chaosObject) bool { return object.name == name })
}

// mend undoes what is broken, and commits only if there was something: the last commit must do by itself.
func (r *chaosRepo) mend() {
	if len(r.broken)+len(r.spoilt)+len(r.bad) > 0 {
		r.unbreak()
		r.commit()
	}
}

func (r *chaosRepo) unbreak() {
	clear(r.broken)
	clear(r.spoilt)
	r.bad = ""
}

// crashTheCanary commits a change that applies and does not work, or at times does not even apply.
func (r *chaosRepo) crashTheCanary() {
	r.bad, r.webOutOfTurn = fmt.Sprint("bad-", r.commits), true
	if r.random.IntN(3) == 0 {
		maps.Copy(r.broken, refusedByTheAPIServer)
	}
	r.commit()
}

// wants returns an app's objects at the latest commit, other than those that are changed by hand.
func (r *chaosRepo) wants(name string) (objects []chaosObject) {
	if name == "web" {
		return webObjects(cmp.Or(r.bad, r.rolling))
	}
	if name == "dial" {
		return []chaosObject{{kind: configMapKind, name: "dial", value: r.dial}}
	}
	for object, owner := range r.owners {
		if chaosAppName(owner) == name {
			objects = append(objects, movingObject(object, r.values[object]))
		}
	}
	for app := range r.spoilt {
		if chaosAppName(app) == name {
			objects = append(objects, chaosObject{name: "a bad manifest"})
		}
	}
	return objects
}

func (r *chaosRepo) breakSomething() {
	defer r.commit()
	if r.random.IntN(3) == 0 {
		r.spoilt[r.random.IntN(movingApps)] = pick(r.random, []string{"kind: [unclosed", configMapManifest("Not_A_Name", "x")})
		return
	}
	maps.Copy(r.broken, pick(r.random, []files{
		{"clusters.yaml": "canary: {wave: canary\neast"},
		{"appsets/moving.yaml": "spec: [unclosed"},
		{"appsets/plugged.yaml": strings.Replace(pluggedSet, "{{name}}", "{{anme}}", 1)},
		{"moving/keeper/broken.yaml": "kind: [unclosed"},
		{"hubward.yaml": strings.Replace(widgetRule, "==", "=", 1)},
	}))
}

// forcePush replaces the whole history with one commit, so that nothing that was pinned can be fetched again.
func (r *chaosRepo) forcePush() {
	repo := r.f.repo
	repo.Git("reset", "--soft", strings.TrimSpace(repo.Git("commit-tree", "HEAD^{tree}", "-m", fmt.Sprint("rewritten after ", r.commits))))
	repo.Git("reflog", "expire", "--expire=now", "--all")
	repo.Git("gc", "--quiet", "--prune=now")
	r.noteHead()
}

func (r *chaosRepo) noteHead() {
	head := r.f.repo.Head()
	r.webAt[head], r.dialAt[head[:7]] = cmp.Or(r.bad, r.rolling), r.dial
	r.recent = append(r.recent[max(0, len(r.recent)+1-recentCommits):], head)
}

// chaosApps returns the apps whose objects' values are known.
func chaosApps() []string {
	apps := []string{"web", "dial"}
	for app := range movingApps {
		apps = append(apps, chaosAppName(app))
	}
	return apps
}

// noteVersions comes before the commit, so that a watch cannot see one first.
func (r *chaosRepo) noteVersions() {
	for _, app := range chaosApps() {
		for _, object := range r.wants(app) {
			this := version{object.name, object.value}
			if r.closed && r.brought[this] == "" && object.kind != nil {
				r.promises.forbid(ban{scope: scope{app, windowedCluster}, version: this})
			}
			r.brought[this] = app
		}
	}
}

func (r *chaosRepo) commit() {
	web := r.wants("web")
	content := wavedApp("", wave("canary", "")).with(files{
		"hubward.yaml":                 widgetRule,
		"apps/web/configmap.yaml":      web[0].manifest(),
		"apps/web/deployment.yaml":     web[1].manifest(),
		"clusters.yaml":                "canary: {wave: canary}\neast: {}\nwest: {}\n",
		"appsets/moving.yaml":          strings.Replace(everyDirectory, "apps/*", "moving/*", 1),
		"appsets/plugged.yaml":         pluggedSet,
		"plugged/configmap.yaml":       configMapManifest("plugged", fmt.Sprint(r.commits/4)),
		"moving/dial/configmap.yaml":   r.wants("dial")[0].manifest(),
		"moving/keeper/configmap.yaml": configMapManifest("keeper", "kept"),
		"moving/keeper/widgets.yaml":   widgetDefinition,
		"commit.txt":                   fmt.Sprint(r.commits),
	})
	for app := range movingApps {
		manifests := files{}
		for object, owner := range r.owners {
			if owner == app {
				manifests[chaosObjectName(object)+".yaml"] = movingObject(object, r.values[object]).manifest()
			}
		}
		if bad, spoilt := r.spoilt[app]; spoilt {
			manifests["bad.yaml"] = bad
		}
		if len(manifests) > 0 {
			maps.Copy(content, chaosSource(app, manifests))
		}
	}
	if r.rollsBack {
		content["appsets/web.yaml"] = strings.Replace(content["appsets/web.yaml"], "{waves:", "{onFailure: rollback, waves:", 1)
	}
	content = content.with(r.broken)
	content["hubward.yaml"] += chaosNotifications
	if r.closed {
		content["hubward.yaml"] += closedWindow
	}
	r.noteVersions()
	r.f.repo.Git("rm", "-r", "--quiet", ".")
	r.commits++
	r.f.commit(content)
	r.noteHead()
}
