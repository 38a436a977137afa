package limit

const (
	// AllowedSignersBytes is the largest file of allowed signers.
	AllowedSignersBytes = 4 << 20
	// SignedCommitBytes is the largest commit, with its message, whose signature is checked.
	SignedCommitBytes = 4 << 20
	// SignedHistoryCommits is how many commits are searched to tell whether a signed head comes before or after the one that is followed.
	SignedHistoryCommits = 200
)
