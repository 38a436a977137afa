// Package source defines what a control repo can refer to outside itself. The packages beneath it fetch those things.
package source

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

var (
	// ErrNoRevision says that a repo was reached and does not have the revision.
	ErrNoRevision = errors.New("no such revision")
	// ErrPending says that an input has been asked for and is on its way. What needs it is held, with no
	// problem reported, and is evaluated again when it arrives.
	ErrPending = errors.New("waiting for an answer")
	// ErrNotFetched says that an input lies outside the control tree, and that this evaluation does without it.
	// It is an ErrPending whose answer never comes.
	ErrNotFetched = fmt.Errorf("not fetched: %w", ErrPending)
)

// Inputs is everything that evaluation reads besides the control repo's tree. It is safe for concurrent
// use, and within one evaluation the same question always gets the same answer. No error holds a secret.
type Inputs interface {
	// Repo returns a repo at a branch, tag, range of tags or commit; "" and "HEAD" mean its default branch.
	// An empty URL means the control repo.
	Repo(ctx context.Context, url, revision string) (filetree.Tree, error)
	// Tag returns the tag that Repo takes for a range, or nothing if it takes the revision as a name.
	Tag(ctx context.Context, url, revision string) (string, error)
	// Scopes says for which projects, as WithProject names them, the answers may differ.
	Scopes() Scopes
	// Branches lists a repo's branches by name. An empty URL means the control repo.
	Branches(ctx context.Context, url string) ([]Branch, error)
	// Chart returns a chart of a Helm repository or OCI registry.
	Chart(ctx context.Context, ref ChartRef) (*Chart, error)
	// LinkedRepo is Repo for a URL that an app's files hold, which may not lead everywhere that a document's may.
	LinkedRepo(ctx context.Context, url, revision string) (filetree.Tree, error)
	// Download returns a file from a web server, under the same bounds.
	Download(ctx context.Context, ref FileRef) (*Download, error)
	// Plugin returns the JSON list of rows that an HTTP plugin answered.
	Plugin(ctx context.Context, call PluginCall) ([]byte, error)
	// Exec returns the output, never blank, of a registered command that ran in a copy of tree and exited 0.
	Exec(ctx context.Context, tree filetree.Tree, call ExecCall) ([]byte, error)
	// PullRequests and Repositories return a forge's whole list, less what the call's filters leave out.
	PullRequests(ctx context.Context, call PullRequestCall) (*PullRequests, error)
	Repositories(ctx context.Context, call RepositoryCall) (*Repositories, error)
}

// Branch is a branch and its head.
type Branch struct {
	Name   string `json:"name"`
	Commit string `json:"commit"`
	// MustBeSigned says that the branch counts only if Repo gives its head.
	MustBeSigned bool `json:"mustBeSigned,omitempty"`
}

// ChartRef names a remote chart. Version may be a range.
type ChartRef struct {
	RepoURL string `json:"repoURL"`
	Name    string `json:"name"`
	Version string `json:"version"`
}

// Chart is a packaged chart.
type Chart struct {
	// Version is the one that the reference resolved to.
	Version string
	// Digest is the SHA-256 of Archive, in hexadecimal.
	Digest string
	// Archive is the .tgz, which the caller must not change.
	Archive []byte
}

// PluginCall is one question to an HTTP plugin.
type PluginCall struct {
	AppSet string
	// ConfigMap names the plugin's registration.
	ConfigMap    string
	Parameters   v1alpha1.Values
	RequeueAfter time.Duration
}

// ExecCall is one run of an exec plugin.
type ExecCall struct {
	AppSet string
	// Name names the ExecPlugin.
	Name         string
	Parameters   v1alpha1.Values
	Row          v1alpha1.Values
	RequeueAfter time.Duration
}
