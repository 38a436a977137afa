package forge

import (
	"context"
	"net/url"
	"strings"

	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// descriptionBytes is GitHub's limit.
const descriptionBytes = 140

// State is what a commit status says.
type State string

// The states.
const (
	Pending State = "pending"
	Success State = "success"
	Failure State = "failure"
	// Superseded: the commit will get no verdict.
	Superseded State = "superseded"
)

// spellings are those that differ from the State itself.
var spellings = map[v1alpha1.Forge]map[State]string{
	v1alpha1.ForgeGitHub: {Superseded: "error"},
	v1alpha1.ForgeGitLab: {Superseded: "canceled", Failure: "failed"},
	v1alpha1.ForgeGitea:  {Superseded: "warning"},
}

// Status is a commit status, in the fields that all three forges take. It replaces the last one with the same Context.
type Status struct {
	State       State  `json:"state"`
	Context     string `json:"context"`
	Description string `json:"description,omitempty"`
	Link        string `json:"target_url,omitempty"`
}

// SetStatus marks a commit.
func (c *Client) SetStatus(ctx context.Context, commit string, status Status) error {
	if spelt, differs := spellings[c.repo.Forge][status.State]; differs {
		status.State = State(spelt)
	}
	status.Description = limit.Clip(strings.Map(withinBasicPlane, status.Description), descriptionBytes)
	if len(status.Link) > limit.AddressBytes {
		status.Link = ""
	}
	err := post(ctx, c, "/statuses/"+url.PathEscape(commit), status)
	if said(err, "Cannot transition status via :enqueue") {
		// That is GitLab's answer for a commit that is pending already.
		return nil
	}
	return err
}

// withinBasicPlane drops what GitHub refuses, such as most emoji.
func withinBasicPlane(r rune) rune {
	if r > 0xFFFF {
		return -1
	}
	return r
}
