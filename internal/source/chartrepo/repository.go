package chartrepo

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/internal/source/repoaccess"
)

// index is a Helm repository's index.yaml. The file stays on disk, and only the charts in use are in memory.
type index struct {
	credential repoaccess.Credential
	file       string

	// lock is held while the rest is used, so that the charts of a repository share a download.
	lock   chan struct{}
	read   time.Time
	etag   string
	digest digest.Digest
	charts map[string][]chartVersion
}

// indexOf starts afresh with each credential, as a server may show each user other charts.
func (f *Fetcher) indexOf(location repoaccess.Location, credential repoaccess.Credential) *index {
	file := digest.Of([]byte(strings.Join([]string{location.String(), location.Query(), credential.Secret + credential.Inherited, credential.Username}, "\x00"))).String() + ".index"
	f.mu.Lock()
	defer f.mu.Unlock()
	if known := f.indexes[file]; known == nil || known.credential != credential {
		f.indexes[file] = &index{credential: credential, file: file, lock: make(chan struct{}, 1)}
	}
	return f.indexes[file]
}

func (r request) fromRepository(ctx context.Context, since time.Time) (*source.Chart, error) {
	if r.credential.Query != r.location.Query() && !r.credential.PlainHTTP && repoaccess.InClear(r.location.URL()) {
		return nil, fmt.Errorf(`the query in Secret %s is not sent over plain HTTP: use https, or set %s: "true" there`,
			r.credential.Secret, repoaccess.PlainHTTPKey)
	}
	entries, err := r.entries(ctx, since)
	if err != nil {
		return nil, err
	}
	versions := make([]string, len(entries))
	for i, entry := range entries {
		versions[i] = entry.Version
	}
	chosen, err := choose(r.version, versions)
	if err != nil {
		return nil, err
	}
	entry := entries[chosen]
	if len(entry.URLs) == 0 {
		return nil, fmt.Errorf("the index has no URL for version %s", entry.Version)
	}
	target, err := r.location.Resolve(entry.URLs[0], r.credential.Query)
	if err != nil {
		return nil, fmt.Errorf("the index's URL for version %s is not valid", entry.Version)
	}
	if target.Scheme == repoaccess.OCI {
		return r.fromListedRegistry(ctx, target, entry.Version)
	}
	return r.fromListedArchive(ctx, target, entry)
}

// fromListedArchive holds an archive to its pin, or else to the digest in the index.
func (r request) fromListedArchive(ctx context.Context, target *url.URL, entry chartVersion) (*source.Chart, error) {
	listed := strings.TrimPrefix(strings.ToLower(entry.Digest), digestPrefix)
	if seen, _ := r.recall(target); r.pinned == "" && (listed == "" || r.credential.AllowStaleDigests && seen.digest != listed) {
		return r.fromUncheckedArchive(ctx, target, entry.Version)
	}
	chart, err := r.obtain(entry.Version, cmp.Or(r.pinned, listed), func() (io.ReadCloser, error) {
		response, err := r.get(ctx, target, "", repoaccess.MayLeaveTLS)
		if err != nil {
			return nil, err
		}
		return response.Body, nil
	})
	if r.pinned == "" && errors.As(err, new(wrongDigestError)) {
		return nil, fmt.Errorf(`%w: the index is stale or the archive was altered; rebuild the index, or set %s: "true" in the repository Secret`,
			err, repoaccess.AllowStaleDigestsKey)
	}
	return chart, err
}

