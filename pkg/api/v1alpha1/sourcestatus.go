package v1alpha1

// SourceStatus says how far the hub has got with one git repo, and with a commit of it if one was asked about.
type SourceStatus struct {
	// Revisions are those of the repo that the chosen apps read. There are none if no such app is known to read it.
	Revisions []SourceRevision `json:"revisions"`
	// Pending says that the hub has yet to learn of some apps, which may read the repo too.
	Pending bool `json:"pending,omitempty"`
	// Evaluated says that some revision has the commit, and that none is due to get it. The rest of the status is
	// then about the apps of those that have it.
	Evaluated bool `json:"evaluated"`
	// Errors counts those of the status's problems that are errors in these apps, or in the documents that make them.
	Errors int `json:"errors,omitempty"`
}

// SourceRevision is a branch, tag, range of tags or commit that apps or their documents are read from.
type SourceRevision struct {
	RepoURL string `json:"repoURL,omitempty"`
	// Revision is empty for the default branch, and for what the hub follows of the control repo.
	Revision string `json:"revision,omitempty"`
	// Commit is the one that the hub has evaluated. It is empty while the revision cannot be read.
	Commit string `json:"commit,omitempty"`
	// HasCommit says that this is the commit which was asked about, or descends from it.
	HasCommit bool `json:"hasCommit"`
	// Due says that it has that commit on the server, or may have, and that the hub has yet to evaluate it.
	Due bool `json:"due,omitempty"`
	// Message says why the revision or its history cannot be read, if so.
	Message string `json:"message,omitempty"`
}
