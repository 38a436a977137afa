package history

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/changelog"
	"github.com/hubward/hubward/principal/internal/summary"
)

const agentsPart = "the contents, their outcomes and the hand edits that were undone"

// OnCluster returns the past of the one app on the one cluster that a query's filter names.
func (s *Store) OnCluster(ctx context.Context, query Query, ask AskHistory) (*v1alpha1.AppHistory, error) {
	all, err := s.read(ctx, query)
	if err != nil {
		return nil, err
	}
	v := newSight(query)
	pasts := askAgents(ctx, query.Fleet, ask, []placement{{v.Clusters[0], v.Apps[0]}}, appPatience)
	all.markFailedWaves(v, pasts)
	found := &v1alpha1.AppHistory{App: v.Apps[0], Cluster: v.Clusters[0], Revisions: v.revisions(pasts[0])}
	all.complete(found, v, pasts)
	return found, nil
}

// AcrossClusters returns the past of the apps of the one name or glob that a query's filter has.
func (s *Store) AcrossClusters(ctx context.Context, query Query, ask AskHistory) (*v1alpha1.AppHistory, error) {
	all, err := s.read(ctx, query)
	if err != nil {
		return nil, err
	}
	v := newSight(query)
	pasts := askAgents(ctx, query.Fleet, ask, all.placements(query), appPatience)
	all.markFailedWaves(v, pasts)
	for i := range pasts {
		pasts[i].Revisions = v.revisions(pasts[i])
	}
	found := &v1alpha1.AppHistory{App: v.Apps[0], Revisions: spread(pasts)}
	all.complete(found, v, pasts)
	return found, nil
}

// placements returns where the chosen apps are, and where they were until they were removed.
func (r *records) placements(query Query) (all []placement) {
	query.Fleet.Each(query.Filter, func(cluster *summary.Cluster) {
		for i := range cluster.All {
			all = append(all, placement{cluster.Name, cluster.All[i].Name})
		}
	})
	v := newSight(Query{Fleet: query.Fleet, Filter: query.Filter})
	for _, change := range r.changes.Changes {
		for _, part := range v.parts(r.changes, change) {
			if part.Effect != changelog.Removed || part.Sparse && part.apps.count*part.clusters.count > shownNames {
				continue
			}
			for _, cluster := range part.clusters.some {
				for _, app := range part.apps.some {
					all = append(all, placement{cluster, app})
				}
			}
		}
	}
	slices.SortFunc(all, func(a, b placement) int { return cmp.Or(cmp.Compare(a.cluster, b.cluster), cmp.Compare(a.app, b.app)) })
	return slices.DeleteFunc(slices.Compact(all), func(at placement) bool { return !query.Fleet.Has(at.cluster) })
}

// revisions returns those of an agent's that the query keeps. The name may once have been another project's.
func (v *sight) revisions(one past) []v1alpha1.Revision {
	revisions, censor := []v1alpha1.Revision{}, v.fleet.Censor(one.cluster)
	for _, revision := range one.Revisions {
		if !v.sees(one.cluster, v.owns(revision.Project)) || revision.At.Time.Before(v.since.Truncate(time.Second)) && !revision.Current {
			continue
		}
		if revision.Message = censor.Text(revision.Message); !v.seesWhole(one.cluster) {
			revision.Message = v.screen(revision.Message)
		}
		revisions = append(revisions, revision)
	}
	return revisions
}

// complete adds the hub's part. Where an agent's is missing, that includes the changes that were meant for its cluster.
func (r *records) complete(found *v1alpha1.AppHistory, v *sight, pasts []past) {
	found.Entries, found.Unknown = append(r.entries(v), v.repairs(pasts)...), missing(agentsPart, pasts)
	silent, told := map[string]bool{}, map[uint64]bool{}
	for _, one := range pasts {
		silent[one.cluster] = one.unknown != ""
	}
	for _, revision := range found.Revisions {
		told[revision.Change] = true
	}
	for _, change := range slices.Backward(r.changes.Changes) {
		if found.Unknown == "" || told[change.ID] {
			continue
		}
		found.Entries = append(found.Entries, changeEntries(change, slices.DeleteFunc(v.parts(r.changes, change), func(part seenPart) bool {
			return part.Effect == changelog.Retuned || part.Effect == changelog.Moved ||
				!slices.ContainsFunc(part.clusters.some, func(cluster string) bool { return silent[cluster] })
		}))...)
	}
	sortEntries(found.Entries)
	found.Unmatched = v.unmatched
}

// spreadKey is equal for revisions that the same thing has brought to different clusters.
type spreadKey struct {
	change            uint64
	commit, cause, id string
	// turn counts the earlier ones like it on the same cluster.
	turn int
}

// spread joins the clusters' revisions by what brought them, the newest first.
func spread(pasts []past) []v1alpha1.Revision {
	joined, places := []v1alpha1.Revision{}, map[spreadKey]int{}
	for _, one := range pasts {
		turns := map[spreadKey]int{}
		for _, revision := range slices.Backward(one.Revisions) {
			key := spreadKey{change: revision.Change, cause: revision.Cause}
			if revision.Commit != nil {
				key.commit = revision.Commit.SHA
			} else if revision.Cause == "" {
				key.id = revision.ID
			}
			turns[key]++
			key.turn = turns[key]
			if _, known := places[key]; !known {
				places[key], joined = len(joined), append(joined, revision)
			}
			addCluster(&joined[places[key]], one.cluster, revision)
		}
	}
	slices.Reverse(joined)
	slices.SortStableFunc(joined, func(a, b v1alpha1.Revision) int { return b.At.Compare(a.At.Time) })
	return joined
}

// worstFirst says which outcome stands for those of several clusters.
var worstFirst = []v1alpha1.Outcome{
	v1alpha1.OutcomeFailed, v1alpha1.OutcomeDegraded, v1alpha1.OutcomeFailedWave, v1alpha1.OutcomeProgressing, v1alpha1.OutcomePending,
	v1alpha1.OutcomeHealthy, v1alpha1.OutcomeRemoved, v1alpha1.OutcomeSuperseded,
}

func addCluster(all *v1alpha1.Revision, cluster string, one v1alpha1.Revision) {
	if all.ClusterCount++; all.Outcomes == nil {
		all.Outcomes = map[v1alpha1.Outcome]int{}
	}
	all.Outcomes[one.Outcome]++
	if len(all.Clusters) < shownNames {
		all.Clusters = append(all.Clusters, cluster)
	}
	if one.Current {
		all.Current, all.CurrentCount = true, all.CurrentCount+1
	}
	if all.ID != one.ID {
		all.ID = ""
	}
	if all.Digest != one.Digest {
		all.Digest = ""
	}
	if one.At.Before(&all.At) {
		all.At = one.At
	}
	if all.Kept = all.Kept && one.Kept; slices.Index(worstFirst, one.Outcome) < slices.Index(worstFirst, all.Outcome) {
		all.Outcome, all.Message = one.Outcome, one.Message
	}
}
