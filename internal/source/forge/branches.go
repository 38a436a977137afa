package forge

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

type branch struct {
	Name   string `json:"name"`
	Commit struct {
		// SHA is GitHub's, and ID the others'.
		SHA string `json:"sha,omitempty"`
		ID  string `json:"id,omitempty"`
	} `json:"commit"`
}

func (b branch) head() source.Branch {
	return source.Branch{Name: b.Name, Commit: cmp.Or(b.Commit.SHA, b.Commit.ID)}
}

func (b branch) key() string {
	if !commitHash.MatchString(b.head().Commit) {
		return ""
	}
	return b.Name
}

// branches returns those of a repo that may give rows, sorted.
func (s *survey) branches(ctx context.Context, repo listedRepo) ([]source.Branch, error) {
	route := repo.route + "/branches"
	if s.call.Forge == v1alpha1.ForgeGitLab {
		route = repo.route + "/repository/branches"
	}
	if s.call.AllBranches {
		all, err := list[branch](ctx, s.session, route, nil)
		slices.SortFunc(all, func(a, b branch) int { return strings.Compare(a.Name, b.Name) })
		return convert(all, branch.head), err
	}
	switch found, err := one[branch](ctx, s.session, route+"/"+url.PathEscape(repo.defaultBranch)); {
	case err != nil:
		return nil, err
	case found == nil && s.call.Forge == v1alpha1.ForgeGitea:
		// Gitea has said that the repo is not empty. For the others this is how one shows.
		return nil, fmt.Errorf("its default branch %s is not found", repo.defaultBranch)
	case found == nil:
		return nil, nil
	case found.key() == "":
		return nil, errNotAPI
	default:
		return []source.Branch{found.head()}, nil
	}
}

// presence is read from a file's or a directory's description, and keeps only whether there is anything.
type presence bool

// UnmarshalJSON also takes what it has been encoded as. Before 17.7, GitLab answers [] for a directory that is not there.
func (p *presence) UnmarshalJSON(encoded []byte) error {
	var entries []struct{}
	switch encoded[0] {
	case '{':
		*p = true
	case '[':
		err := json.Unmarshal(encoded, &entries)
		*p = len(entries) > 0
		return err
	default:
		return json.Unmarshal(encoded, (*bool)(p))
	}
	return nil
}

// hasPath asks about a commit, so no answer is ever out of date. A 404 has no ETag, and would count against the rate limit each time.
func (s *survey) hasPath(ctx context.Context, repo listedRepo, commit, path string) (bool, error) {
	routes := []string{repo.route + "/contents/" + strings.Join(convert(strings.Split(path, "/"), url.PathEscape), "/") + "?ref=" + commit}
	if s.call.Forge == v1alpha1.ForgeGitLab {
		routes = []string{
			repo.route + "/repository/files/" + url.PathEscape(path) + "?ref=" + commit,
			repo.route + "/repository/tree?ref=" + commit + "&path=" + url.QueryEscape(path),
		}
	}
	forEver := *s.session
	forEver.since = time.Time{}
	for _, route := range routes {
		if found, err := one[presence](ctx, &forEver, route); err != nil {
			return false, fmt.Errorf("looking for %s: %w", path, err)
		} else if found != nil && *found {
			return true, nil
		}
	}
	return false, nil
}
