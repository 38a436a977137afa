// Package comment keeps a CI job's one comment on its pull request.
package comment

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"

	"github.com/hubward/hubward/internal/source/forge"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// ErrNoPullRequest is for a command that runs where there is nothing to comment on.
var ErrNoPullRequest = errors.New("this is no job of a pull request")

var pullRef = regexp.MustCompile(`^refs/pull/(\d+)/`)

// Job is what a CI system says of the job that runs.
type Job struct {
	// Fork says that the pull request comes from another repo, whose jobs are not meant to write.
	Fork bool
	// Workspace is the directory that the job checks out into.
	Workspace string

	repo   forge.Repo
	number int64
	// name is the same in every run, and run is greater in a later one.
	name   string
	run    int64
	commit string

	token, caFile string
	// advice says how the job gets a token that may comment.
	advice string
}

// FindJob reads the variables of GitHub Actions, GitLab CI or Gitea Actions.
func FindJob(env func(string) string) (Job, error) {
	switch {
	case env("GITLAB_CI") != "":
		return gitLabJob(env)
	case env("GITHUB_ACTIONS")+env("GITEA_ACTIONS")+env("FORGEJO_ACTIONS") != "":
		return actionsJob(env)
	}
	return Job{}, fmt.Errorf("%w: none of GITHUB_ACTIONS, GITLAB_CI and GITEA_ACTIONS is set; -o markdown prints the comment", ErrNoPullRequest)
}

func gitLabJob(env func(string) string) (Job, error) {
	project := cmp.Or(env("CI_MERGE_REQUEST_PROJECT_ID"), env("CI_PROJECT_ID"))
	job := Job{
		Fork: cmp.Or(env("CI_MERGE_REQUEST_SOURCE_PROJECT_ID"), project) != project, Workspace: env("CI_PROJECT_DIR"),
		repo:   forge.Repo{Forge: v1alpha1.ForgeGitLab, API: strings.TrimRight(env("CI_API_V4_URL"), "/"), Name: project},
		number: numberOf(env("CI_MERGE_REQUEST_IID")), name: env("CI_JOB_NAME"), run: numberOf(env("CI_PIPELINE_ID")),
		commit: cmp.Or(env("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA"), env("CI_COMMIT_SHA")),
		token:  strings.TrimSpace(env("GITLAB_TOKEN")), caFile: env("CI_SERVER_TLS_CA_FILE"),
		advice: "set GITLAB_TOKEN to an access token with the scope api and the role Reporter, in a variable that is masked and not protected; CI_JOB_TOKEN cannot comment",
	}
	if job.token == env("CI_JOB_TOKEN") {
		job.token = ""
	}
	switch {
	case job.number == 0:
		return job, fmt.Errorf(`%w: CI_MERGE_REQUEST_IID is not set; give the job the rule if: $CI_PIPELINE_SOURCE == "merge_request_event"`, ErrNoPullRequest)
	case job.repo.API == "" || project == "":
		return job, errors.New("CI_API_V4_URL and CI_MERGE_REQUEST_PROJECT_ID must be set")
	}
	return job, nil
}

// actionsJob serves Gitea too, which sets GitHub's variables.
func actionsJob(env func(string) string) (Job, error) {
	job := Job{
		Workspace: env("GITHUB_WORKSPACE"),
		repo:      forge.Repo{Forge: v1alpha1.ForgeGitHub, API: strings.TrimRight(env("GITHUB_API_URL"), "/"), Name: env("GITHUB_REPOSITORY")},
		name:      env("GITHUB_WORKFLOW") + "/" + env("GITHUB_JOB"), run: numberOf(env("GITHUB_RUN_ID")),
		token:  strings.TrimSpace(cmp.Or(env("GITHUB_TOKEN"), env("GH_TOKEN"))),
		advice: "give the step GITHUB_TOKEN: ${{ github.token }} in its env, and the job the permission pull-requests: write",
	}
	if env("GITEA_ACTIONS")+env("FORGEJO_ACTIONS") != "" || strings.HasSuffix(job.repo.API, "/api/v1") {
		// GH_TOKEN would be for GitHub itself.
		job.repo.Forge, job.token = v1alpha1.ForgeGitea, strings.TrimSpace(cmp.Or(env("GITEA_TOKEN"), env("GITHUB_TOKEN")))
		job.advice = "give the step GITEA_TOKEN: ${{ secrets.GITEA_TOKEN }} in its env, or an access token with the scopes write:issue and read:user"
	}
	if ref := pullRef.FindStringSubmatch(env("GITHUB_REF")); ref != nil {
		job.number = numberOf(ref[1])
	}
	switch err := job.readEvent(env("GITHUB_EVENT_PATH")); {
	case job.number == 0 && err != nil:
		return job, fmt.Errorf("GITHUB_EVENT_PATH: %w", err)
	case job.number == 0:
		return job, fmt.Errorf("%w: its event has none; run the workflow on: pull_request", ErrNoPullRequest)
	case job.repo.API == "" || job.repo.Name == "":
		return job, errors.New("GITHUB_API_URL and GITHUB_REPOSITORY must be set")
	}
	return job, nil
}

func (j *Job) readEvent(path string) error {
	if path == "" {
		return nil
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var event struct {
		Pull struct {
			Number int64
			Head   struct {
				SHA  string
				Repo struct {
					Name string `json:"full_name"`
				}
			}
		} `json:"pull_request"`
	}
	err = json.Unmarshal(content, &event)
	head := event.Pull.Head
	j.number, j.commit, j.Fork = cmp.Or(event.Pull.Number, j.number), head.SHA, head.Repo.Name != "" && !strings.EqualFold(head.Repo.Name, j.repo.Name)
	return err
}

// numberOf returns 0 for anything but a positive number.
func numberOf(text string) int64 {
	number, _ := strconv.ParseInt(text, 10, 64)
	return max(number, 0)
}
