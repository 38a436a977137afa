package source

import (
	"errors"
	"time"

	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// ErrNoRepo says that a forge was reached and does not show the repo, which may yet be there for another token.
var ErrNoRepo = errors.New("the repo was not found, or is empty")

// ForgeTarget is a repo or an organization, and the way to it, as a generator names them.
type ForgeTarget struct {
	Forge v1alpha1.Forge `json:"forge"`
	API   string         `json:"api,omitempty"`
	// Name is OWNER/REPO or OWNER. On GitLab it is any path, or an ID.
	Name      string            `json:"name"`
	Token     v1alpha1.TokenRef `json:"token,omitzero"`
	AppSecret string            `json:"appSecret,omitempty"`
	CA        v1alpha1.CARef    `json:"ca,omitzero"`
	Insecure  bool              `json:"insecure,omitempty"`
	// Project is the one whose Secrets count.
	Project string `json:"project,omitempty"`
}

// RepoBounds keep a team's generator within its repos. Each function takes the URLs of one thing.
type RepoBounds struct {
	// ID is equal for bounds that give the same answers.
	ID string `json:"id"`
	// Repo refuses a repo, and Owner an organization or a server in which no repo can be within bounds.
	Repo  func(urls []string) error `json:"-"`
	Owner func(urls []string) error `json:"-"`
}

// ForgeCall is what every question to a forge has. It names no AppSet, so that equal generators ask one question.
type ForgeCall struct {
	ForgeTarget

	// Bounds is nil for the platform's documents.
	Bounds       *RepoBounds   `json:"bounds,omitempty"`
	RequeueAfter time.Duration `json:"requeueAfter"`
}

// PullRequestCall asks for the pull requests of a repo.
type PullRequestCall struct {
	ForgeCall

	Labels []string `json:"labels,omitempty"`
	// State is GitLab's.
	State        string                       `json:"state,omitempty"`
	Filters      []v1alpha1.PullRequestFilter `json:"filters,omitempty"`
	IncludeForks bool                         `json:"includeForks,omitempty"`
	// MayBeMissing makes ErrNoRepo an answer, for a repo that had no rows.
	MayBeMissing bool `json:"mayBeMissing,omitempty"`
}

// PullRequests is a forge's answer. It is pinned, and so has nothing that changes while the rows do not.
type PullRequests struct {
	// URL is the repo's over HTTP. It is empty where only an ID is known.
	URL string `json:"url,omitempty"`
	// Chosen has the newest first.
	Chosen []PullRequest `json:"chosen,omitempty"`
	// Forks are the numbers of those that are left out only for coming from a fork, and Unmatched of those that the labels or filters leave out.
	Forks     []int64 `json:"forks,omitempty"`
	Unmatched []int64 `json:"unmatched,omitempty"`
	// Missing says that the repo was not found, and need not be.
	Missing bool `json:"missing,omitempty"`
}

// PullRequest is what a row is made of. Its text is a stranger's.
type PullRequest struct {
	Number       int64  `json:"number"`
	Title        string `json:"title"`
	Author       string `json:"author"`
	Branch       string `json:"branch"`
	TargetBranch string `json:"targetBranch"`
	// HeadSHA is empty while the forge has none to give.
	HeadSHA string   `json:"headSHA"`
	Labels  []string `json:"labels,omitempty"`
	Fork    bool     `json:"fork,omitempty"`
}

// PullRequestRef is a pull request at one commit, and the way to its forge.
type PullRequestRef struct {
	Repo ForgeTarget
	// URL is as in PullRequests.
	URL     string
	Number  int64
	Branch  string
	HeadSHA string
}

// RepositoryCall asks for the repos of an organization.
type RepositoryCall struct {
	ForgeCall

	Filters     []v1alpha1.RepositoryFilter `json:"filters,omitempty"`
	HTTPS       bool                        `json:"https,omitempty"`
	AllBranches bool                        `json:"allBranches,omitempty"`
	Archived    bool                        `json:"archived,omitempty"`
	// These three are GitLab's.
	Subgroups bool   `json:"subgroups,omitempty"`
	Shared    bool   `json:"shared,omitempty"`
	Topic     string `json:"topic,omitempty"`
}

// Repositories is a forge's answer, which is pinned as PullRequests is.
type Repositories struct {
	// Chosen are sorted by their names.
	Chosen []Repository `json:"chosen,omitempty"`
	// These count the repos that give no row.
	Archived    int `json:"archived,omitempty"`
	Empty       int `json:"empty,omitempty"`
	Unmatched   int `json:"unmatched,omitempty"`
	OutOfBounds int `json:"outOfBounds,omitempty"`
	// Anonymous says that there was no login to ask with.
	Anonymous bool `json:"anonymous,omitempty"`
}

// Repository is a repo and those of its branches that give rows.
type Repository struct {
	ID           int64    `json:"id"`
	Organization string   `json:"organization"`
	Name         string   `json:"name"`
	URL          string   `json:"url"`
	Labels       []string `json:"labels,omitempty"`
	Branches     []Branch `json:"branches"`
}
