package argo

import (
	"maps"
	"slices"
)

// origins returns the fewest nodes of a graph from which all are reached. A node that makes itself, alone or through
// others, is an origin if nothing else makes it; of such a ring, one that is preferred is taken if there is one.
func origins(makes map[string][]string, preferred func(node string) bool) []string {
	// The node that a depth-first search finishes last is in a ring that no other leads to.
	var finished []string
	seen := map[string]bool{}
	var visit func(node string)
	visit = func(node string) {
		if _, known := makes[node]; known && !seen[node] {
			seen[node] = true
			for _, made := range makes[node] {
				visit(made)
			}
			finished = append(finished, node)
		}
	}
	nodes := slices.Sorted(maps.Keys(makes))
	for _, node := range nodes {
		if preferred(node) {
			visit(node)
		}
	}
	for _, node := range nodes {
		visit(node)
	}

	var found []string
	order := finished
	finished, seen = nil, map[string]bool{}
	for _, node := range slices.Backward(order) {
		if !seen[node] {
			found = append(found, node)
			visit(node)
		}
	}
	slices.Sort(found)
	return found
}