// fromUncheckedArchive takes what a URL holds. Only the server can say whether that has changed, so it is asked each time.
func (r request) fromUncheckedArchive(ctx context.Context, target *url.URL, version string) (*source.Chart, error) {
	seen, _ := r.recall(target)
	archive, isCached := r.cache.Get(seen.digest)
	etag := ""
	if isCached {
		etag = seen.marks[0]
	}
	response, err := r.get(ctx, target, etag, repoaccess.StayOnTLS)
	if err != nil {
		return nil, fmt.Errorf("fetching version %s: %w", version, err)
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusNotModified {
		return &source.Chart{Version: version, Digest: seen.digest, Archive: archive}, nil
	}
	chart, err := r.obtain(version, "", func() (io.ReadCloser, error) { return response.Body, nil })
	if err == nil {
		r.remember(target, sighting{digest: chart.Digest, marks: []string{response.Header.Get("ETag")}})
	}
	return chart, err
}

// fromListedRegistry follows an index that only points to an OCI registry.
func (r request) fromListedRegistry(ctx context.Context, target *url.URL, version string) (*source.Chart, error) {
	path, tag, _ := strings.Cut(target.Path, ":")
	location, err := repoaccess.ParseChart("oci://" + target.Host + path)
	if err != nil {
		return nil, err
	}
	r = r.at(location)
	r.version = cmp.Or(strings.ReplaceAll(tag, "_", "+"), version)
	chart, err := r.fromRegistry(ctx)
	if err != nil {
		return nil, fmt.Errorf("%s: %s", location, r.credential.Mask(err.Error()))
	}
	chart.Version = version
	return chart, nil
}

func (r request) entries(ctx context.Context, since time.Time) ([]chartVersion, error) {
	index := r.indexOf(r.location, r.credential)
	select {
	case index.lock <- struct{}{}:
		defer func() { <-index.lock }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	path := filepath.Join(r.cache.Dir, index.file)
	if _, err := os.Stat(path); err != nil {
		index.read, index.etag = time.Time{}, ""
	}
	if !index.read.After(since) {
		if err := r.download(ctx, index); err != nil {
			return nil, fmt.Errorf("fetching index.yaml: %w", err)
		}
	}
	if _, known := index.charts[r.name]; !known {
		entries, err := readIndexFile(path, r.name)
		if err != nil {
			index.read, index.etag = time.Time{}, ""
			return nil, fmt.Errorf("index.yaml: %w", err)
		}
		index.charts[r.name] = entries
	}
	if len(index.charts[r.name]) == 0 {
		return nil, errors.New("the repository's index has no chart of that name")
	}
	return index.charts[r.name], nil
}

func (r request) download(ctx context.Context, index *index) error {
	started := time.Now()
	target, err := r.location.Resolve("index.yaml", r.credential.Query)
	if err != nil {
		return err
	}
	response, err := r.get(ctx, target, index.etag, repoaccess.StayOnTLS)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusOK {
		hash, body := sha256.New(), http.MaxBytesReader(nil, response.Body, limit.ChartIndexBytes)
		err := r.cache.Write(index.file, io.TeeReader(body, hash))
		// The write's error keeps only the text of its cause, but the reader repeats its own.
		if _, readErr := body.Read(nil); errors.As(readErr, new(*http.MaxBytesError)) {
			return fmt.Errorf("it is larger than the limit of %d MiB", limit.ChartIndexBytes>>20)
		} else if err != nil {
			return err
		}
		if sum := digest.Digest(hash.Sum(nil)); sum != index.digest {
			index.digest, index.charts = sum, map[string][]chartVersion{}
		}
		index.etag = response.Header.Get("ETag")
	}
	index.read = started
	return nil
}

// get returns a 200, or with an etag a 304. A URL on another host gets only what is registered for that URL.
func (r request) get(ctx context.Context, target *url.URL, etag string, redirects repoaccess.Redirects) (*http.Response, error) {
	bare := url.URL{Scheme: target.Scheme, Host: target.Host, Path: target.Path, RawPath: target.RawPath}
	location, err := repoaccess.ParseChart(bare.String())
	if err != nil {
		return nil, err
	}
	if location.Scheme != r.location.Scheme || location.Host != r.location.Host {
		first := r.credential
		r = r.at(location)
		r.credential = r.credential.Via(first)
	}
	transport, err := repoaccess.NewTransport(r.location, r.credential)
	if err != nil {
		return nil, err
	}
	transport.ConfineTo(r.named)
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target.String(), nil)
	if err != nil {
		return nil, errors.New("the URL is not valid")
	}
	request.Close = true
	request.Header.Set("User-Agent", userAgent)
	if etag != "" {
		request.Header.Set("If-None-Match", etag)
	}
	if !strings.HasSuffix(target.Path, "/index.yaml") {
		// Some servers label a .tgz as gzip-encoded, and net/http would unpack it.
		request.Header.Set("Accept-Encoding", "identity")
	}
	response, err := repoaccess.Follow(r.obeyingPauses(transport), request, redirects)
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK && (etag == "" || response.StatusCode != http.StatusNotModified) {
		return nil, errors.Join(repoaccess.StatusError(response.StatusCode, r.credential), response.Body.Close())
	}
	return response, nil
}
