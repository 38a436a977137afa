package argo

import "github.com/hubward/hubward/pkg/api/v1alpha1"

type pullRequestSpec struct {
	GitHub                      *v1alpha1.GitHubPullRequests `json:"github"`
	GitLab                      *v1alpha1.GitLabPullRequests `json:"gitlab"`
	Gitea                       *v1alpha1.GiteaPullRequests  `json:"gitea"`
	Filters                     []v1alpha1.PullRequestFilter `json:"filters"`
	ContinueOnRepoNotFoundError bool                         `json:"continueOnRepoNotFoundError"`
	RequeueAfterSeconds         *int64                       `json:"requeueAfterSeconds"`
	Values                      map[string]string            `json:"values"`
	Template                    *application                 `json:"template"`
	// IncludeForks is Hubward's own.
	IncludeForks *bool `json:"includeForks"`

	Bitbucket       any `json:"bitbucket"`
	BitbucketServer any `json:"bitbucketServer"`
	AzureDevOps     any `json:"azuredevops"`
}

type scmProviderSpec struct {
	GitHub              *v1alpha1.GitHubRepositories `json:"github"`
	GitLab              *v1alpha1.GitLabRepositories `json:"gitlab"`
	Gitea               *v1alpha1.GiteaRepositories  `json:"gitea"`
	Filters             []v1alpha1.RepositoryFilter  `json:"filters"`
	CloneProtocol       string                       `json:"cloneProtocol"`
	RequeueAfterSeconds *int64                       `json:"requeueAfterSeconds"`
	Values              map[string]string            `json:"values"`
	Template            *application                 `json:"template"`

	Bitbucket       any `json:"bitbucket"`
	BitbucketServer any `json:"bitbucketServer"`
	AzureDevOps     any `json:"azureDevOps"`
	AWSCodeCommit   any `json:"awsCodeCommit"`
}
