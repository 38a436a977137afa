package generator

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func repositoryCall(ctx context.Context, spec v1alpha1.SCMProviderGenerator) (question source.RepositoryCall, err error) {
	if spec.CloneProtocol != "" && spec.CloneProtocol != "ssh" && spec.CloneProtocol != "https" {
		return question, document.FieldErrorf("cloneProtocol", "must be ssh or https, not %q", spec.CloneProtocol)
	}
	var target source.ForgeTarget
	switch {
	case spec.GitHub != nil:
		question.AllBranches, question.Archived = spec.GitHub.AllBranches, !spec.GitHub.ExcludeArchivedRepos
		target, err = onGitHub(spec.GitHub.GitHubServer, forgeField{"organization", spec.GitHub.Organization})
	case spec.GitLab != nil:
		group := spec.GitLab
		question.AllBranches, question.Archived, question.Topic = group.AllBranches, group.IncludeArchivedRepos, group.Topic
		question.Subgroups, question.Shared = group.IncludeSubgroups, group.IncludeSharedProjects == nil || *group.IncludeSharedProjects
		target, err = onGitLab(group.GitLabServer, forgeField{"group", group.Group})
	case spec.Gitea != nil:
		question.AllBranches, question.Archived = spec.Gitea.AllBranches, !spec.Gitea.ExcludeArchivedRepos
		target, err = onGitea(spec.Gitea.GiteaServer, forgeField{"owner", spec.Gitea.Owner})
	default:
		err = errNoProvider
	}
	if err == nil {
		question.ForgeCall, err = forgeCall(ctx, target, spec.RequeueAfterSeconds)
	}
	question.Filters, question.HTTPS = spec.Filters, spec.CloneProtocol == "https"
	return question, err
}

func (r *run) repositories(ctx context.Context, node *document.Node, rendered any, outer *Row) ([]*Row, error) {
	var spec v1alpha1.SCMProviderGenerator
	if err := document.Decode(rendered, &spec); err != nil {
		return nil, err
	}
	question, err := repositoryCall(ctx, spec)
	if err != nil {
		return nil, err
	}
	found, err := call(ctx, r, func() (*source.Repositories, error) { return r.Inputs.Repositories(ctx, question) })
	if err != nil {
		return nil, err
	}
	var rows []*Row
	for _, repo := range found.Chosen {
		for _, branch := range repo.Branches {
			rows = append(rows, repositoryRow(repo, branch))
		}
	}
	counts := []string{fmt.Sprintf("%s has %s with a row", question.Name, counted(len(found.Chosen), "repo", "repos"))}
	for _, left := range []struct {
		count int
		why   string
	}{{found.Unmatched, "that the filters leave out"}, {found.Archived, "archived"}, {found.Empty, "empty"}, {found.OutOfBounds, "outside the project's sourceRepos"}} {
		if left.count > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", left.count, left.why))
		}
	}
	summary := strings.Join(counts, ", ")
	if r.notef(node, outer, "%s", summary); len(rows) == 0 && outer == nil {
		r.warnf(node, "%s", summary)
	}
	return rows, nil
}

func repositoryRow(repo source.Repository, branch source.Branch) *Row {
	row := newRow(fmt.Sprintf("branch %s of %s/%s", branch.Name, repo.Organization, repo.Name), values.Map{
		"organization": repo.Organization, "repository": repo.Name, "repository_id": repo.ID, "url": repo.URL, "labels": strings.Join(repo.Labels, ","),
		"branch": branch.Name, "branchNormalized": values.Normalize(branch.Name),
		"sha": branch.Commit, "short_sha": shortened(branch.Commit, 8), "short_sha_7": shortened(branch.Commit, 7),
	})
	row.own.foreign = &foreign{tame: func() values.Map {
		name := cmp.Or(slugOf(branch.Name), tameWord)
		return values.Map{"repository": cmp.Or(slugOf(repo.Name), tameWord), "branch": name, "branchNormalized": name, "labels": tameWord}
	}}
	return row
}
