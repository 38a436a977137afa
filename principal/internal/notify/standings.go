package notify

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// heads are the commits that one receiver is to mark, in one evaluation.
type heads struct {
	all      []mark
	markable map[commitRef]bool
	// refs has the commit that each reading came to, and byOrigin those that apps come from.
	refs     map[evaluate.Reading]commitRef
	byOrigin map[origin][]commitRef
	control  commitRef
	// unread says that some repo could not be read.
	unread bool
	// trouble says why the receiver can mark nothing, or not the control repo.
	trouble string
}

// findHeads takes one pass over the fleet for all the receivers that mark commits.
func findHeads(s *survey, markers []*receiver, forges *forges) {
	result, byAudience := s.view.State.Result, map[string][]*receiver{}
	unread := slices.ContainsFunc(result.Problems, func(problem v1alpha1.Problem) bool { return problem.Severity == v1alpha1.SeverityError })
	for _, r := range markers {
		r.heads = &heads{markable: map[commitRef]bool{}, refs: map[evaluate.Reading]commitRef{}, byOrigin: map[origin][]commitRef{}, unread: unread}
		byAudience[r.Project] = append(byAudience[r.Project], r)
		r.commitsOf(s, origin{project: r.Project}, "", "", forges)
		for project := range result.Projects {
			if r.Project == platform && r.selector == nil {
				r.commitsOf(s, origin{project: project}, "", "", forges)
			}
		}
		for _, f := range s.mistakes[r.Project] {
			if r.wants(s.view, f) {
				r.commitsOf(s, f.origin, f.cluster, f.app, forges)
			}
		}
	}
	for _, cluster := range result.Clusters {
		for _, app := range cluster.Apps {
			from := origin{app.Project, app.AppSet, app.Reads}
			for _, some := range [2][]*receiver{byAudience[platform], byAudience[app.Project]} {
				for _, r := range some {
					if _, known := r.heads.byOrigin[from]; !known && r.selector.Matches(cluster.Keys) {
						r.commitsOf(s, from, "", "", forges)
					}
				}
			}
		}
	}
}

// commitsOf returns the heads that an app comes from. With forges it adds those that are new.
func (r *receiver) commitsOf(s *survey, from origin, cluster, app string, forges *forges) []commitRef {
	refs, known := r.heads.byOrigin[from]
	if known && app == "" {
		return refs
	}
	refs = nil
	for _, reading := range readingsOf(s.view.State.Result.Reads, r.Project, from, cluster, app) {
		if _, known := r.heads.refs[reading]; !known && forges != nil {
			r.addHead(reading, forges)
		}
		if ref := r.heads.refs[reading]; ref.SHA != "" {
			refs = append(refs, ref)
		}
	}
	if app == "" {
		r.heads.byOrigin[from] = refs
	}
	return refs
}

func (r *receiver) addHead(reading evaluate.Reading, forges *forges) {
	h, isControl := r.heads, reading.Read == evaluate.Read{}
	if h.refs[reading] = (commitRef{}); reading.Commit == "" && !isControl || isControl && r.Elsewhere {
		return
	}
	way, err := forges.wayTo(r.Spec, reading.URL, reading.Project)
	if way.repo != "" && len(r.repos) > 0 && !r.repos.Allows(way.spellings) {
		return
	}
	if isControl && err != nil && (way.repo != "" || len(r.repos) == 0) {
		h.trouble = "the control repo's commits cannot be marked: " + err.Error()
	}
	if way.repo == "" || reading.Commit == "" {
		return
	}
	ref := commitRef{way.repo, reading.Commit}
	if h.refs[reading] = ref; isControl {
		h.control = ref
	}
	if err == nil && !h.markable[ref] {
		// This one comes first, since another spelling may have no credentials.
		h.markable[ref] = true
		h.all = slices.Insert(h.all, 0, mark{commitRef: ref, URL: reading.URL, Project: reading.Project})
	} else {
		h.all = append(h.all, mark{commitRef: ref})
	}
}

