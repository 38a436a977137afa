package chartrepo

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/internal/source/repoaccess"
)

const (
	userAgent = "hubward"

	chartLayer = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"
	// earlyChartLayer is what Helm pushed before 3.7.
	earlyChartLayer = "application/tar+gzip"

	manifestTypes = string(types.OCIManifestSchema1 + "," + types.DockerManifestSchema2 + "," + types.OCIImageIndex + "," + types.DockerManifestList)
	digestHeader  = "Docker-Content-Digest"
	digestPrefix  = "sha256:"
)

// registry is a connection to the OCI repository of one chart.
type registry struct {
	request
	base      *url.URL
	transport http.RoundTripper
}

func (r request) fromRegistry(ctx context.Context) (*source.Chart, error) {
	// The library logs in by itself, so the transport has only the certificates.
	certificates := r.credential
	certificates.Username, certificates.Password, certificates.BearerToken = "", "", ""
	base, err := repoaccess.NewTransport(repoaccess.Location{Scheme: repoaccess.HTTPS, Host: r.location.Host}, certificates)
	if err != nil {
		return nil, err
	}
	defer base.Close()
	base.ConfineTo(r.named)
	registry, err := r.logIn(ctx, base)
	if err != nil {
		return nil, r.explain(err)
	}
	version, layer := r.version, r.pinned
	if layer == "" {
		if version, err = registry.chooseVersion(ctx); err != nil {
			return nil, err
		}
		if layer, err = registry.layerOf(ctx, version); err != nil {
			return nil, fmt.Errorf("version %s: %w", version, err)
		}
	}
	return r.obtain(version, layer, func() (io.ReadCloser, error) {
		response, err := registry.get(withKnownDigest(ctx), registry.base.JoinPath("blobs", digestPrefix+layer), "*/*")
		if err != nil {
			return nil, err
		}
		return response.Body, nil
	})
}

// send leaves it to the schemeGuard to say where plain HTTP will do.
func (r registry) send(ctx context.Context, method string, target *url.URL, accept string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, target.String(), nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", accept)
	response, err := repoaccess.Follow(r.transport, request, repoaccess.MayLeaveTLS)
	return response, r.explain(err)
}

// get returns a 200.
func (r registry) get(ctx context.Context, target *url.URL, accept string) (*http.Response, error) {
	response, err := r.send(ctx, http.MethodGet, target, accept)
	if err == nil && response.StatusCode != http.StatusOK {
		return nil, errors.Join(repoaccess.StatusError(response.StatusCode, r.credential), response.Body.Close())
	}
	return response, err
}

// manifestURL takes a version, a tag or a digest. A tag cannot hold a plus, so Helm writes an underscore.
func (r registry) manifestURL(version string) (*url.URL, error) {
	reference := strings.ReplaceAll(version, "+", "_")
	_, notDigest := v1.NewHash(reference)
	if notDigest != nil && (!chartName.MatchString(reference) || strings.Contains(reference, "/")) {
		return nil, errors.New("that is not a version, a range, a tag or a digest")
	}
	return r.base.JoinPath("manifests", reference), nil
}

// peek asks about a manifest with HEAD, which Docker Hub does not count as a pull. The mark changes with the manifest,
// and is empty if the registry gives none.
func (r registry) peek(ctx context.Context, manifest *url.URL) (status int, mark string, err error) {
	response, err := r.send(ctx, http.MethodHead, manifest, manifestTypes)
	if err != nil {
		return 0, "", err
	}
	if response.StatusCode == http.StatusOK {
		mark = cmp.Or(response.Header.Get(digestHeader), response.Header.Get("ETag"))
	}
	return response.StatusCode, mark, response.Body.Close()
}

// layerOf returns the digest of a version's archive. It gets the manifest only if that is new or has changed.
func (r registry) layerOf(ctx context.Context, version string) (string, error) {
	manifest, err := r.manifestURL(version)
	if err != nil {
		return "", err
	}
	known, found := r.recall(manifest)
	if found {
		switch status, mark, err := r.peek(ctx, manifest); {
		case err != nil:
			return "", err
		case mark != "":
			found = slices.Contains(known.marks, mark)
		case status == http.StatusOK, status == http.StatusMethodNotAllowed, status == http.StatusNotImplemented:
			found = r.now().Sub(known.read) < limit.ChartManifestAge
		default:
			found = false
		}
	}
	if !found {
		if known, err = r.readManifest(ctx, manifest, version); err != nil {
			return "", err
		}
		r.remember(manifest, known)
	}
	if known.digest == "" {
		return "", errors.New("it is not a Helm chart")
	}
	return known.digest, nil
}

// readManifest gives no digest for what is not a chart, which is worth remembering too.
func (r registry) readManifest(ctx context.Context, target *url.URL, version string) (sighting, error) {
	response, err := r.get(ctx, target, manifestTypes)
	if err != nil {
		return sighting{}, err
	}
	defer response.Body.Close()
	content, err := io.ReadAll(io.LimitReader(response.Body, limit.ChartManifestBytes+1))
	sum := digestPrefix + digest.Of(content).String()
	switch {
	case err != nil:
		return sighting{}, err
	case len(content) > limit.ChartManifestBytes:
		return sighting{}, fmt.Errorf("its manifest is larger than the limit of %d MiB", limit.ChartManifestBytes>>20)
	case strings.Contains(version, ":") && version != sum:
		return sighting{}, fmt.Errorf("the registry sent a manifest with the digest %s", sum)
	}
	manifest, err := v1.ParseManifest(bytes.NewReader(content))
	if err != nil {
		return sighting{}, errors.New("the answer is not an OCI manifest")
	}
	seen := sighting{marks: []string{sum, response.Header.Get(digestHeader), response.Header.Get("ETag")}, read: r.now()}
	for _, layer := range manifest.Layers {
		if (layer.MediaType == chartLayer || layer.MediaType == earlyChartLayer) && layer.Digest.Algorithm == "sha256" {
			seen.digest = layer.Digest.Hex
			break
		}
	}
	return seen, nil
}
