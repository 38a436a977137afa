package chartrepo

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/hubward/hubward/internal/limit"
)

// link is one value of a Link header: its URL, and its parameters.
var link = regexp.MustCompile(`<([^>]*)>([^<]*)`)

// chooseVersion returns the version, tag or digest that the request stands for.
func (r registry) chooseVersion(ctx context.Context) (string, error) {
	if isRange, err := r.isRange(ctx); err != nil || !isRange {
		return r.version, err
	}
	versions, err := r.listVersions(ctx)
	if err != nil {
		return "", fmt.Errorf("listing its versions: %w", err)
	}
	if len(versions) == 0 {
		return "", errors.New("none of its tags is a version; as in Helm, a range counts only tags such as 1.2.3, with three numbers and no v")
	}
	chosen, err := choose(r.version, versions)
	if err != nil {
		return "", err
	}
	return versions[chosen], nil
}

// isRange follows Helm in taking 1.2 or 4815162 for a tag. With no such tag it is a range, as in a Helm repository.
func (r registry) isRange(ctx context.Context) (bool, error) {
	_, notWhole := semver.StrictNewVersion(strings.TrimPrefix(r.version, "v"))
	_, notPartial := semver.NewVersion(r.version)
	_, notRange := semver.NewConstraint(r.version)
	switch {
	case r.version == "":
		return true, nil
	case notWhole == nil, notRange != nil:
		return false, nil
	case notPartial != nil:
		return true, nil
	}
	manifest, err := r.manifestURL(r.version)
	if err != nil {
		return false, err
	}
	status, _, err := r.peek(ctx, manifest)
	return status == http.StatusNotFound, err
}

// listVersions returns the tags that Helm takes for versions, from all pages.
func (r registry) listVersions(ctx context.Context) ([]string, error) {
	var versions []string
	budget := &io.LimitedReader{N: limit.ChartTagsBytes}
	visited := map[string]bool{}
	for page := r.base.JoinPath("tags", "list"); page != nil; {
		if visited[page.String()] {
			return nil, errors.New("the registry's pages lead in a circle")
		}
		visited[page.String()] = true
		budget.N -= int64(len(page.String()))
		tags, next, err := r.readPage(ctx, page, budget)
		if err != nil {
			return nil, err
		}
		for _, tag := range tags {
			version := strings.ReplaceAll(tag, "_", "+")
			if _, err := semver.StrictNewVersion(version); err == nil {
				versions = append(versions, version)
			}
		}
		page = next
	}
	return versions, nil
}

func (r registry) readPage(ctx context.Context, page *url.URL, budget *io.LimitedReader) (tags []string, next *url.URL, err error) {
	response, err := r.get(ctx, page, "application/json")
	if err != nil {
		return nil, nil, err
	}
	defer response.Body.Close()
	budget.R = response.Body
	content, err := io.ReadAll(budget)
	var list struct {
		Tags []string `json:"tags"`
	}
	switch {
	case err != nil:
		return nil, nil, err
	case budget.N <= 0:
		return nil, nil, fmt.Errorf("its list of tags is larger than the limit of %d MiB", limit.ChartTagsBytes>>20)
	case json.Unmarshal(content, &list) != nil:
		return nil, nil, errors.New("the answer is not a list of tags")
	}
	next, err = nextPage(response.Request.URL, strings.Join(response.Header.Values("Link"), ","))
	return list.Tags, next, err
}

// nextPage returns nil after the last page. A header that cannot be read is an error, as the newest version may follow.
func nextPage(page *url.URL, header string) (*url.URL, error) {
	errBadLink := errors.New("the registry's link to the next page is not valid")
	links := link.FindAllStringSubmatch(header, -1)
	if len(links) == 0 && strings.TrimSpace(header) != "" {
		return nil, errBadLink
	}
	for _, one := range links {
		if parameters := strings.ToLower(one[2]); one[1] != "" && (strings.Contains(parameters, "next") || !strings.Contains(parameters, "rel")) {
			next, err := page.Parse(one[1])
			if err != nil {
				return nil, errBadLink
			}
			return next, nil
		}
	}
	return nil, nil
}
