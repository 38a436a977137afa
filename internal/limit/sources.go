package limit

import "time"

const (
	// RepoFileBytes is the largest file that can be read from a repo.
	RepoFileBytes = 32 << 20
	// RepoDepth is the deepest that directories may nest in a repo.
	RepoDepth = 128
	// LinksInPath is the most symbolic links that are followed in one path.
	LinksInPath = 40
	// RepoListTime is how long a git server may take to list its branches and tags.
	RepoListTime = 30 * time.Second
	// RepoFetchTime is how long one fetch from a git server may take.
	RepoFetchTime = 5 * time.Minute
	// RepoFetchBytes is the most that one fetch from a git server may transfer.
	RepoFetchBytes = 2 << 30
)
