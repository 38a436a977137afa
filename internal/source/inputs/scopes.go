package inputs

import (
	"context"
	"slices"

	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/internal/source/repoaccess"
	"github.com/hubward/hubward/internal/source/webfile"
)

// scoping decides which of a round's questions are a project's own. The rest are shared by all projects.
type scoping struct {
	source.Scopes
	// isOwn reports whether a question, with its project, may have another answer than it has without.
	isOwn func(key) bool
}

// Scopes implements source.Inputs.
func (r *Round) Scopes() source.Scopes { return r.scoping.Scopes }

// scoped gives a question the project that asks it, if that makes a difference.
func (r *Round) scoped(ctx context.Context, q question) question {
	if q.project = source.ProjectOf(ctx); q.project == source.Nobody {
		return q
	}
	if q.url == "" || !slices.Contains(r.scoping.Projects, q.project) || !r.scoping.isOwn(q.key) {
		q.project = ""
	}
	return q
}

func (r *Round) scopedBy(keyring repoaccess.Keyring, control repoaccess.Location) *Round {
	r.scoping.Scopes = source.Scopes{Projects: keyring.Projects(), Control: keyring.Owners(control)}
	r.scoping.isOwn = func(q key) bool {
		location, err := repoaccess.ParseGit(q.url, "/")
		if q.kind != kindRepo && q.kind != kindBranches {
			location, err = keyring.LocateChart(q.url, q.project)
			location = location.OfChart(q.name)
		} else if q.kind == kindFile {
			location, err = webfile.Locate(q.url)
		}
		return err == nil && keyring.HasOwn(location.In(q.project))
	}
	return r
}

func (r *Round) scopedAs(all pins) *Round {
	r.scoping = scoping{all.Scopes, func(q key) bool {
		_, found := all.Answers[q.pinName()]
		return found
	}}
	return r
}
