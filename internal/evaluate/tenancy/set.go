package tenancy

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/memo"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/render/bundle"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const projectField = "spec.project"

// Set is the projects of one evaluation. Once it is filled in, it is safe for concurrent use.
type Set struct {
	ByName map[string]*Project
	// Hidden, if set, is the problem of a file or document that may define any other project.
	Hidden *v1alpha1.Problem
	// Undefined, if set, decides about the apps of any other project.
	Undefined func(name string) error
	// Strict says that the repo has, or may have, a Project. Until then the project of our own apps only groups them.
	Strict bool
	// Removed are the Projects that an earlier evaluation had.
	Removed []string
	// ControlURLs are those of a source that names no repo. There is at least one, which may be empty.
	ControlURLs []string

	repos memo.Cache[reposKey, *bundle.Repos]
}

// Find returns nil for a project that restricts nothing because it is not defined. In a repo that defines some,
// only the default one can be such: any other name may be a slip, or of a document that was lost.
func (s *Set) Find(name string) (*Project, error) {
	switch p := s.ByName[name]; {
	case p != nil && p.Inherited:
		return nil, p.Err
	case p != nil && p.Err != nil:
		return nil, document.FieldErrorf(projectField, "the %s has an error", p)
	case p != nil:
		return p, nil
	case s.Hidden != nil:
		return nil, document.FieldErrorf(projectField, "it is not known what project %s allows, since %s cannot be read and may define it", name, s.Hidden.File)
	case name != Default && slices.Contains(s.Removed, name):
		return nil, document.FieldErrorf(projectField, "Project %s has been removed; restore it, or give the app another project", name)
	case s.Undefined != nil && (s.Undefined(name) != nil || !s.Strict):
		return nil, s.Undefined(name)
	case name == Default || len(s.ByName) == 0:
		return nil, nil
	}
	kind := "AppProject"
	if s.Strict {
		kind = v1alpha1.KindProject
	}
	return nil, document.FieldErrorf(projectField, "no %s named %q is in the files of appSets%s", kind, name, values.SuggestIfLikely(name, maps.Keys(s.ByName)))
}

// Request is an app that asks to go somewhere. The cluster is in the map.
type Request struct {
	Project, Cluster, Namespace string
	// Within are the projects of its parents, which bind it too.
	Within []string
	// Argo says that its document is Argo CD's.
	Argo bool
}

// Admission is what an app's projects allow it. The zero value is for an app that none binds.
type Admission struct {
	Grant
	// Repos, if set, are the only ones that its files may lead to.
	Repos *bundle.Repos
	// Keys is the project whose keys open its encrypted files.
	Keys string
	// Isolated says that a Project binds it.
	Isolated bool

	// projects has the app's own first.
	projects    []*Project
	controlURLs []string
}

// Admit bounds an app by its projects, or refuses its destination. The Hash of the answer is equal wherever that is the same.
func (s *Set) Admit(asked Request) (admitted Admission, err error) {
	// An AppProject named default is often shut, so that Argo CD's documents must name another.
	if p := s.ByName[Default]; !asked.Argo && (!s.Strict || asked.Project == Default && (p == nil || p.Team == nil)) {
		return admitted, nil
	}
	if err := s.admitTo(asked.Project, asked, &admitted); err != nil {
		return admitted, err
	}
	for _, name := range slices.Backward(asked.Within) {
		if name == asked.Project {
			continue
		}
		if _, err := s.Find(name); err != nil {
			return admitted, err
		} else if err := s.admitTo(name, asked, &admitted); err != nil {
			return admitted, beyondParent(err)
		}
	}
	if len(asked.Within) > 0 {
		// Whoever writes the parent must not get another project's secrets by naming it.
		admitted.Keys = asked.Within[0]
	}
	return admitted, nil
}

func beyondParent(err error) error {
	return document.FieldErrorf(projectField, "a child can do no more than its parent's project allows: %v", err)
}

func (s *Set) admitTo(name string, asked Request, a *Admission) error {
	p, err := s.Find(name)
	if p == nil {
		return err
	}
	grant, err := p.Grant(asked.Cluster, asked.Namespace)
	if err != nil {
		return err
	}
	a.projects, a.controlURLs = append(a.projects, p), s.ControlURLs
	a.Permit, a.ServiceAccount = Both(a.Permit, grant.Permit), cmp.Or(grant.ServiceAccount, a.ServiceAccount)
	a.Hash = a.Hash.And(p.Hash).And(grant.Hash).And(values.HashOf(strings.Join(s.ControlURLs, " ")))
	a.Repos, a.Isolated = s.reposWithin(a.Repos, p), a.Isolated || p.Team != nil
	if name != Default || grant.Permit != nil {
		a.Keys = name
	}
	return nil
}

// CheckSource refuses a source whose repo one of the projects does not allow.
func (a *Admission) CheckSource(field, url, chart string) error {
	if len(a.projects) == 0 {
		return nil
	}
	urls, repo := a.controlURLs, "the control repo"
	if url != "" {
		urls, repo = []string{url}, fmt.Sprintf("repo %q", bundle.ShownURL(url))
	}
	for i, p := range a.projects {
		var err error
		if !p.Repos.Allows(p.spellings(urls, chart)) {
			err = document.FieldErrorf(field, "%s is not among the sourceRepos of the %s", repo, p)
		} else if chart == "" && p.Check != nil && p.Check(urls) != nil {
			err = document.FieldErrorf(field, "%s: %v", repo, p.Check(urls))
		}
		if err != nil && i > 0 {
			return beyondParent(err)
		} else if err != nil {
			return err
		}
	}
	return nil
}

// spellings lets a Project list a registry with its scheme or without.
func (p *Project) spellings(urls []string, chart string) []string {
	if p.Team == nil || chart == "" {
		return urls
	} else if bare, isRegistry := strings.CutPrefix(urls[0], "oci://"); isRegistry || !strings.Contains(bare, "://") {
		return []string{bare, "oci://" + bare}
	}
	return urls
}

type reposKey struct {
	outer   *bundle.Repos
	project *Project
}

// reposWithin returns what a project allows of remote bases, files and charts, within what other projects do, if any.
// Apps of the same projects get the same value, and so share their files.
func (s *Set) reposWithin(outer *bundle.Repos, p *Project) *bundle.Repos {
	repos, _ := s.repos.Get(reposKey{outer, p}, func() (*bundle.Repos, error) {
		own := &bundle.Repos{ID: fmt.Sprint(p, p.Hash), Check: p.CheckRepo, UnlistedBy: p.unlessListed, Closed: p.Team != nil}
		if outer == nil {
			return own, nil
		}
		return &bundle.Repos{
			ID:         outer.ID + " " + own.ID,
			Check:      func(urls []string) error { return cmp.Or(outer.Check(urls), own.Check(urls)) },
			UnlistedBy: func(urls []string) string { return cmp.Or(outer.UnlistedBy(urls), own.UnlistedBy(urls)) },
			Closed:     outer.Closed || own.Closed,
		}, nil
	})
	return repos
}
