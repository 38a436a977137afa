package evaluate

import (
	"bytes"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/kube/mask"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// shortestSHA is the length of the row key head_short_sha_7.
const shortestSHA = 7

// Environment is what one AppSet makes of one pull request, in a set that gives an address.
type Environment struct {
	PullRequest *source.PullRequestRef
	// Address is the first that its apps have, if any.
	Address string
	Rows    []PullRequestApp
}

// Environments returns them by AppSet.
func (r *Result) Environments() map[string][]*Environment {
	type key struct {
		appSet string
		pull   source.PullRequestRef
	}
	addressed, byKey, bySet := map[string]bool{}, map[key]*Environment{}, map[string][]*Environment{}
	for _, row := range r.PullRequests {
		addressed[row.AppSet] = addressed[row.AppSet] || row.Addressed
	}
	for _, row := range r.PullRequests {
		if !addressed[row.AppSet] || row.PullRequest.HeadSHA == "" {
			continue
		}
		at := key{row.AppSet, *row.PullRequest}
		if byKey[at] == nil {
			byKey[at] = &Environment{PullRequest: row.PullRequest}
			bySet[row.AppSet] = append(bySet[row.AppSet], byKey[at])
		}
		one := byKey[at]
		if one.Rows = append(one.Rows, row); one.Address == "" {
			one.Address = row.Address
		}
	}
	return bySet
}

// AreAtHead reports whether apps are made from a pull request's head commit. Those that follow its branch by name may be
// at another, since the repo and the forge are not asked at one moment.
func (r *Result) AreAtHead(pull *source.PullRequestRef, apps []*App) bool {
	followsBranch := false
	for _, app := range apps {
		if bytes.Contains(app.Spec, []byte(pull.HeadSHA[:min(len(pull.HeadSHA), shortestSHA)])) {
			return true
		}
		for _, read := range app.Reads.all() {
			if reading, _ := r.Reads.Of(read, app.Project); reading.Commit == pull.HeadSHA {
				return true
			}
			followsBranch = followsBranch || strings.TrimPrefix(read.Revision, "refs/heads/") == pull.Branch
		}
	}
	return !followsBranch
}

// address returns that of a job's app, and whether it is meant to have one, which is known even if it has failed.
func (j *job) address() (address string, meant bool) {
	if j.resolved != nil {
		address = j.resolved.address
	}
	return address, address != "" || j.template != nil && j.template.Node.Get("metadata", "annotations", v1alpha1.AnnotationAddress) != nil
}

func checkAddress(metadata v1alpha1.Metadata) error {
	var mistake string
	address := metadata.Annotations[v1alpha1.AnnotationAddress]
	switch parsed, err := url.Parse(address); {
	case address == "":
		return nil
	case len(address) > limit.AddressBytes:
		mistake = fmt.Sprintf("is over the limit of %d bytes", limit.AddressBytes)
	case err != nil || parsed.Scheme != "https" && parsed.Scheme != "http" || parsed.Hostname() == "" || parsed.User != nil || strings.Contains(address, " "):
		mistake = "must be an https:// or http:// URL with no user and no space, not " + mask.URL(address)
	default:
		return nil
	}
	return &document.FieldError{Path: []string{"metadata", "annotations", v1alpha1.AnnotationAddress}, Message: mistake}
}

// shareApps takes placements that are sorted by name, and keeps one of an app that several pull requests give alike.
func shareApps(placed []placement) []placement {
	return slices.CompactFunc(placed, func(a, b placement) bool {
		return a.app.Digest == b.app.Digest && a.set == b.set && a.row != nil && b.row != nil &&
			!slices.EqualFunc(a.row.PullRequests(), b.row.PullRequests(), func(a, b *source.PullRequestRef) bool { return *a == *b })
	})
}