// marking prepares a look at the receiver's marks. The findings are those of its audience.
func (r *receiver) marking(s *survey, findings []*finding, p pace, now time.Time) *marking {
	h := r.heads
	m := &marking{heads: h.all, markable: h.markable, whole: s.knows(classMistake) && !h.unread, carried: s.carried}
	var refused commitRef
	if refusal := s.view.State.Refusal(); refusal != nil && refusal.Commit != "" && r.Project == platform && h.markable[h.control] {
		refused = commitRef{h.control.Repo, refusal.Commit}
		m.heads, m.markable = append([]mark{{commitRef: refused}}, h.all...), maps.Clone(h.markable)
		m.markable[refused] = true
	}
	all := sync.OnceValue(func() map[commitRef]*standing { return r.standings(s, findings, p, now) })
	m.standing = func(ref commitRef) standing {
		if ref == refused {
			return standing{failure: clean(s.view.State.Refusal().String())}
		}
		stands := *cmp.Or(all()[ref], new(standing))
		stands.behind = stands.behind || !s.knows(classMistake)
		return stands
	}
	return m
}

func (r *receiver) standings(s *survey, findings []*finding, p pace, now time.Time) map[commitRef]*standing {
	all := map[commitRef]*standing{}
	of := func(ref commitRef) *standing {
		all[ref] = cmp.Or(all[ref], new(standing))
		return all[ref]
	}
	unjudged := r.unjudged()
	// against takes the heads that have a finding, and adds the commit that brought it.
	against := func(refs []commitRef, f *finding) {
		if culprit := f.change().commit; culprit != nil {
			refs = slices.Concat(refs, unjudged[culprit.SHA])
		}
		for _, ref := range refs {
			of(ref).note(ref.SHA, f, p, now)
		}
	}
	lag := func(from origin) {
		for _, ref := range r.commitsIn(s, from) {
			of(ref).behind = true
		}
	}
	blame := func(counts func(*finding) bool) {
		for _, f := range findings {
			if counts(f) && r.wants(s.view, f) {
				against(r.commitsOf(s, f.origin, f.cluster, f.app, nil), f)
			}
		}
	}
	blame(func(f *finding) bool { return f.class == classMistake })
	// A rollout's word goes before its apps', since they fail no longer once they are taken back.
	for _, appSet := range slices.Sorted(maps.Keys(s.rollouts)) {
		c := s.rollouts[appSet]
		if c.phase == v1alpha1.RolloutComplete || !r.wantsAny(s.view, c.ahead) {
			continue
		}
		var refs []commitRef
		for from := range c.origins {
			lag(from)
			refs = append(refs, r.commitsIn(s, from)...)
		}
		if f := c.findings[r.Project]; f != nil && f.isHalt() {
			against(refs, f)
		}
	}
	blame(func(f *finding) bool { return f.class == classFailure && !f.isHalt() && !f.earlier })
	s.eachLaggard(r, lag)
	return all
}

// commitsIn returns the heads that an app comes from, if it is one that the receiver hears of.
func (r *receiver) commitsIn(s *survey, from origin) []commitRef {
	if r.Project != platform && r.Project != from.project {
		return nil
	}
	return r.commitsOf(s, from, "", "", nil)
}

// unjudged returns the marked commits that have no verdict, by their hashes.
func (r *receiver) unjudged() map[string][]commitRef {
	all := map[string][]commitRef{}
	for _, one := range r.Marks {
		if one.lacksVerdict() {
			all[one.SHA] = append(all[one.SHA], one.commitRef)
		}
	}
	return all
}

// eachLaggard visits the apps on a receiver's clusters that are not known to be healthy.
func (s *survey) eachLaggard(r *receiver, visit func(origin)) {
	for name, seen := range s.clusters {
		listed := s.view.State.Cluster(name)
		if listed == nil || !r.selector.Matches(listed.Keys) {
			continue
		}
		for _, app := range seen.laggards {
			visit(app.origin)
		}
		if !seen.heard {
			for _, app := range listed.Apps {
				visit(origin{app.Project, app.AppSet, app.Reads})
			}
		}
	}
}

func (s *survey) carried(ref commitRef) (carried carriage) {
	for _, c := range s.rollouts {
		switch commit := c.blame().commit; {
		case commit == nil || commit.SHA != ref.SHA:
		case c.phase == v1alpha1.RolloutComplete:
			carried = arrived
		case c.phase == v1alpha1.RolloutAborted && len(c.findings) == 0:
			// A person has taken it back.
			return notCarried
		default:
			return underWay
		}
	}
	return carried
}
