package rollback

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/changelog"
)

// spare keeps a rollback of many clusters to the app's latest change among them. A cluster that was named, or whose
// present content has failed, goes back whatever brought that.
func spare(sites []*Site) {
	var latest uint64
	for _, s := range sites {
		// An app's first content, as on a cluster that has just joined, is no change to take back.
		if s.Refusal == "" && !s.isNew || s.isFailing() || s.Pinned != nil {
			latest = max(latest, s.brought)
		}
		if s.awaited != nil {
			latest = max(latest, s.awaited.Change)
		}
	}
	for _, s := range sites {
		unsure := s.doubt >= latest
		if s.against != 0 && unsure {
			s.against = max(s.against, latest)
		}
		switch {
		case s.Named || s.isFailing():
		case s.Pinned != nil:
			s.leave("it has been rolled back already; name the cluster to go back further")
		case s.awaited != nil && (s.awaited.Change == latest || unsure):
			s.holdBack()
		case s.brought < latest && !unsure:
			s.leave("it never got the app's latest change; name the cluster, or give --to, to take it back all the same")
		}
	}
}

// leave refuses a cluster that has nothing to take back.
func (s *Site) leave(why string) { s.Refusal, s.Needless, s.To = why, true, nil }

// holdBack pins a cluster at what it has, against the change that is on its way there.
func (s *Site) holdBack() {
	lacksApp := s.answered || s.Target.KeptBy != nil && s.Target.KeptBy.Lacked(s.Cluster, s.App)
	if s.From == nil && s.Reported == nil && lacksApp {
		s.leave("it never got the app")
		return
	}
	s.Notes = append(s.Notes, s.whyHeldBack())
	if s.Refusal, s.To, s.inPlace = "", s.From, true; !s.answered {
		s.To = nil
	}
	if s.From = s.awaited; s.From.ID == "" {
		s.From = nil
		if s.meant.Effect != "" && s.meant.Effect != changelog.Removed {
			s.against = s.awaited.Change
		}
	}
}

func (s *Site) whyHeldBack() string {
	ranIt := func(revision v1alpha1.Revision) bool {
		isIt := revision.ID != "" && revision.ID == s.awaited.ID || revision.Change != 0 && revision.Change == s.awaited.Change
		return isIt && revision.Outcome != v1alpha1.OutcomePending && revision.Outcome != v1alpha1.OutcomeSuperseded
	}
	switch {
	case !s.answered:
		return "the change is not released to this cluster, which is pinned at its last healthy content without it"
	case slices.ContainsFunc(s.past, ranIt):
		return "this cluster had the change and was taken back; it is pinned at what it has so that the change never returns"
	}
	return "the change has not reached this cluster, which is pinned at what it has so that it never does"
}

// isFailing reports whether the agent's last word is that the app does not work.
func (s *Site) isFailing() bool {
	return s.Reported != nil && (s.Reported.Sync == v1alpha1.SyncFailed || s.Reported.Health == v1alpha1.HealthDegraded)
}

var errUnknown = errors.New("it is neither a content in the cluster's history of the app, nor a commit in the hub's")

// named returns the revision that some digits name by its content ID or its commit, or nil. Hub is the commit of the
// hub's own history that they name, if they do.
func named(past []v1alpha1.Revision, digits string, hub bool) (*v1alpha1.Revision, error) {
	var ids, commits []string
	var first *v1alpha1.Revision
	for i, revision := range past {
		byID, byCommit := strings.HasPrefix(revision.ID, digits), revision.Commit != nil && strings.HasPrefix(revision.Commit.SHA, digits)
		if byID && !slices.Contains(ids, revision.ID) {
			ids = append(ids, revision.ID)
		}
		if byCommit && !slices.Contains(commits, revision.Commit.SHA) {
			commits = append(commits, revision.Commit.SHA)
		}
		if first == nil && (byID || byCommit) {
			first = &past[i]
		}
	}
	if len(ids)+len(commits) > 1 || len(ids) > 0 && hub {
		return nil, fmt.Errorf("several contents or commits start with %s: give more digits", digits)
	}
	return first, nil
}

// hadAt returns the last content that a cluster applied of those up to a change, or nil. It is sure unless a later
// content does not say what brought it, and so may be older than it seems.
func hadAt(past []v1alpha1.Revision, change uint64) (had *v1alpha1.Revision, sure bool) {
	sure = true
	for i, revision := range past {
		switch {
		case revision.Outcome == v1alpha1.OutcomePending || revision.Outcome == v1alpha1.OutcomeSuperseded:
		case revision.Change == 0 || revision.Change > change:
			sure = sure && (had != nil || revision.Commit != nil || revision.Cause != "")
		case had == nil || revision.Change > had.Change:
			had = &past[i]
		}
	}
	return had, sure && had != nil
}

// recorded returns what a history says of a content, or else the content as it is.
func recorded(past []v1alpha1.Revision, content *v1alpha1.Revision) *v1alpha1.Revision {
	if content == nil {
		return nil
	}
	filled := *content
	for _, revision := range past {
		if revision.ID != "" && revision.ID == content.ID || revision.Digest != "" && revision.Digest == content.Digest {
			// A rollback's own entry may not know the commit.
			if filled.Outcome == "" {
				filled.ID, filled.Outcome = revision.ID, revision.Outcome
			}
			if filled.Change == 0 {
				filled.Commit, filled.Cause, filled.Change = revision.Commit, revision.Cause, revision.Change
			}
		}
	}
	return &filled
}

func parse(text string) digest.Digest {
	parsed, _ := digest.Parse(text) // What an agent has garbled names nothing.
	return parsed
}
