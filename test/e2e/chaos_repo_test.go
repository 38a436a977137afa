package e2e

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
)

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
	// owners says which app has each ConfigMap that may come, go and move, and values what it holds.
	owners, values map[string]string
	// rolling is the value of the app that rolls out.
	rolling string
	// broken is laid over the good files.
	broken files
	// dropped has the objects that some commit has not wanted, since it was last cleared.
	dropped map[string]bool
	// rolledBad says that a bad change to the rolling app was committed in that time.
	rolledBad bool
	commits   int
}

func newChaosRepo(f *fleet, random *rand.Rand) *chaosRepo {
	r := &chaosRepo{f: f, random: random, owners: map[string]string{}, values: map[string]string{}, rolling: "0", broken: files{}, dropped: map[string]bool{}}
	for range 8 {
		r.place()
	}
	r.commit()
	return r
}

// place gives an object, new or not, a new value and any owner.
func (r *chaosRepo) place() {
	name := fmt.Sprint("object-", r.random.IntN(12))
	r.owners[name], r.values[name] = fmt.Sprint("app-", r.random.IntN(6)), fmt.Sprint(r.commits)
}

func (r *chaosRepo) change() {
	switch r.random.IntN(5) {
	case 0:
		name := fmt.Sprint("object-", r.random.IntN(12))
		delete(r.owners, name)
		r.dropped[name] = true
	case 1:
		r.rolling = fmt.Sprint(r.commits)
	case 2:
		clear(r.broken)
	default:
		r.place()
	}
	r.commit()
}

// mend undoes what is broken, and commits only if there was something: the last commit must do by itself.
func (r *chaosRepo) mend() {
	if len(r.broken) > 0 {
		clear(r.broken)
		r.commit()
	}
}

func (r *chaosRepo) breakSomething() {
	app := pick(r.random, append(slices.Sorted(maps.Values(r.owners)), "keeper"))
	maps.Copy(r.broken, pick(r.random, []files{
		{"clusters.yaml": "canary: {wave: canary\neast"},
		{"appsets/moving.yaml": "spec: [unclosed"},
		{"appsets/plugged.yaml": strings.Replace(pluggedSet, "{{name}}", "{{anme}}", 1)},
		{"moving/" + app + "/broken.yaml": "kind: [unclosed"},
		{"moving/" + app + "/refused.yaml": configMapManifest("Not_A_Name", "x")},
		configMapApp("web", fmt.Sprint("bad-", r.commits)).with(refusedByTheAPIServer),
	}))
	r.rolledBad = r.rolledBad || r.broken["apps/web/invalid.yaml"] != ""
	r.commit()
}

// forcePush replaces the whole history with one commit, so that nothing that was pinned can be fetched again.
func (r *chaosRepo) forcePush() {
	repo := r.f.repo
	repo.Git("reset", "--soft", strings.TrimSpace(repo.Git("commit-tree", "HEAD^{tree}", "-m", fmt.Sprint("rewritten after ", r.commits))))
	repo.Git("reflog", "expire", "--expire=now", "--all")
	repo.Git("gc", "--quiet", "--prune=now")
}

func (r *chaosRepo) commit() {
	content := wavedApp(r.rolling, wave("canary", "")).with(files{
		"clusters.yaml":                "canary: {wave: canary}\neast: {}\nwest: {}\n",
		"appsets/moving.yaml":          strings.Replace(everyDirectory, "apps/*", "moving/*", 1),
		"appsets/plugged.yaml":         pluggedSet,
		"plugged/configmap.yaml":       configMapManifest("plugged", fmt.Sprint(r.commits/4)),
		"moving/keeper/configmap.yaml": configMapManifest("keeper", "kept"),
		"commit.txt":                   fmt.Sprint(r.commits),
	})
	for name, app := range r.owners {
		content["moving/"+app+"/"+name+".yaml"] = configMapManifest(name, r.values[name])
	}
	r.f.repo.Git("rm", "-r", "--quiet", ".")
	r.commits++
	r.f.commit(content.with(r.broken))
}
