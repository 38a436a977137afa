package v1alpha1

// PullRequestGenerator gives a row for each open pull request of a repo. It has one of github, gitlab and gitea.
type PullRequestGenerator struct {
	RowOptions `json:",inline"`

	GitHub *GitHubPullRequests `json:"github,omitempty"`
	GitLab *GitLabPullRequests `json:"gitlab,omitempty"`
	Gitea  *GiteaPullRequests  `json:"gitea,omitempty"`
	// Filters, if there are any, keep the pull requests that match one of them.
	Filters []PullRequestFilter `json:"filters,omitempty"`
	// IncludeForks gives rows to pull requests from forks too, which anyone who can read the repo may open.
	IncludeForks *bool `json:"includeForks,omitempty"`
	// ContinueOnRepoNotFoundError takes a repo that is not found for one with no pull requests, unless it had some.
	ContinueOnRepoNotFoundError bool `json:"continueOnRepoNotFoundError,omitempty"`
	// RequeueAfterSeconds is how often the forge is asked again. Default 1800.
	RequeueAfterSeconds *int64 `json:"requeueAfterSeconds,omitempty"`
}

// PullRequestFilter matches a pull request if all its regular expressions do.
type PullRequestFilter struct {
	BranchMatch       *string `json:"branchMatch,omitempty"`
	TargetBranchMatch *string `json:"targetBranchMatch,omitempty"`
	TitleMatch        *string `json:"titleMatch,omitempty"`
}

// ForgeServer is how a generator reaches a forge.
type ForgeServer struct {
	// API is the forge's address. It defaults to github.com or gitlab.com, and is required for Gitea.
	API string `json:"api,omitempty"`
	// TokenRef defaults to the login in the repo's repository Secret.
	TokenRef *TokenRef `json:"tokenRef,omitempty"`
}

// TokenRef names a key of a Secret in the principal's namespace. The Secret says which forge it is for.
type TokenRef struct {
	SecretName string `json:"secretName"`
	Key        string `json:"key"`
}

// CARef names a key of a ConfigMap in the principal's namespace, which has certificate authorities in PEM.
type CARef struct {
	ConfigMapName string `json:"configMapName"`
	Key           string `json:"key"`
}

// GitHubServer is how a generator reaches GitHub or GitHub Enterprise.
type GitHubServer struct {
	ForgeServer `json:",inline"`

	// AppSecretName names the Secret of a GitHub App, and wins over tokenRef.
	AppSecretName string `json:"appSecretName,omitempty"`
}

// GitLabServer is how a generator reaches GitLab.
type GitLabServer struct {
	ForgeServer `json:",inline"`

	// Insecure takes any certificate. Where a token is sent, its Secret must say so too.
	Insecure bool   `json:"insecure,omitempty"`
	CARef    *CARef `json:"caRef,omitempty"`
}

// GiteaServer is how a generator reaches Gitea or Forgejo.
type GiteaServer struct {
	ForgeServer `json:",inline"`

	// Insecure takes any certificate. Where a token is sent, its Secret must say so too.
	Insecure bool `json:"insecure,omitempty"`
}

// GitHubPullRequests are those of a repo on GitHub.
type GitHubPullRequests struct {
	GitHubServer `json:",inline"`

	Owner string `json:"owner"`
	Repo  string `json:"repo"`
	// Labels must all be on a pull request.
	Labels []string `json:"labels,omitempty"`
}

// GitLabPullRequests are the merge requests of a project on GitLab.
type GitLabPullRequests struct {
	GitLabServer `json:",inline"`

	// Project is the project's path or its ID.
	Project string `json:"project"`
	// Labels must all be on a merge request.
	Labels []string `json:"labels,omitempty"`
	// PullRequestState is opened, closed, merged, locked or all. Default opened.
	PullRequestState string `json:"pullRequestState,omitempty"`
}

// GiteaPullRequests are those of a repo on Gitea.
type GiteaPullRequests struct {
	GiteaServer `json:",inline"`

	Owner string `json:"owner"`
	Repo  string `json:"repo"`
	// Labels must all be on a pull request.
	Labels []string `json:"labels,omitempty"`
}

// SCMProviderGenerator gives a row for each repo of an organization, or for each of their branches. It has one of
// github, gitlab and gitea.
type SCMProviderGenerator struct {
	RowOptions `json:",inline"`

	GitHub *GitHubRepositories `json:"github,omitempty"`
	GitLab *GitLabRepositories `json:"gitlab,omitempty"`
	Gitea  *GiteaRepositories  `json:"gitea,omitempty"`
	// Filters that look at a branch or at paths choose among branches, and the others among repos. A row must match one of each kind that there is.
	Filters []RepositoryFilter `json:"filters,omitempty"`
	// CloneProtocol is that of the key url: ssh or https. Default ssh.
	CloneProtocol string `json:"cloneProtocol,omitempty"`
	// RequeueAfterSeconds is how often the forge is asked again. Default 1800.
	RequeueAfterSeconds *int64 `json:"requeueAfterSeconds,omitempty"`
}

// RepositoryFilter matches a branch of a repo if all its fields do.
type RepositoryFilter struct {
	// RepositoryMatch is a regular expression for the repo's name.
	RepositoryMatch *string `json:"repositoryMatch,omitempty"`
	// LabelMatch is a regular expression for one of the repo's topics, or on Gitea its issue labels.
	LabelMatch *string `json:"labelMatch,omitempty"`
	// BranchMatch is a regular expression for the branch's name.
	BranchMatch     *string  `json:"branchMatch,omitempty"`
	PathsExist      []string `json:"pathsExist,omitzero"`
	PathsDoNotExist []string `json:"pathsDoNotExist,omitzero"`
}

// GitHubRepositories are those of an organization on GitHub.
type GitHubRepositories struct {
	GitHubServer `json:",inline"`

	Organization string `json:"organization"`
	// AllBranches gives a row for every branch, and not only for the default one.
	AllBranches          bool `json:"allBranches,omitempty"`
	ExcludeArchivedRepos bool `json:"excludeArchivedRepos,omitempty"`
}

// GitLabRepositories are the projects of a group on GitLab.
type GitLabRepositories struct {
	GitLabServer `json:",inline"`

	// Group is the group's path or its ID.
	Group string `json:"group"`
	// AllBranches gives a row for every branch, and not only for the default one.
	AllBranches      bool `json:"allBranches,omitempty"`
	IncludeSubgroups bool `json:"includeSubgroups,omitempty"`
	// IncludeSharedProjects defaults to true.
	IncludeSharedProjects *bool `json:"includeSharedProjects,omitempty"`
	IncludeArchivedRepos  bool  `json:"includeArchivedRepos,omitempty"`
	// Topic keeps the projects that have it.
	Topic string `json:"topic,omitempty"`
}

// GiteaRepositories are those of an organization on Gitea.
type GiteaRepositories struct {
	GiteaServer `json:",inline"`

	Owner string `json:"owner"`
	// AllBranches gives a row for every branch, and not only for the default one.
	AllBranches          bool `json:"allBranches,omitempty"`
	ExcludeArchivedRepos bool `json:"excludeArchivedRepos,omitempty"`
}
