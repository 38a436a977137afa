// Package chartrepo fetches packaged charts from Helm repositories and OCI registries, and keeps them on
// disk by digest.
package chartrepo

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"regexp"
	"sync"
	"time"

	"github.com/Masterminds/semver/v3"
	"k8s.io/utils/lru"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/internal/source/repoaccess"
)

// chartName allows the slashes of an OCI repository, but no segment that could leave the registered prefix.
var chartName = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.+-]*(/[A-Za-z0-9_][A-Za-z0-9_.+-]*)*$`)

// rememberedURLs bounds what a Fetcher knows of servers. Forgetting costs only a request.
const rememberedURLs = 10_000

// Fetcher is safe for concurrent use. Its errors hold no credential.
type Fetcher struct {
	cache   source.Cache
	keyring func() repoaccess.Keyring
	now     func() time.Time
	// pauses has a pause for each pauseKey, and sightings a sighting for each URL.
	pauses, sightings *lru.Cache

	mu      sync.Mutex
	indexes map[string]*index // By file name.
}

// NewFetcher returns a fetcher that keeps charts and indexes in dir, and consults keyring at each request.
func NewFetcher(dir string, keyring func() repoaccess.Keyring) *Fetcher {
	return &Fetcher{
		cache: newCache(dir), keyring: keyring, now: time.Now, indexes: map[string]*index{},
		pauses: lru.New(rememberedURLs), sightings: lru.New(rememberedURLs),
	}
}

// sighting is the archive that a URL led to when it was last read.
type sighting struct {
	digest string
	// marks are what the server says of the URL for as long as it is unchanged.
	marks []string
	read  time.Time
}

func (f *Fetcher) remember(target *url.URL, seen sighting) { f.sightings.Add(target.String(), seen) }

func (f *Fetcher) recall(target *url.URL) (sighting, bool) {
	remembered, _ := f.sightings.Get(target.String())
	seen, found := remembered.(sighting)
	return seen, found
}

// Fetch returns the highest version that ref allows. An index that was read after since is not read again.
func (f *Fetcher) Fetch(ctx context.Context, ref source.ChartRef, since time.Time) (*source.Chart, error) {
	return f.fetch(ctx, ref, since, "")
}

// FetchPinned returns the archive with a digest, which ref's exact version had when it was pinned.
func (f *Fetcher) FetchPinned(ctx context.Context, ref source.ChartRef, pinned string) (*source.Chart, error) {
	if archive, found := f.cache.Get(pinned); found {
		return &source.Chart{Version: ref.Version, Digest: pinned, Archive: archive}, nil
	}
	return f.fetch(ctx, ref, time.Now(), pinned)
}

// request is one chart being fetched.
type request struct {
	*Fetcher
	// named is the repository that the document names, and location where that has led.
	named      repoaccess.Location
	location   repoaccess.Location
	credential repoaccess.Credential
	name       string
	version    string
	// pinned, if set, is the digest that the archive must have.
	pinned string
}

func (f *Fetcher) fetch(ctx context.Context, ref source.ChartRef, since time.Time, pinned string) (*source.Chart, error) {
	location, err := f.keyring().LocateChart(ref.RepoURL, source.ProjectOf(ctx))
	if err != nil {
		return nil, fmt.Errorf("chart %s: %w", ref.Name, err)
	}
	if !chartName.MatchString(ref.Name) {
		return nil, fmt.Errorf("%q is not the name of a chart", ref.Name)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, limit.ChartFetchTime, fmt.Errorf("the server did not finish within %s", limit.ChartFetchTime))
	defer cancel()
	r := request{Fetcher: f, named: location, name: ref.Name, version: ref.Version, pinned: pinned}.at(location.OfChart(ref.Name))
	var chart *source.Chart
	if location.Scheme == repoaccess.OCI {
		chart, err = r.fromRegistry(ctx)
	} else {
		chart, err = r.fromRepository(ctx, since)
	}
	if err == nil {
		return chart, nil
	}
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return nil, fmt.Errorf("chart %s of %s: %s", ref.Name, location, limit.Clip(r.credential.Mask(err.Error()), limit.MessageBytes))
}

// at returns the request with a location and the credential that is registered for it.
func (r request) at(location repoaccess.Location) request {
	r.location, r.credential = location, r.keyring().For(location.In(r.named.Project())).ForCharts()
	return r
}

// wrongDigestError says that an archive is not the one that was asked for.
type wrongDigestError struct{ version, got, wanted string }

func (e wrongDigestError) Error() string {
	return fmt.Sprintf("version %s has the digest %s, and should have %s", e.version, e.got, e.wanted)
}

// obtain returns an archive from the cache, or else downloads and checks it. The digest may be unknown.
func (r request) obtain(version, wanted string, download func() (io.ReadCloser, error)) (*source.Chart, error) {
	if archive, found := r.cache.Get(wanted); found {
		return &source.Chart{Version: version, Digest: wanted, Archive: archive}, nil
	}
	body, err := download()
	if err != nil {
		return nil, fmt.Errorf("fetching version %s: %w", version, err)
	}
	defer body.Close()
	archive, err := io.ReadAll(io.LimitReader(body, limit.ChartArchiveBytes+1))
	chart := &source.Chart{Version: version, Digest: digest.Of(archive).String(), Archive: archive}
	switch {
	case err != nil:
		return nil, fmt.Errorf("fetching version %s: %w", version, err)
	case len(archive) > limit.ChartArchiveBytes:
		return nil, fmt.Errorf("version %s is larger than the limit of %d MiB", version, limit.ChartArchiveBytes>>20)
	case wanted != "" && chart.Digest != wanted:
		return nil, wrongDigestError{version: version, got: chart.Digest, wanted: wanted}
	case !bytes.HasPrefix(archive, []byte{0x1f, 0x8b}):
		return nil, fmt.Errorf("version %s is not a gzipped archive", version)
	}
	r.cache.Put(chart.Digest, archive)
	return chart, nil
}

// choose picks as Helm does: the version as written, or else the highest in the range, where no range means
// any release. It returns an index into offered.
func choose(wanted string, offered []string) (int, error) {
	for i, version := range offered {
		if version == wanted && wanted != "" {
			return i, nil
		}
	}
	if wanted == "" {
		wanted = "*"
	}
	constraint, err := semver.NewConstraint(wanted)
	if err != nil {
		return 0, fmt.Errorf("%q is neither one of its versions nor a range", wanted)
	}
	var best, newest *semver.Version
	chosen := 0
	for i, text := range offered {
		version, err := semver.NewVersion(text)
		if err != nil {
			continue
		}
		if newest == nil || version.GreaterThan(newest) {
			newest = version
		}
		if constraint.Check(version) && (best == nil || version.GreaterThan(best)) {
			best, chosen = version, i
		}
	}
	switch {
	case newest == nil:
		return 0, errors.New("it has no versions")
	case best == nil:
		return 0, fmt.Errorf("no version matches %q; the newest is %s", wanted, newest.Original())
	}
	return chosen, nil
}
