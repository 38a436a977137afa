package source

import "github.com/hubward/hubward/internal/kube/mask"

// File is a file of a repo. RepoURL is empty for the control repo.
type File struct {
	RepoURL, Revision, Path string
	// Project is the one for which the repo was read, where that matters.
	Project string
	// Unended marks, among blank files, one that instead ends in the middle of a line, and so may have been cut off.
	Unended bool
}

// String names the file at whichever revision, and with no credentials.
func (f File) String() string {
	if f.RepoURL == "" {
		return f.Path
	}
	return f.Path + " of " + mask.URL(f.RepoURL)
}
