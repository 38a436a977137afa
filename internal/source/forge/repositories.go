package forge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// listedRepo is a repo of any forge.
type listedRepo struct {
	source.Repository

	// route is its own path in the API.
	route, defaultBranch string
	https, ssh           string
	archived, empty      bool
}

// ownedRepo is a repo of GitHub or Gitea.
type ownedRepo struct {
	ID    int64  `json:"id"`
	Name  string `json:"name"`
	Owner struct {
		Login string `json:"login"`
	} `json:"owner"`
	DefaultBranch string   `json:"default_branch"`
	SSHURL        string   `json:"ssh_url"`
	CloneURL      string   `json:"clone_url"`
	HTMLURL       string   `json:"html_url"`
	Topics        []string `json:"topics"`
	Archived      bool     `json:"archived"`
	Empty         bool     `json:"empty"`
}

func (r ownedRepo) key() string { return r.Name }

// project is a repo of GitLab.
type project struct {
	ID        int64  `json:"id"`
	Path      string `json:"path"`
	Namespace struct {
		FullPath string `json:"full_path"`
	} `json:"namespace"`
	DefaultBranch string   `json:"default_branch"`
	SSHURL        string   `json:"ssh_url_to_repo"`
	HTTPURL       string   `json:"http_url_to_repo"`
	Topics        []string `json:"topics"`
	// TagList has the topics before GitLab 14.5.
	TagList  []string `json:"tag_list"`
	Archived bool     `json:"archived"`
	Empty    bool     `json:"empty_repo"`
}

func (p project) key() string { return keyOfNumber(p.ID) }

func (p project) listed() listedRepo {
	if len(p.Topics) == 0 {
		p.Topics = p.TagList
	}
	return listedRepo{
		Repository: source.Repository{ID: p.ID, Organization: p.Namespace.FullPath, Name: p.Path, Labels: p.Topics},
		route:      "/projects/" + p.key(), defaultBranch: p.DefaultBranch, https: p.HTTPURL, ssh: p.SSHURL, archived: p.Archived, empty: p.Empty,
	}
}

// survey is the making of one answer about an organization.
type survey struct {
	*session

	call    source.RepositoryCall
	at      place
	filters repoFilters
	found   source.Repositories
	// branchesSeen counts those of all repos.
	branchesSeen int
}

// Repositories lists those of an organization, with their branches. What was read after since is not read again.
func (l *Lister) Repositories(ctx context.Context, vault Vault, call source.RepositoryCall, since time.Time) (*source.Repositories, error) {
	s := &survey{call: call}
	var err error
	if s.filters, err = compileRepoFilters(call.Filters); err != nil {
		return nil, err
	}
	if s.at, err = vault.locate(call.ForgeTarget); err != nil {
		return nil, err
	}
	if call.Bounds != nil && isID(call.ForgeTarget) {
		err = call.Bounds.Owner(s.at.spellings(""))
	} else if call.Bounds != nil {
		err = call.Bounds.Owner(s.at.spellings(call.Name))
	}
	if err == nil {
		s.session, err = l.begin(vault, call.ForgeTarget, s.at, since)
	}
	if err == nil {
		defer s.Close()
		s.found.Anonymous = !HasLogin(s.credential)
		err = s.run(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("the repos of %s/%s: %w", s.at.site, call.Name, err)
	}
	return &s.found, nil
}

func (s *survey) run(ctx context.Context) error {
	repos, err := s.repos(ctx)
	if err != nil {
		return err
	}
	slices.SortFunc(repos, func(a, b listedRepo) int {
		return cmp.Or(strings.Compare(a.Organization, b.Organization), strings.Compare(a.Name, b.Name))
	})
	for _, repo := range repos {
		if repo.URL = repo.ssh; s.call.HTTPS {
			repo.URL = repo.https
		}
		switch {
		case s.call.Bounds != nil && s.call.Bounds.Repo([]string{repo.https, repo.ssh}) != nil:
			s.found.OutOfBounds++
		case repo.archived && !s.call.Archived:
			s.found.Archived++
		case repo.empty || repo.defaultBranch == "":
			s.found.Empty++
		default:
			if err := s.consider(ctx, repo); err != nil {
				return fmt.Errorf("repo %s: %w", repo.Name, err)
			}
		}
	}
	return nil
}

func (s *survey) repos(ctx context.Context) ([]listedRepo, error) {
	name := url.PathEscape(s.call.Name)
	if s.call.Forge == v1alpha1.ForgeGitLab {
		query := url.Values{"include_subgroups": {strconv.FormatBool(s.call.Subgroups)}, "with_shared": {strconv.FormatBool(s.call.Shared)}}
		if s.call.Topic != "" {
			query.Set("topic", s.call.Topic)
		}
		projects, err := list[project](ctx, s.session, "/groups/"+name+"/projects", query)
		return convert(projects, project.listed), err
	}
	repos, err := list[ownedRepo](ctx, s.session, "/orgs/"+name+"/repos", nil)
	return convert(repos, func(r ownedRepo) listedRepo {
		listed := listedRepo{
			Repository: source.Repository{ID: r.ID, Organization: cmp.Or(r.Owner.Login, s.call.Name), Name: r.Name, Labels: r.Topics},
			route:      "/repos/" + name + "/" + url.PathEscape(r.Name), defaultBranch: r.DefaultBranch, https: r.CloneURL, ssh: r.SSHURL, archived: r.Archived, empty: r.Empty,
		}
		if s.call.Forge == v1alpha1.ForgeGitea {
			listed.Organization, listed.https = s.call.Name, r.HTMLURL
		}
		return listed
	}), err
}

// consider asks no more about a repo than its filters leave open.
func (s *survey) consider(ctx context.Context, repo listedRepo) error {
	filters, possible := s.filters.where(func(f repoFilter) bool { return f.name.matches(repo.Name) })
	if possible && s.call.Forge == v1alpha1.ForgeGitea {
		// Gitea has no labels to show for a repo whose issues and pull requests are off.
		labels, err := list[label](ctx, s.session, repo.route+"/labels", nil)
		if repo.Labels = namesOf(labels); err != nil && !isNotFound(err) {
			return err
		}
	}
	if possible {
		filters, possible = filters.where(func(f repoFilter) bool { return f.label.matches(repo.Labels...) })
	}
	if !possible {
		s.found.Unmatched++
		return nil
	}
	branches, err := s.branches(ctx, repo)
	if err != nil {
		return err
	} else if s.branchesSeen += len(branches); s.branchesSeen > limit.ForgeListItems {
		return errors.New("with its branches, " + errTooLong.Error())
	}
	for _, branch := range branches {
		admitted, err := filters.admit(branch.Name, func(path string) (bool, error) { return s.hasPath(ctx, repo, branch.Commit, path) })
		if err != nil {
			return err
		} else if admitted {
			repo.Branches = append(repo.Branches, branch)
		}
	}
	switch {
	case len(repo.Branches) > 0:
		s.found.Chosen = append(s.found.Chosen, repo.Repository)
	case len(branches) == 0:
		s.found.Empty++
	default:
		s.found.Unmatched++
	}
	return nil
}
