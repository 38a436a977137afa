package history

import (
	"context"
	"slices"
	"time"

	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/changelog"
	"github.com/hubward/hubward/principal/internal/wanted"
)

// originPatience bounds what a snapshot may lose to a log so large that not all of it is in the watched Secret.
const originPatience = 250 * time.Millisecond

// Origins says what brought some of a cluster's targets, or their removal. It leaves out what it does not know.
func (s *Store) Origins(state *wanted.State, cluster string, targets []wanted.Target) (origins []event.Origin) {
	if len(targets) == 0 || state.Release.Change == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), originPatience)
	defer cancel()
	index, err := s.index(ctx, state.Release)
	if err != nil {
		s.Log.WithError(err).Debug("Cannot tell an agent what brought its apps")
		return nil
	}
	for _, target := range targets {
		found := originOf(index, state, cluster, target)
		if found == (changelog.Origin{}) {
			continue
		}
		at := slices.IndexFunc(origins, func(other event.Origin) bool {
			return other.Change == found.Change && other.Commit == found.Commit && other.Cause == found.Text
		})
		if at < 0 {
			at, origins = len(origins), append(origins, event.Origin{Commit: found.Commit, Cause: found.Text, Change: found.Change})
		}
		origins[at].Apps = append(origins[at].Apps, target.Name)
	}
	for _, origin := range origins {
		slices.Sort(origin.Apps)
	}
	return origins
}

func originOf(index *changelog.Index, state *wanted.State, cluster string, target wanted.Target) (origin changelog.Origin) {
	if target.Released == nil {
		return index.Origin(cluster, target.Name, target.AppSet, state.Release.Change, true)
	}
	switch pins := state.Origin(cluster, target).Pins; {
	case target.Wanted != nil && target.Wanted.Digest == target.Released.Digest:
		origin = index.Origin(cluster, target.Name, target.Released.AppSet, state.Release.Change, false)
	case pins != state.Release.Pins:
		origin = index.Origin(cluster, target.Name, target.Released.AppSet, index.AsOf(pins), false)
	}
	if target.KeptBy != nil && target.KeptBy.Progress.Phase == v1alpha1.RolloutAborted {
		origin.Text = "the rollout was aborted"
	}
	return origin
}
