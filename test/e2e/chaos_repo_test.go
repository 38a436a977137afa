package e2e

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
)

const movingObjects, movingApps = 18, 6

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
	// rolledBad says that a bad change to the rolling app was committed in that time.
	rolledBad bool
	commits   int
}

func newChaosRepo(f *fleet, random *rand.Rand) *chaosRepo {
	r := &chaosRepo{
		f: f, random: random, owners: map[int]int{}, values: map[int]string{}, rolling: "0",
		broken: files{}, spoilt: map[int]string{}, dropped: map[string]bool{}, webAt: map[string]string{},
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
	r.commit()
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
	r.bad, r.rolledBad = fmt.Sprint("bad-", r.commits), true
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
	r.webAt[repo.Head()] = cmp.Or(r.bad, r.rolling)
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
	r.f.repo.Git("rm", "-r", "--quiet", ".")
	r.commits++
	r.webAt[r.f.commit(content.with(r.broken))] = web[0].value
}
