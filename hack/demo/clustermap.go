package main

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/internal/source/inputs"
)

// maxClusters bounds the demo's memory, as each cluster takes some 400 MiB.
const maxClusters = 5

// clusterNames returns the clusters to start.
func (d *demo) clusterNames(ctx context.Context) ([]string, error) {
	round, err := inputs.Offline(ctx, inputs.OfflineConfig{RepoDir: d.path(repoDir), CacheDir: d.path(runDir + "/demo-cache")})
	if err != nil {
		return nil, err
	}
	defer round.Close()
	result, err := evaluate.New().Evaluate(ctx, round.Control(), round, evaluate.Options{LocalOnly: true})
	if err != nil {
		return nil, err
	}
	names := slices.Sorted(maps.Keys(result.Clusters))
	if len(names) == 0 {
		var causes strings.Builder
		for _, problem := range result.Problems {
			fmt.Fprintf(&causes, "\n  %v", problem)
		}
		return nil, fmt.Errorf("the cluster map of %s gives no cluster to start%s", d.source, causes.String())
	}
	if len(names) > maxClusters {
		d.say("The map has %d clusters; only the first %d are started", len(names), maxClusters)
		names = names[:maxClusters]
	}
	return names, nil
}
