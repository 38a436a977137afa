package history

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/hubward/hubward/internal/limit"
)

const (
	// bookBytes keeps a log in one Secret, whose write alone is safe among several writers.
	bookBytes = 800 << 10
	// shownNames is how many names an answer gives, and how many an old entry keeps once room is short.
	shownNames = 10
	// An action joins a like one of the last actionsJoin, and a write joins those that began within writesJoin.
	actionsJoin = time.Minute
	writesJoin  = 10 * time.Minute
)

// book is the stored form of a journal.
type book struct {
	Format int `json:"format"`
	// Entries are in order of time.
	Entries []Entry `json:"entries"`
	// Dropped is the time of the latest entry that had to go.
	Dropped time.Time `json:"dropped,omitzero"`
	// Batches are the last few that were written, for a writer that does not know whether its own was.
	Batches []string `json:"batches,omitempty"`
}

// add reports whether an entry was news.
func (b *book) add(entry Entry) bool {
	if entry.Key != "" && (!entry.At.After(b.Dropped) || slices.ContainsFunc(b.Entries, func(other Entry) bool { return other.Key == entry.Key })) {
		return false
	}
	at := len(b.Entries)
	for i := at - 1; i >= 0 && entry.At.Sub(b.Entries[i].At) < writesJoin; i-- {
		if joined, joins := join(b.Entries[i], entry); joins && entry.Key == "" {
			entry, b.Entries, at = joined, slices.Delete(b.Entries, i, i+1), at-1
			break
		}
	}
	for at > 0 && b.Entries[at-1].At.After(entry.At) {
		at--
	}
	b.Entries = slices.Insert(b.Entries, at, entry)
	return true
}

// join makes one entry of two, where that loses no name of an app or a cluster.
func join(earlier, later Entry) (Entry, bool) {
	if earlier.By != later.By || earlier.Action != later.Action || earlier.Reason != later.Reason || earlier.AppSet != later.AppSet ||
		!slices.Equal(earlier.Projects, later.Projects) || !slices.Equal(earlier.Apps, later.Apps) || earlier.AppCount != later.AppCount {
		return later, false
	}
	if earlier.At.After(later.At) {
		later.At = earlier.At
	}
	if earlier.Objects != nil && later.Objects != nil {
		return joinWrites(earlier, later)
	}
	clusters := sorted(slices.Concat(earlier.Clusters, later.Clusters))
	if later.Brief == "" || later.ClusterCount == 0 || earlier.ClusterCount == 0 || later.Brief != earlier.Brief || later.At.Sub(earlier.At) >= actionsJoin ||
		len(clusters) != earlier.ClusterCount+later.ClusterCount || len(clusters) > limit.HistoryNames {
		return later, false
	}
	if later.Clusters, later.ClusterCount = clusters, len(clusters); later.Message != earlier.Message {
		later.Message = later.Brief
	}
	return later, true
}

func joinWrites(earlier, later Entry) (Entry, bool) {
	a, b := earlier.Objects, later.Objects
	if !slices.Equal(earlier.Clusters, later.Clusters) || a.Resource != b.Resource || a.Namespace != b.Namespace || later.At.Sub(a.Since) >= writesJoin {
		return later, false
	}
	names := sorted(slices.Concat(a.Names, b.Names))
	later.Objects = &Objects{
		Resource: a.Resource, Namespace: a.Namespace, Names: first(names, shownNames), More: a.More || b.More || len(names) > shownNames,
		Requests: a.Requests + b.Requests, Since: a.Since,
	}
	return later, true
}

// encode first makes the book fit. Long lists of names go before whole entries do.
func (b *book) encode() []byte {
	b.drop(len(b.Entries) - limit.HistoryEntries)
	for shortened := 0; ; {
		encoded, _ := json.Marshal(b) // It has only strings, numbers and times of this era.
		some := len(b.Entries)/8 + 1
		switch {
		case len(encoded) <= bookBytes:
			return encoded
		case shortened >= len(b.Entries):
			b.drop(some)
		default:
			for i := range first(b.Entries[shortened:], some) {
				b.Entries[shortened+i].keepNames(shownNames)
			}
			shortened += some
		}
	}
}

func (b *book) drop(count int) {
	if count > 0 {
		b.Dropped, b.Entries = b.Entries[count-1].At, b.Entries[count:]
	}
}
