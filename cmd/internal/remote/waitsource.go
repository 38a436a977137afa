package remote

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/hubward/hubward/cmd/internal/cli"
	"github.com/hubward/hubward/internal/source/repoaccess"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// sourceCommit is a commit of a repo that apps, or their documents, are read from.
type sourceCommit struct {
	// repo has no password, so that it can be sent and shown.
	repo, commit string
}

// parseSource reads URL@SHA. The URL may have an @ of its own.
func parseSource(text string) (*sourceCommit, error) {
	at := strings.LastIndex(text, "@")
	if at < 1 || !commitHash.MatchString(strings.ToLower(text[at+1:])) {
		return nil, cli.Usagef("--source must be URL@SHA, with 7 or more digits of a commit's hash; try $(git remote get-url origin)@$(git rev-parse HEAD)")
	}
	location, err := repoaccess.ParseGit(text[:at], ".")
	if err != nil {
		return nil, cli.Usagef("--source: %w", err)
	}
	return &sourceCommit{repo: location.String(), commit: strings.ToLower(text[at+1:])}, nil
}

func (s *sourceCommit) String() string { return shortCommit(s.commit) + " of " + oneLine(s.repo) }

func (s *sourceCommit) addTo(query url.Values) {
	query.Set("source", s.repo)
	query.Set("commit", s.commit)
}

// hopeless says why waiting is of no use, if it is not. The commit may be nil.
func (s *sourceCommit) hopeless(status *v1alpha1.FleetStatus, filtered bool) error {
	if s == nil {
		return nil
	}
	found := status.Source
	switch {
	case found == nil:
		return errors.New("the principal is too old for --source: upgrade it")
	case len(found.Revisions) == 0 && !found.Pending:
		message := "no app that you may see reads the repo " + oneLine(s.repo) + ", and no Project of yours has its documents there"
		if filtered {
			message = "none of the chosen apps reads the repo " + oneLine(s.repo) + ", or has its documents there"
		}
		if status.Obscured {
			message += "; an error in the control repo may hide one that does"
		}
		return errors.New(message)
	case found.Errors > 0:
		return fmt.Errorf("commit %s has been evaluated, with %s", s, cli.Count(found.Errors, "error"))
	case status.Refusal != nil && strings.HasPrefix(status.Refusal.Commit, s.commit):
		return fmt.Errorf("commit %s is refused: %s", s, oneLine(status.Refusal.Reason))
	}
	for _, revision := range found.Revisions {
		// Such as one whose signature the principal does not accept.
		if revision.Commit == "" && strings.Contains(revision.Message, s.commit) {
			return fmt.Errorf("commit %s cannot be used: %s", s, oneLine(revision.Message))
		}
	}
	return nil
}

// awaited says where the hub is with a commit that it has not evaluated.
func (s *sourceCommit) awaited(found *v1alpha1.SourceStatus) string {
	if len(found.Revisions) == 0 {
		return "the principal has yet to learn which apps read the repo"
	}
	behind := found.Revisions[max(0, slices.IndexFunc(found.Revisions, func(revision v1alpha1.SourceRevision) bool { return revision.Due }))]
	name := oneLine(cmp.Or(behind.Revision, "the branch that it follows"))
	if behind.Message != "" || behind.Commit == "" {
		return fmt.Sprintf("the principal cannot tell yet whether %s has the commit: %s", name, oneLine(cmp.Or(behind.Message, "it is being fetched")))
	}
	return fmt.Sprintf("the principal has not seen the commit; it has %s at %s", name, shortCommit(behind.Commit))
}

func (s *sourceCommit) drawHealthy(p *page, found *v1alpha1.SourceStatus, progress string) {
	var others []string
	as := ""
	for _, revision := range found.Revisions {
		if !revision.HasCommit {
			others = append(others, cmp.Or(revision.Revision, "the default branch"))
		} else if !strings.HasPrefix(revision.Commit, s.commit) {
			as = " as part of " + shortCommit(revision.Commit)
		}
	}
	p.line("Commit %s is healthy%s: %s.", s, as, progress)
	if others = slices.Compact(others); len(others) > 0 {
		p.line("Apps that read only %s, which does not have it, were left out.", someOf(others, len(others)))
	}
}
