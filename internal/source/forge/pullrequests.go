package forge

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

var (
	commitHash = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`)
	// mergeRequestPage is what follows a project's address in that of one of its merge requests.
	mergeRequestPage = regexp.MustCompile(`(/-)?/merge_requests/\d+$`)
)

type label struct {
	ID   int64  `json:"id"`
	Name string `json:"name"`
}

func (l label) key() string { return keyOfNumber(l.ID) }

func namesOf(labels []label) (names []string) {
	for _, one := range labels {
		names = append(names, one.Name)
	}
	return names
}

// pull is a pull request of GitHub or Gitea.
type pull struct {
	Number int64  `json:"number"`
	Title  string `json:"title"`
	User   struct {
		Login string `json:"login"`
	} `json:"user"`
	Labels []label `json:"labels"`
	Head   pullEnd `json:"head"`
	Base   pullEnd `json:"base"`
}

type pullEnd struct {
	Label string `json:"label"`
	Ref   string `json:"ref"`
	SHA   string `json:"sha"`
	// Repo is null for a fork that has been deleted.
	Repo struct {
		ID       int64  `json:"id"`
		FullName string `json:"full_name"`
	} `json:"repo"`
}

func (p pull) key() string { return keyOfNumber(p.Number) }

func (p pull) request() source.PullRequest {
	// Gitea lets any reader open one with no branch, by a push to refs/for.
	branchless := p.Head.Label == "" && strings.HasPrefix(p.Head.Ref, "refs/pull/")
	return source.PullRequest{
		Number: p.Number, Title: p.Title, Author: p.User.Login, Branch: p.Head.Ref, TargetBranch: p.Base.Ref, HeadSHA: p.Head.SHA,
		Labels: namesOf(p.Labels), Fork: p.Head.Repo != p.Base.Repo || branchless,
	}
}

// mergeRequest is GitLab's.
type mergeRequest struct {
	Number int64  `json:"iid"`
	Title  string `json:"title"`
	Author struct {
		Username string `json:"username"`
	} `json:"author"`
	Labels        []string `json:"labels"`
	SHA           string   `json:"sha"`
	SourceBranch  string   `json:"source_branch"`
	TargetBranch  string   `json:"target_branch"`
	SourceProject int64    `json:"source_project_id"`
	TargetProject int64    `json:"target_project_id"`
	WebURL        string   `json:"web_url"`
}

func (m mergeRequest) key() string { return keyOfNumber(m.Number) }

func (m mergeRequest) request() source.PullRequest {
	return source.PullRequest{
		Number: m.Number, Title: m.Title, Author: m.Author.Username, Branch: m.SourceBranch, TargetBranch: m.TargetBranch, HeadSHA: m.SHA,
		Labels: m.Labels, Fork: m.SourceProject != m.TargetProject,
	}
}

// PullRequests lists those of a repo. What was read after since is not read again. A repo that is not found is a source.ErrNoRepo.
func (l *Lister) PullRequests(ctx context.Context, vault Vault, call source.PullRequestCall, since time.Time) (*source.PullRequests, error) {
	matches, err := compilePullFilters(call.Filters)
	if err != nil {
		return nil, err
	}
	at, err := vault.locate(call.ForgeTarget)
	if err != nil {
		return nil, err
	}
	all, repoURL, err := l.allPullRequests(ctx, vault, call, at, since)
	if isNotFound(err) {
		err = fmt.Errorf("%w: %w", source.ErrNoRepo, err)
	}
	if err != nil {
		return nil, fmt.Errorf("the pull requests of %s/%s: %w", at.site, at.Name, err)
	}
	if call.Forge == v1alpha1.ForgeGitLab {
		call.Labels = nil // It has gone by them itself, and knows None and Any.
	}
	found := choosePulls(all, call, matches)
	found.URL = repoURL
	return found, nil
}

func (l *Lister) allPullRequests(ctx context.Context, vault Vault, call source.PullRequestCall, at place, since time.Time) (all []source.PullRequest, repoURL string, err error) {
	byID := isID(call.ForgeTarget)
	switch {
	case call.Bounds != nil && byID:
		err = call.Bounds.Owner(at.spellings(""))
	case call.Bounds != nil:
		err = call.Bounds.Repo(at.spellings(at.Name))
	}
	if err != nil {
		return nil, "", err
	}
	s, err := l.begin(vault, call.ForgeTarget, at, since)
	if err != nil {
		return nil, "", err
	}
	defer s.Close()
	if call.Forge != v1alpha1.ForgeGitLab {
		pulls, err := list[pull](ctx, s, at.route()+"/pulls", url.Values{"state": {"open"}})
		return convert(pulls, pull.request), at.web.String(), err
	}
	query := url.Values{"state": {cmp.Or(call.State, "opened")}}
	if len(call.Labels) > 0 {
		query.Set("labels", strings.Join(call.Labels, ","))
	}
	requests, err := list[mergeRequest](ctx, s, at.route()+"/merge_requests", query)
	switch {
	case !byID:
		repoURL = at.web.String()
	case len(requests) > 0:
		// Only the answer says which project an ID is.
		repoURL = mergeRequestPage.ReplaceAllString(requests[0].WebURL, "")
		if name, onSite := strings.CutPrefix(repoURL, at.site+"/"); call.Bounds != nil && onSite {
			err = call.Bounds.Repo(at.spellings(name))
		} else if call.Bounds != nil {
			err = call.Bounds.Repo([]string{repoURL})
		}
	}
	return convert(requests, mergeRequest.request), repoURL, err
}

func convert[From, To any](items []From, each func(From) To) []To {
	converted := make([]To, len(items))
	for i, one := range items {
		converted[i] = each(one)
	}
	return converted
}

func choosePulls(all []source.PullRequest, call source.PullRequestCall, filters []pullFilter) *source.PullRequests {
	found := &source.PullRequests{}
	slices.SortFunc(all, func(a, b source.PullRequest) int { return cmp.Compare(b.Number, a.Number) })
	for _, one := range all {
		if !commitHash.MatchString(one.HeadSHA) {
			one.HeadSHA = ""
		}
		switch {
		case slices.ContainsFunc(call.Labels, func(wanted string) bool { return !slices.Contains(one.Labels, wanted) }),
			len(filters) > 0 && !slices.ContainsFunc(filters, func(filter pullFilter) bool { return filter.matches(one) }):
			found.Unmatched = append(found.Unmatched, one.Number)
		case one.Fork && !call.IncludeForks:
			found.Forks = append(found.Forks, one.Number)
		default:
			found.Chosen = append(found.Chosen, one)
		}
	}
	return found
}
