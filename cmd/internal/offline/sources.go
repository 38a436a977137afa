package offline

import (
	"os"
	"strings"
	"sync/atomic"

	"github.com/hubward/hubward/cmd/internal/cli"
	"github.com/hubward/hubward/internal/kube/mask"
	"github.com/hubward/hubward/internal/source/inputs"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// sourceFlag is the value of --source.
type sourceFlag struct {
	given []string
	// used says of each whether an evaluation has read it.
	used []*atomic.Bool
}

// checkouts takes before as in inputs.Checkout.
func (s *sourceFlag) checkouts(before bool) (all []inputs.Checkout, err error) {
	for i, text := range s.given {
		at := strings.LastIndex(text, "=")
		if at <= 0 || at == len(text)-1 {
			return nil, cli.Usagef("--source: %q is not URL=DIR", mask.URL(text))
		}
		url, dir := text[:at], text[at+1:]
		if info, err := os.Stat(dir); err != nil || !info.IsDir() {
			return nil, cli.Usagef("--source: %s is not a directory", dir)
		}
		if i == len(s.used) {
			s.used = append(s.used, new(atomic.Bool))
		}
		used := s.used[i]
		all = append(all, inputs.Checkout{URL: url, Dir: dir, Before: before, OnUse: func() { used.Store(true) }})
	}
	return all, nil
}

// unreadSources has an error for each URL that nothing has asked for, since a slip in it would have a pipeline pass
// whatever the change. Another error, or a choice of apps or clusters, may be why.
func (f *repoFlags) unreadSources(others []v1alpha1.Problem) (problems []v1alpha1.Problem) {
	if countErrors(others)+len(f.Apps)+len(f.Clusters) > 0 {
		return nil
	}
	s := &f.sources
	for i, used := range s.used {
		if !used.Load() {
			url := mask.URL(s.given[i][:strings.LastIndex(s.given[i], "=")])
			problems = append(problems, v1alpha1.Problem{Severity: v1alpha1.SeverityError,
				Message: "--source: nothing was read from the checkout, since no document names " + url + " at a branch that it stands for"})
		}
	}
	return problems
}
