package main

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"
)

const shownDetails = 5

// report prints outcomes as they come, and counts them. It is safe for concurrent use.
type report struct {
	out  io.Writer
	list bool

	mu sync.Mutex
	// renders and charts count those of each kind. One may have several.
	renders, charts map[kind]int
	allRenders      int
	// Each chart is one of these.
	same, explained, refused, skipped, failed int
}

func (r *report) add(chart string, outcomes []outcome) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.renders == nil {
		r.renders, r.charts = map[kind]int{}, map[kind]int{}
	}
	has := map[kind]int{}
	for _, one := range outcomes {
		for _, reason := range one.kinds {
			has[reason]++
		}
		if one.is(unexplained) || r.list && len(one.kinds) > 0 {
			r.print(chart, one)
		}
	}
	for reason, count := range has {
		r.charts[reason]++
		r.renders[reason] += count
	}
	r.allRenders += len(outcomes) - has[lacksDependencies]
	switch {
	case has[unexplained] > 0:
		r.failed++
	case has[lacksDependencies] > 0:
		r.skipped++
	case has[bothRefuse] == len(outcomes):
		r.refused++
	case has[helm3]+has[asWritten]+has[ownCRDs]+has[crdInstall]+has[invalid] > 0:
		r.explained++
	default:
		r.same++
	}
}

func (r *report) print(chart string, one outcome) {
	fmt.Fprintln(r.out, one.kinds, chart, one.values)
	for _, detail := range one.details[:min(len(one.details), shownDetails)] {
		fmt.Fprintf(r.out, "    %s\n", detail)
	}
	if more := len(one.details) - shownDetails; more > 0 {
		fmt.Fprintf(r.out, "    and %d more\n", more)
	}
}

func (r *report) finish() error {
	for _, reason := range slices.Sorted(maps.Keys(r.charts)) {
		if reason != lacksDependencies {
			fmt.Fprintf(r.out, "%s: %d renders of %d charts\n", reason, r.renders[reason], r.charts[reason])
		}
	}
	fmt.Fprintf(r.out, "%d charts, %d renders: %d the same, %d with explained differences, %d refused by both, %d lacking dependencies, %d unexplained\n",
		r.same+r.explained+r.refused+r.skipped+r.failed, r.allRenders, r.same, r.explained, r.refused, r.skipped, r.failed)
	if r.failed > 0 {
		return errUnexplained
	}
	return nil
}
