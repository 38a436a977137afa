package limit

import "time"

const (
	// ForgeListItems is the most pull requests, repos or branches that one generator reads from a forge.
	ForgeListItems = 10_000
	// ForgeRequestTime is how long a forge has to answer one of a generator's requests.
	ForgeRequestTime = 30 * time.Second
	// ForgePauseTime is the longest wait for a forge's rate limit during a listing; a longer one holds the AppSet until it is over.
	ForgePauseTime = 5 * time.Second
	// ForgeListAttempts is how often a list that changes between its pages is read before the AppSet is held.
	ForgeListAttempts = 3
)
