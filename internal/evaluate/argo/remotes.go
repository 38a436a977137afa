package argo

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hubward/hubward/internal/render/bundle"
)

type reposKey struct {
	outer   *bundle.Repos
	project *project
}

// reposWithin returns what a project allows of remote bases and files, within what other projects do, if any.
// Apps of the same projects get the same value, and so share their files.
func (all *projects) reposWithin(outer *bundle.Repos, p *project) *bundle.Repos {
	repos, _ := all.repos.Get(reposKey{outer, p}, func() (*bundle.Repos, error) {
		own := &bundle.Repos{ID: fmt.Sprint(p, p.hash), Check: p.checkRemote, Lists: p.listsRepo}
		if outer == nil {
			return own, nil
		}
		return &bundle.Repos{
			ID:    outer.ID + " " + own.ID,
			Check: func(urls []string) error { return cmp.Or(outer.Check(urls), own.Check(urls)) },
			Lists: func(urls []string) bool { return outer.Lists(urls) && own.Lists(urls) },
		}, nil
	})
	return repos
}

func (p *project) checkRemote(urls []string) error {
	if !p.allowsRepo(urls) {
		return errors.New("it is not among the sourceRepos of the " + p.String() + ": add it there")
	}
	return nil
}

// listsRepo leaves out the entries that allow all repos, or all but some.
func (p *project) listsRepo(urls []string) bool {
	named := &project{}
	named.SourceRepos = slices.DeleteFunc(slices.Clone(p.SourceRepos), func(one repoGlob) bool {
		return one.glob.denies || strings.Trim(one.glob.text, "*") == ""
	})
	return named.allowsRepo(urls)
}
