// Package webfile fetches single files from web servers, and keeps them on disk by digest.
package webfile

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"k8s.io/utils/lru"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/internal/source/repoaccess"
)

// rememberedURLs bounds what a Fetcher knows of servers. Forgetting costs only a download.
const rememberedURLs = 10_000

// Fetcher is safe for concurrent use. Its errors hold no credential, and do not name the file.
type Fetcher struct {
	cache   source.Cache
	keyring func() repoaccess.Keyring
	control repoaccess.Location
	// sightings has a sighting for each sightingKey.
	sightings *lru.Cache
}

// NewFetcher returns a fetcher that keeps files in dir, and consults keyring at each request. The control repo's
// location decides whether a URL may lead to this machine.
func NewFetcher(dir string, keyring func() repoaccess.Keyring, control repoaccess.Location) *Fetcher {
	return &Fetcher{cache: newCache(dir), keyring: keyring, control: control, sightings: lru.New(rememberedURLs)}
}

// sightingKey has the credential, as a server may show each user another file.
type sightingKey struct {
	ref        source.FileRef
	credential repoaccess.Credential
}

// Locate returns the place by which a file's credentials are found.
func Locate(text string) (repoaccess.Location, error) {
	parsed, err := url.Parse(text)
	if err != nil || parsed.Scheme != repoaccess.HTTPS && parsed.Scheme != repoaccess.HTTP {
		return repoaccess.Location{}, errors.New("this is not a valid https URL")
	}
	bare := url.URL{Scheme: parsed.Scheme, User: parsed.User, Host: parsed.Host}
	return repoaccess.ParseChart(bare.String() + strings.ReplaceAll(parsed.EscapedPath(), "@", "%40"))
}

// FetchPinned returns the file that a URL held when it was pinned.
func (f *Fetcher) FetchPinned(ctx context.Context, ref source.FileRef, pinned string) (*source.Download, error) {
	if data, found := f.cache.Get(pinned); found {
		return &source.Download{Digest: pinned, Data: data}, nil
	}
	file, err := f.Fetch(ctx, ref)
	if err == nil && file.Digest != pinned {
		return nil, fmt.Errorf("the file now has the digest %.12s, and had %.12s", file.Digest, pinned)
	}
	return file, err
}

// Fetch returns what a URL holds now, for the project of ctx. A file that has not changed is not sent again.
func (f *Fetcher) Fetch(ctx context.Context, ref source.FileRef) (*source.Download, error) {
	location, err := Locate(ref.URL)
	if err != nil {
		return nil, err
	}
	location = location.In(source.ProjectOf(ctx))
	if err := repoaccess.CheckLink(location, f.control); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, limit.RemoteFileTime, fmt.Errorf("the server did not finish within %s", limit.RemoteFileTime))
	defer cancel()
	keyring := f.keyring()
	via := &route{keyring: keyring, first: location, credential: keyring.For(location).ForCharts(), origin: repoaccess.LinkOrigin(f.control)}
	file, err := f.get(ctx, ref, via)
	switch {
	case err == nil, errors.Is(err, source.ErrNoFile):
		return file, err
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	}
	return nil, errors.New(limit.Clip(via.credential.Mask(err.Error()), limit.MessageBytes))
}

// refusals are what forges answer for the URL of a repo.
var refusals = []int{http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound}

func (f *Fetcher) get(ctx context.Context, ref source.FileRef, via *route) (*source.Download, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, ref.URL, nil)
	if err != nil {
		return nil, errors.New("this is not a valid https URL")
	}
	request.URL.User = nil
	request.Header.Set("User-Agent", "hubward")
	key := sightingKey{ref, via.credential}
	remembered, _ := f.sightings.Get(key)
	seen, _ := remembered.(sighting)
	cached, isCached := f.cache.Get(seen.digest)
	if isCached {
		via.seen = seen
	}
	response, err := repoaccess.Follow(via, request, repoaccess.StayOnTLS)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	switch status := response.StatusCode; {
	case status == http.StatusNotModified && via.seen.isOf(response.Request.URL):
		return &source.Download{Digest: seen.digest, Data: cached}, nil
	case ref.MayBeRepo && slices.Contains(refusals, status):
		return nil, fmt.Errorf("%w: %w", source.ErrNoFile, repoaccess.StatusError(status, via.credential))
	case status != http.StatusOK:
		return nil, repoaccess.StatusError(status, via.credential)
	}
	data, err := io.ReadAll(io.LimitReader(response.Body, limit.RemoteFileBytes+1))
	switch {
	case err != nil:
		return nil, err
	case len(data) > limit.RemoteFileBytes:
		return nil, fmt.Errorf("the file is larger than the limit of %d MiB", limit.RemoteFileBytes>>20)
	case ref.MayBeRepo && bytes.HasPrefix(bytes.TrimSpace(data), []byte("<")):
		// A page differs at each request, so it is neither kept nor pinned.
		return nil, fmt.Errorf("%w: the server answered with a web page", source.ErrNoFile)
	}
	// The copy sheds spare capacity, since the answer is kept.
	file := &source.Download{Digest: digest.Of(data).String(), Data: bytes.Clone(data)}
	if file.Digest != seen.digest || !isCached {
		f.cache.Put(file.Digest, data)
	}
	f.sightings.Add(key, sightingOf(response, file.Digest))
	return file, nil
}
