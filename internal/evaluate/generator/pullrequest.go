package generator

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

var mergeRequestStates = []string{"", "opened", "closed", "merged", "locked", "all"}

func pullRequestCall(ctx context.Context, spec v1alpha1.PullRequestGenerator) (question source.PullRequestCall, err error) {
	var target source.ForgeTarget
	switch {
	case spec.GitHub != nil:
		question.Labels = spec.GitHub.Labels
		target, err = onGitHub(spec.GitHub.GitHubServer, forgeField{"owner", spec.GitHub.Owner}, forgeField{"repo", spec.GitHub.Repo})
	case spec.GitLab != nil:
		if question.Labels, question.State = spec.GitLab.Labels, spec.GitLab.PullRequestState; !slices.Contains(mergeRequestStates, question.State) {
			return question, document.FieldErrorf("gitlab.pullRequestState", "must be opened, closed, merged, locked or all, not %q", question.State)
		}
		target, err = onGitLab(spec.GitLab.GitLabServer, forgeField{"project", spec.GitLab.Project})
	case spec.Gitea != nil:
		question.Labels = spec.Gitea.Labels
		target, err = onGitea(spec.Gitea.GiteaServer, forgeField{"owner", spec.Gitea.Owner}, forgeField{"repo", spec.Gitea.Repo})
	default:
		err = errNoProvider
	}
	if err == nil {
		question.ForgeCall, err = forgeCall(ctx, target, spec.RequeueAfterSeconds)
	}
	question.Filters, question.MayBeMissing = spec.Filters, spec.ContinueOnRepoNotFoundError
	question.IncludeForks = spec.IncludeForks != nil && *spec.IncludeForks
	return question, err
}

func (r *run) pullRequests(ctx context.Context, node *document.Node, rendered any, outer *Row) ([]*Row, error) {
	var spec v1alpha1.PullRequestGenerator
	if err := document.Decode(rendered, &spec); err != nil {
		return nil, err
	}
	question, err := pullRequestCall(ctx, spec)
	if err != nil {
		return nil, err
	}
	found, err := call(ctx, r, func() (*source.PullRequests, error) { return r.Inputs.PullRequests(ctx, question) })
	if err != nil {
		return nil, err
	}
	rows := make([]*Row, len(found.Chosen))
	for i, one := range found.Chosen {
		rows[i] = r.pullRequestRow(node, one, &source.PullRequestRef{Repo: question.ForgeTarget, URL: found.URL, Number: one.Number, Branch: one.Branch, HeadSHA: one.HeadSHA})
	}
	if found.Missing {
		r.warnf(node, "the repo %s is not found, and so gives no rows", question.Name)
		r.notef(node, outer, "the repo %s is not found, and so gives no rows", question.Name)
		return nil, nil
	}
	if len(found.Forks) > 0 && spec.IncludeForks == nil {
		r.warnf(node, "%s of %s left out for coming from a fork; in the pullRequest generator, includeForks: true lets anyone who can open one deploy, and false ends this warning",
			counted(len(found.Forks), "pull request", "pull requests"), question.Name)
	}
	if r.Note != nil {
		r.noteLeftOut(node, outer, question.Name, found.Forks, "comes from a fork, and includeForks is not true")
		r.noteLeftOut(node, outer, question.Name, found.Unmatched, "does not match the labels or the filters")
		r.notef(node, outer, "%s has %s with a row", question.Name, counted(len(rows), "pull request", "pull requests"))
	}
	return rows, nil
}

// noteLeftOut knows only the numbers, so a note is about an app only where its name follows from that.
func (r *run) noteLeftOut(node *document.Node, outer *Row, repo string, numbers []int64, why string) {
	for _, number := range numbers {
		r.notef(node, r.within(outer, newRow("", values.Map{"number": strconv.FormatInt(number, 10)})), "pull request %d of %s %s", number, repo, why)
	}
}

func (r *run) pullRequestRow(node *document.Node, one source.PullRequest, ref *source.PullRequestRef) *Row {
	keys := values.Map{
		"number": strconv.FormatInt(one.Number, 10), "title": one.Title, "author": one.Author,
		"branch": one.Branch, "branch_slug": slugOf(one.Branch), "target_branch": one.TargetBranch, "target_branch_slug": slugOf(one.TargetBranch),
	}
	if r.dialect.Texts != nil {
		keys["labels"] = r.dialect.Texts(one.Labels)
	}
	label := fmt.Sprintf("pull request %d of %s", one.Number, ref.Repo.Name)
	var row *Row
	if one.HeadSHA == "" {
		row = failedRow(label, keys, node.Errorf("the forge gives no head commit for %s", label))
	} else {
		keys["head_sha"], keys["head_short_sha"], keys["head_short_sha_7"] = one.HeadSHA, shortened(one.HeadSHA, 8), shortened(one.HeadSHA, 7)
		row = newRow(label, keys)
	}
	row.own.foreign = &foreign{pull: ref, tame: func() values.Map {
		tame := values.Map{}
		for _, key := range []string{"title", "author", "branch", "branch_slug", "target_branch", "target_branch_slug"} {
			tame[key] = cmp.Or(slugOf(values.Text(keys[key])), tameWord)
		}
		if r.dialect.Texts != nil {
			tame["labels"] = r.dialect.Texts([]string{tameWord})
		}
		return tame
	}}
	return row
}
