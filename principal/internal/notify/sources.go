package notify

import (
	"context"
	"slices"

	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/changelog"
)

// sources are what a survey asks of the rest of the principal.
type sources struct {
	// change returns the last that altered an app on a cluster.
	change func(cluster, app string) change
	// commit describes one of a repo that a project has read.
	commit func(url, project, sha string) *v1alpha1.Commit
	// hasPolled reports whether this leader has tried the control repo yet.
	hasPolled func() bool
}

func (n *Notifier) sources(ctx context.Context) sources {
	return sources{
		change: func(cluster, app string) change {
			log, err := n.History.Changes(ctx, n.Feed.Current().Release)
			if err != nil {
				n.Log.WithError(err).Warn("Cannot find the commit for a notification")
				return change{}
			}
			return lastChange(log, cluster, app)
		},
		commit: func(url, project, sha string) *v1alpha1.Commit {
			commit, _ := n.Inputs.Describe(source.WithProject(ctx, project), url, sha)
			return &commit
		},
		hasPolled: n.Inputs.HasPolled,
	}
}

func lastChange(log *changelog.Log, cluster, app string) change {
	for _, one := range slices.Backward(log.Changes) {
		for i := range one.Parts {
			if part := &one.Parts[i]; log.Touches(one, part, cluster, app) != changelog.No {
				return change{one.Causes[part.Cause].Commit, one.At}
			}
		}
	}
	return change{}
}
