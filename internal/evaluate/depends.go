package evaluate

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/limit"
)

const dependsOnField = "spec.dependsOn"

// checkDependencies holds each app that depends on one that the cluster lacks, or on itself by way of others.
func (f *fleet) checkDependencies(cluster *Cluster, sorted []placement) {
	if !slices.ContainsFunc(sorted, func(one placement) bool { return len(one.dependsOn) > 0 }) {
		return
	}
	held := heldApps(cluster)
	// A held app counts as present, and a hold that names no app may cover any.
	_, anyMayBeHeld := held[""]
	anyMayBeHeld = anyMayBeHeld || len(f.result.Holds) > 0
	needs := make([][]int, len(sorted))
	for i, one := range sorted {
		for _, name := range one.dependsOn {
			if at, present := findPlacement(sorted, name); present {
				needs[i] = append(needs[i], at)
			} else if _, isHeld := held[name]; !isHeld && !anyMayBeHeld {
				f.refuse(cluster, one, dependsOnField, fmt.Sprintf("dependsOn: the cluster has no app %q%s", name, f.suggestApp(name, sorted)))
			}
		}
	}
	for _, cycle := range cycles(needs) {
		names := make([]string, len(cycle))
		for i, at := range cycle {
			names[i] = sorted[at].app.Name
		}
		message := "dependsOn: there is a cycle through " + limit.Clip(strings.Join(names, ", "), limit.MessageBytes)
		// A team that closes a cycle must not hold the platform's apps.
		ofTeam := slices.ContainsFunc(cycle, func(at int) bool { return sorted[at].set.Team != nil })
		for _, at := range cycle {
			if !ofTeam || sorted[at].set.Team != nil {
				f.refuse(cluster, sorted[at], dependsOnField, message)
			}
		}
	}
}

// suggestApp takes a pass over the cluster's apps, which only the first few problems can afford.
func (f *fleet) suggestApp(name string, placed []placement) string {
	if f.suggestions++; f.suggestions > limit.Problems {
		return ""
	}
	names := make([]string, len(placed))
	for i, one := range placed {
		names[i] = one.app.Name
	}
	return values.SuggestIfLikely(name, slices.Values(names))
}

// cycles returns each group of nodes that all lead to one another, by Tarjan's algorithm.
func cycles(edges [][]int) [][]int {
	var found [][]int
	var stack []int
	// order counts from 1 as nodes are first seen, and is past every count once a node's group is complete.
	order, seen := make([]int, len(edges)), 0
	var visit func(node int) int
	visit = func(node int) (lowest int) {
		if order[node] != 0 {
			return order[node]
		}
		seen++
		order[node], lowest = seen, seen
		start := len(stack)
		stack = append(stack, node)
		for _, next := range edges[node] {
			lowest = min(lowest, visit(next))
		}
		if lowest == order[node] {
			group := stack[start:]
			if len(group) > 1 || slices.Contains(edges[node], node) {
				found = append(found, slices.Clone(group))
			}
			for _, member := range group {
				order[member] = len(edges) + 1
			}
			stack = stack[:start]
		}
		return lowest
	}
	for node := range edges {
		visit(node)
	}
	return found
}
