package notify

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/internal/evaluate/tenancy"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/summary"
)

// receiver is one notification, and all that it has been told or is owed. It is stored, so that it outlasts a
// mistake in the document that it is written in.
type receiver struct {
	Spec    v1alpha1.Notification `json:"spec"`
	Project string                `json:"project,omitempty"`
	// Elsewhere says that the project's commits are not those of the control repo.
	Elsewhere bool `json:"elsewhere,omitempty"`

	// AppSet is set for an announcer, and environments are that set's.
	AppSet       string `json:"appSet,omitempty"`
	environments []*evaluate.Environment

	story
	Marks []*mark `json:"marks,omitempty"`
	outbox

	selector values.Selector
	repos    tenancy.Repos
	// heads is nil until it is needed.
	heads *heads
}

// name is PROJECT/NAME for a project's receiver.
func (r *receiver) name() string { return strings.TrimPrefix(r.Project+"/"+r.Spec.Name, "/") }

func (r *receiver) marksCommits() bool { return r.Spec.Type == v1alpha1.NotifyCommitStatus }

func (r *receiver) events() []v1alpha1.NotificationEvent {
	if len(r.Spec.Events) == 0 {
		return v1alpha1.DefaultNotificationEvents()
	}
	return r.Spec.Events
}

// compile cannot fail, as evaluation has checked the spec.
func (r *receiver) compile() {
	r.selector, _ = values.NewSelector(r.Spec.Clusters)
	r.repos, r.heads = nil, nil
	if len(r.Spec.Repos) > 0 && !slices.ContainsFunc(r.Spec.Repos, func(glob string) bool { return !strings.HasPrefix(glob, "!") }) {
		all, _ := tenancy.NewRepo("*")
		r.repos = append(r.repos, all)
	}
	for _, glob := range r.Spec.Repos {
		repo, _ := tenancy.NewRepo(glob)
		r.repos = append(r.repos, repo)
	}
}

// wants goes by the clusters of a finding. One that has none may concern any, as may a mistake in a cluster's own entry.
func (r *receiver) wants(view summary.Fleet, f *finding) bool {
	switch {
	case f.class == classMistake && f.app == "":
		return true
	case f.cluster != "":
		return r.wantsAny(view, []string{f.cluster})
	}
	return len(f.where) == 0 || r.wantsAny(view, f.where)
}

func (r *receiver) wantsAny(view summary.Fleet, clusters []string) bool {
	return len(r.selector) == 0 || slices.ContainsFunc(clusters, func(cluster string) bool {
		keys := keysOf(view, cluster)
		return keys != nil && r.selector.Matches(keys)
	})
}

// configure returns the receivers that an evaluation calls for, and whether they differ from those before. Where it
// does not know, the ones before stay.
func configure(before []*receiver, result *evaluate.Result, now time.Time) (after []*receiver, changed bool) {
	projects, byName := sets.New(slices.Collect(maps.Keys(result.Notifications))...), map[string]*receiver{}
	for _, r := range before {
		byName[r.name()] = r
		if _, known := result.NotificationsOf(r.Project); !known {
			after = append(after, r)
		}
	}
	for project := range projects {
		written := result.Notifications[project]
		for _, spec := range written.All {
			r := &receiver{Spec: spec, Project: project, story: story{Completed: now.UnixMilli()}}
			if was := byName[r.name()]; was != nil && was.marksCommits() == r.marksCommits() {
				r = was
			}
			if r != byName[r.name()] || r.Elsewhere != written.Elsewhere || !reflect.DeepEqual(r.Spec, spec) {
				r.Spec, r.Elsewhere, changed = spec, written.Elsewhere, true
				r.compile()
				r.retryNow()
			}
			after = append(after, r)
		}
	}
	slices.SortFunc(after, func(a, b *receiver) int { return cmp.Compare(a.name(), b.name()) })
	return after, changed || len(after) != len(before)
}
