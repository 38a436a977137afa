package limit

import "time"

const (
	// HistoryRevisions is how many contents of each app an agent remembers, and how many changes of each AppSet the hub does.
	HistoryRevisions = 20
	// HistoryRepairs is how many undone hand edits of each app an agent remembers.
	HistoryRepairs = 10
	// HistoryRemovedApps is how many removed apps an agent keeps the history of.
	HistoryRemovedApps = 50
	// HistoryChanges is how many changes the hub remembers in all. It drops the oldest first.
	HistoryChanges = 2000
	// HistorySetChanges is how many changes the hub remembers, when each counts once for every AppSet and App that it touched.
	HistorySetChanges = 20000
	// HistoryGoneTime is how long the hub remembers the changes of an AppSet or App that is gone.
	HistoryGoneTime = 30 * 24 * time.Hour
	// HistoryEntries is how many entries the hub keeps of each of these: people's actions, its own events, and writes through the proxy.
	HistoryEntries = 1000
	// HistoryNames is how many clusters, and how many apps, one action names. The rest are counted.
	HistoryNames = 1000
	// HistoryInputsBytes is how much of earlier changes' pinned inputs the hub keeps for rollbacks, before compression.
	HistoryInputsBytes = 64 << 20
	// HistoryTextBytes is the longest subject, author or reason in the history. A longer one is cut.
	HistoryTextBytes = 256
	// HistoryAgents is how many agents the hub asks for their history at a time, and the most whose undone hand edits one timeline has.
	HistoryAgents = 32
	// HistoryClusters is how many clusters the history of one app covers in one answer.
	HistoryClusters = 2000
)
