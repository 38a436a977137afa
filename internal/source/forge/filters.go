package forge

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// expression is a filter's field. One that is not written matches all.
type expression struct{ *regexp.Regexp }

func (e *expression) compile(index int, field string, written *string) (err error) {
	if written == nil {
		return nil
	}
	if e.Regexp, err = regexp.Compile(*written); err != nil {
		return fmt.Errorf("filters.%d.%s: %w", index, field, err)
	}
	return nil
}

func (e *expression) matches(texts ...string) bool {
	return e.Regexp == nil || slices.ContainsFunc(texts, e.MatchString)
}

type pullFilter struct{ branch, target, title expression }

func compilePullFilters(written []v1alpha1.PullRequestFilter) ([]pullFilter, error) {
	filters := make([]pullFilter, len(written))
	for i, one := range written {
		f := &filters[i]
		if err := cmp.Or(f.branch.compile(i, "branchMatch", one.BranchMatch), f.target.compile(i, "targetBranchMatch", one.TargetBranchMatch),
			f.title.compile(i, "titleMatch", one.TitleMatch)); err != nil {
			return nil, err
		}
	}
	return filters, nil
}

func (f pullFilter) matches(one source.PullRequest) bool {
	return f.branch.matches(one.Branch) && f.target.matches(one.TargetBranch) && f.title.matches(one.Title)
}

type repoFilter struct {
	name, label, branch expression
	present, absent     []string
}

// repoFilters are sorted as Argo CD sorts them. A row must match one of each kind that there is.
type repoFilters struct{ ofRepos, ofBranches []repoFilter }

func compileRepoFilters(written []v1alpha1.RepositoryFilter) (filters repoFilters, err error) {
	for i, one := range written {
		f := repoFilter{present: one.PathsExist, absent: one.PathsDoNotExist}
		if err := cmp.Or(f.name.compile(i, "repositoryMatch", one.RepositoryMatch), f.label.compile(i, "labelMatch", one.LabelMatch),
			f.branch.compile(i, "branchMatch", one.BranchMatch)); err != nil {
			return filters, err
		}
		for _, path := range slices.Concat(f.present, f.absent) {
			if slices.Contains(strings.Split(path, "/"), "..") {
				return filters, fmt.Errorf("filters.%d: the path %q leads out of the repo", i, path)
			}
		}
		switch {
		case one.BranchMatch != nil || one.PathsExist != nil || one.PathsDoNotExist != nil:
			filters.ofBranches = append(filters.ofBranches, f)
		case one.RepositoryMatch != nil || one.LabelMatch != nil:
			filters.ofRepos = append(filters.ofRepos, f)
		}
	}
	return filters, nil
}

// where keeps the filters that a repo passes a test of, and reports whether it can still give a row.
func (all repoFilters) where(passes func(repoFilter) bool) (left repoFilters, possible bool) {
	fails := func(f repoFilter) bool { return !passes(f) }
	left = repoFilters{slices.DeleteFunc(slices.Clone(all.ofRepos), fails), slices.DeleteFunc(slices.Clone(all.ofBranches), fails)}
	return left, (len(left.ofRepos) > 0 || len(all.ofRepos) == 0) && (len(left.ofBranches) > 0 || len(all.ofBranches) == 0)
}

// admit takes a branch of a repo that the filters have been narrowed to.
func (all repoFilters) admit(branch string, has func(path string) (bool, error)) (bool, error) {
	for _, f := range all.ofBranches {
		if matches, err := f.matchesBranch(branch, has); matches || err != nil {
			return matches, err
		}
	}
	return len(all.ofBranches) == 0, nil
}

func (f repoFilter) matchesBranch(branch string, has func(path string) (bool, error)) (bool, error) {
	if !f.branch.matches(branch) {
		return false, nil
	}
	for i, path := range slices.Concat(f.present, f.absent) {
		if exists, err := has(strings.Trim(path, "/")); err != nil || exists != (i < len(f.present)) {
			return false, err
		}
	}
	return true, nil
}
