package publish

import (
	"context"
	"time"

	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/internal/kube/secretstore"
	"github.com/hubward/hubward/principal/internal/ledger"
	"github.com/hubward/hubward/principal/internal/wanted"
)

const (
	// ledgerSpacing keeps a fleet's first sync from writing the ledger once for each app.
	ledgerSpacing = time.Second
	flushTimeout  = 2 * time.Second
)

// ledgerKeeper keeps the guard's ledger in step with the agents' reports, and stored.
type ledgerKeeper struct {
	*Publisher
	ledger   *ledger.Ledger
	revision secretstore.Revision
	// absent says that the term found no ledger.
	absent bool
	// heard has the clusters whose reports this term has taken in.
	heard   map[string]bool
	counted bool
	unsaved bool
	savedAt time.Time
}

func loadLedger(ctx context.Context, publisher *Publisher) (*ledgerKeeper, error) {
	record, err := publisher.Store.Load(ctx, ledger.RecordName)
	if err != nil {
		return nil, err
	}
	stored, err := ledger.Decode(record.Content)
	if err != nil {
		return nil, err
	}
	absent := record.Content == nil
	return &ledgerKeeper{Publisher: publisher, ledger: stored, revision: record.Revision, absent: absent, unsaved: absent, heard: map[string]bool{}}, nil
}

// guard takes in the clusters that have reported, and returns what is guarded in a state. Moved says that
// the state's targets may differ from the last one's.
func (k *ledgerKeeper) guard(current, state *wanted.State, reported []string, moved bool) map[string][]string {
	recount := map[string]bool{}
	for _, cluster := range reported {
		report := k.Roster.Get(cluster)
		if !report.KnowsItsApps() {
			continue
		}
		if k.heard[cluster] = true; k.ledger.Record(cluster, report.Apps()) {
			recount[cluster], k.unsaved = true, true
		}
	}
	for _, cluster := range k.ledger.Clusters() {
		if _, recorded := k.Caches.Clusters.Get(cluster); !recorded {
			k.ledger.Record(cluster, nil)
			recount[cluster], k.unsaved = true, true
		} else if moved || !k.counted {
			recount[cluster] = true
		}
	}
	k.counted = true
	for cluster := range recount {
		k.ledger.Recount(cluster, fates(state, cluster))
	}
	renamed := gainsEmptySet(current, state)
	stands := func(appSet string) bool { return shouldHaveApps(state.Result.AppSets[appSet], renamed) }
	return k.ledger.Guarded(state.Result.Guard, stands, state.Release.Guarded)
}

// shouldHaveApps reports whether it looks like a slip that a set, which may be gone, loses all its apps. The last pull request may simply have closed.
func shouldHaveApps(set *evaluate.AppSet, renamed bool) bool {
	if set == nil {
		return renamed
	}
	return !set.PullRequests
}

// gainsEmptySet reports whether a new AppSet gives no app, which may be one that has gone, under a new name and with a stale pattern.
func gainsEmptySet(current, next *wanted.State) bool {
	if !current.Evaluated() || current.Result == next.Result {
		return false
	}
	for name, set := range next.Result.AppSets {
		if set.Empty && !set.Ephemeral && !set.PullRequests && current.Result.AppSets[name] == nil {
			return true
		}
	}
	return false
}

// fates counts a removal from when it is wanted, whichever gate still keeps it from the cluster.
func fates(state *wanted.State, cluster string) func(app, appSet string) ledger.Fate {
	targets := state.Eventual(cluster, nil)
	return func(app, appSet string) ledger.Fate {
		switch target := targets.Of(app, appSet); {
		case target.Wanted != nil && state.Rollout(target.AppSet).Withdraws(cluster, app):
			return ledger.Goes
		case target.Wanted != nil:
			return ledger.Stays
		case target.Removed():
			return ledger.Goes
		default:
			return ledger.Unknown
		}
	}
}

// saveIfDue returns when to call it again, if there is anything left to save. It is urgent when the guard has
// changed, since the next leader keeps a cluster guarded only for apps that the stored ledger has.
func (k *ledgerKeeper) saveIfDue(ctx context.Context, now time.Time, urgent bool) (again time.Time) {
	if k.unsaved && (urgent || now.Sub(k.savedAt) >= ledgerSpacing) {
		k.savedAt = now
		k.save(ctx)
	}
	if k.unsaved {
		return k.savedAt.Add(ledgerSpacing)
	}
	return time.Time{}
}

// flush saves what is left as a term ends.
func (k *ledgerKeeper) flush(ctx context.Context) {
	if k.unsaved {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), flushTimeout)
		defer cancel()
		k.save(ctx)
	}
}

func (k *ledgerKeeper) save(ctx context.Context) {
	content, err := k.ledger.Encode()
	if err == nil {
		k.revision, err = k.Store.Save(ctx, ledger.RecordName, content, k.revision)
	}
	if secretstore.IsStale(err) {
		// The last leader's parting write; this one's reports are the newer.
		if record, err := k.Store.Load(ctx, ledger.RecordName); err == nil {
			k.revision = record.Revision
		}
	}
	if k.unsaved = err != nil; k.unsaved && ctx.Err() == nil {
		k.Log.WithError(err).Warn("Cannot store the list of applied apps; trying again")
	}
}
