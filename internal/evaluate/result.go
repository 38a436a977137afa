// Package evaluate turns a control repo into the apps of each cluster. The result depends on nothing but
// the repo and the answers of its inputs, so the principal and the offline commands agree.
package evaluate

import (
	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/evaluate/tenancy"
	"github.com/hubward/hubward/internal/evaluate/window"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/internal/render/appspec"
	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Result is one evaluation. It never changes, and may share parts with earlier ones.
type Result struct {
	Commit string
	// Clusters has every cluster of the map.
	Clusters map[string]*Cluster
	// MapUnknown says that the cluster map could not be read, so that a cluster missing from Clusters may
	// still be in it. Holds then covers every app.
	MapUnknown bool
	// AppSets has every AppSet that could be named, the held ones too.
	AppSets map[string]*AppSet
	// Projects has the Projects and AppProjects. ProjectsUnknown says that a file which cannot be read may have more.
	Projects        map[string]*Project
	ProjectsUnknown bool
	// Holds apply to every cluster.
	Holds []event.Hold
	// Problems has the first few of each line and a count of the rest, unless the options name clusters or apps.
	Problems []v1alpha1.Problem
	// Guard has its defaults filled in.
	Guard v1alpha1.DeletionGuard
	// Health has the rules of hubward.yaml, and HealthUnknown says that it could not be read.
	Health        []v1alpha1.HealthRule
	HealthUnknown bool
	// HealthLines has the line of each rule.
	HealthLines []int
	// Notifications are by Project, with those of hubward.yaml under no name. A document with a mistake has no entry.
	Notifications map[string]Notifications
	// Windows is nil if there are none, or with MapUnknown.
	Windows *window.Set
	// Bundles has the content of every bundle that an app names.
	Bundles map[digest.Digest][]byte
	// Reads says which git repos were read, at which commits.
	Reads *Reads
	// PullRequests has an entry for each row that came from a pull request.
	PullRequests []PullRequestApp
	// Parents has the documents that each app of apps renders, by its name, whether or not it is listed.
	Parents map[string][]manifest.Key
	// Family is for the options of the next evaluation, and is nil for a repo with no roots or Projects. Recalled takes its place
	// to get this result again. Both may hold a chart's random values, and so are secret.
	Family, Recalled []byte

	doubts   doubts
	found    problemList
	projects *tenancy.Set
}

// Cluster is what one cluster should have.
type Cluster struct {
	Name string
	// Keys is the cluster's entry in the map, with its name as "cluster".
	Keys v1alpha1.Values
	// Apps are sorted by name, and leave out the held ones.
	Apps []*App
	// Holds apply to this cluster alone.
	Holds []event.Hold
}

// App is a resolved app, kept encoded because a fleet has very many.
type App struct {
	Name    string
	AppSet  string
	Project string
	// Namespace is the destination's.
	Namespace string
	Permit    *v1alpha1.Permit
	// Manual says that some or all of its changes wait for a person.
	Manual bool
	// Unrooted says that Argo CD would read the documents that it renders, and that the repo has no roots to do so here.
	Unrooted bool
	// Incomplete says that Options.LocalOnly left some of its files unfetched, so that it has no bundles and cannot be rendered.
	Incomplete bool
	// FromArgo says that its document is Argo CD's.
	FromArgo bool
	// ReadsValues says that it has valuesFrom, and so may change with no new spec.
	ReadsValues bool
	// Level is the lowest of an agent that understands the spec.
	Level uint16
	// Spec is an encoded appspec.Spec, and Digest its digest.
	Spec    []byte
	Digest  digest.Digest
	Bundles []digest.Digest
	// Locks is nil unless it has encrypted files.
	Locks *Locks
	// Reads is nil if its files come from no git repo but the control tree.
	Reads *ReadList
	// Blank are the files of its sources that are blank.
	Blank []source.File
}

// ContentID names what the app renders from. It is seldom needed, and so is not kept.
func (a *App) ContentID() digest.Digest {
	spec, err := appspec.Decode(a.Spec)
	if err != nil {
		return a.Digest
	}
	return spec.ContentID()
}

// Hold returns a hold on the app, which concerns no more than the app is permitted.
func (a *App) Hold(kind event.HoldKind, reason string) event.Hold {
	return event.Hold{App: a.Name, AppSet: a.AppSet, Kind: kind, Project: a.Project, Permit: a.Permit, Reason: reason}
}

// AppSet is what the principal needs to know of an AppSet beyond its apps.
type AppSet struct {
	Name string
	// Project is that of all its apps. It is empty where that is unknown, or differs between them.
	Project   string
	File      string
	Line      int
	Ephemeral bool
	// AnyProject says that its rows choose their project, so that one which fails may be meant for any.
	AnyProject bool
	// PullRequests says that some of its generators list them, so that it may well come to give no app.
	PullRequests bool
	// Empty says that it gives no app.
	Empty bool
	// Held says that it is a team's, and is held on all that team's clusters. Another set would be in Result.Holds.
	Held bool
	// Rollout is nil for a set whose changes go everywhere at once.
	Rollout *v1alpha1.Rollout
	// Wave gives each cluster's index in Rollout.Waves, or len(Rollout.Waves) where no wave matches.
	Wave map[string]int
}

// Project is a Project or an AppProject, as it is written.
type Project struct {
	Kind string
	Spec v1alpha1.Values
}
