package limit

const (
	// UnconfirmedOwners is the most names of removed apps whose project the hub remembers for the sake of clusters that it has not heard from; it remembers all that some agent reports.
	UnconfirmedOwners = 2000
	// SourceHistory is how many commits back from the evaluated one `hubward wait --source` looks for its own.
	SourceHistory = 100
	// SourceHistoryCommits is the most commits that this search visits, across all merged branches.
	SourceHistoryCommits = 20_000
)
