package rollout

import (
	"fmt"
	"slices"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// abortedSuffix gives an aborted rollout an ID of its own, so that a resume which was meant for a pause does not fit it.
const abortedSuffix = "-aborted"

// Return is how a cluster stands with the content that an abort has sent it. The zero value is no news.
type Return struct {
	// Back says that its agent reports exactly that content as applied, and Healthy that it also works.
	Back, Healthy bool
	// Moving says that it is still on its way to both, and needs no person so far.
	Moving bool
	// Reason says why it is not back, or not healthy.
	Reason string
}

// Recalls reports whether an aborted rollout still waits to see a cluster back and healthy.
func (p *Progress) Recalls(cluster string, touched bool) bool {
	return p.Phase == v1alpha1.RolloutAborted && (sortedNames(p.Recalled).Has(cluster) || touched && !p.RecallNamed)
}

// Withdraws reports whether an abort takes from a cluster the apps that came with the change.
func (p *Progress) Withdraws(cluster string) bool {
	return p.Phase == v1alpha1.RolloutAborted && sortedNames(p.Brought).Has(cluster)
}

// abort takes the change from every wave, and notes the clusters that may have had it. The waves may be nil.
func (p *Progress) abort(waves []Wave) {
	unaltered := map[string]bool{}
	for _, wave := range waves {
		for _, member := range wave.Members {
			unaltered[member.Name] = !member.Touched
		}
	}
	p.Ahead = merged(p.Ahead, forced(waves))
	p.Recalled, p.RecallNamed = merged(p.Recalled, p.Ahead), p.Named
	for i, wave := range p.Waves {
		altered := slices.DeleteFunc(slices.Clone(wave.Clusters), func(cluster string) bool { return unaltered[cluster] })
		p.Recalled, p.Waves[i] = merged(p.Recalled, altered), WaveProgress{Name: wave.Name}
	}
	p.ID, p.Phase, p.Ahead = p.ID+abortedSuffix, v1alpha1.RolloutAborted, nil
	p.Paused, p.Suspected = false, false
}

// noteReturned stops waiting for the clusters that have been seen back and healthy. That one goes offline later does not undo it.
func (p *Progress) noteReturned(waves []Wave) {
	var awaited []string
	returned := map[string]bool{}
	for _, wave := range waves {
		for _, member := range wave.Members {
			if returned[member.Name] = member.Return.Healthy; p.Recalls(member.Name, member.Touched) {
				awaited = append(awaited, member.Name)
			}
		}
	}
	slices.Sort(awaited)
	p.Recalled = slices.DeleteFunc(slices.Clone(merged(p.Recalled, awaited)), func(cluster string) bool { return returned[cluster] })
	p.RecallNamed = true
}

// notReturned lists the clusters that an abort still waits for.
func (p *Progress) notReturned(waves []Wave) (recalled []Member) {
	placed := map[string]bool{}
	for _, wave := range waves {
		for _, member := range wave.Members {
			if placed[member.Name] = true; p.Recalls(member.Name, member.Touched) && !member.Return.Healthy {
				recalled = append(recalled, member)
			}
		}
	}
	for _, cluster := range p.Recalled {
		if !placed[cluster] {
			recalled = append(recalled, Member{Name: cluster, Return: Return{Reason: "it keeps what it has, since the cluster map lacks it or cannot be read"}})
		}
	}
	return recalled
}

// describeReturn says how far the clusters have come since an abort.
func (p *Progress) describeReturn(status *v1alpha1.RolloutStatus, waves []Wave) {
	recalled := p.notReturned(waves)
	// Those that need a person are named first.
	for _, moving := range []bool{false, true} {
		for _, member := range recalled {
			if member.Return.Moving == moving {
				countReturn(status, member)
			}
		}
	}

	commit, opening := digest.ShortCommit(p.Completed.Commit), "Aborted"
	if p.Rollback != nil {
		opening = "Rolled back at wave " + p.Rollback.Wave
	}
	switch {
	case p.Completed.Pins.IsZero() || commit == "":
		status.Message = opening + ", but the hub no longer knows the earlier content, so each cluster keeps what it has; revert the commit"
	case status.NotBackCount > 0:
		status.Message = fmt.Sprintf("%s: %s not reported commit %s yet%s", opening, counted(status.NotBackCount, "has", "have"), commit, suchAs(status.NotBack))
	case status.UnhealthyCount > 0:
		status.Message = fmt.Sprintf("%s: commit %s is applied again, but %s not healthy%s", opening, commit, counted(status.UnhealthyCount, "is", "are"), suchAs(status.Unhealthy))
	default:
		status.Message = opening + ": every cluster that had the change is back on commit " + commit
	}
	if p.Rollback != nil {
		status.Message += v1alpha1.CauseFollows + p.Rollback.Cause
	}
}

func countReturn(status *v1alpha1.RolloutStatus, member Member) {
	named, count := &status.NotBack, &status.NotBackCount
	if member.Return.Back {
		named, count = &status.Unhealthy, &status.UnhealthyCount
	}
	if *count++; len(*named) < NamedClusters {
		*named = append(*named, v1alpha1.ClusterFailure{Cluster: member.Name, Message: limit.Clip(member.Return.Reason, limit.MessageBytes)})
	}
	if member.Return.Moving {
		status.Returning++
	}
}

func counted(clusters int, singular, plural string) string {
	if clusters == 1 {
		return "1 cluster " + singular
	}
	return fmt.Sprintf("%d clusters %s", clusters, plural)
}
