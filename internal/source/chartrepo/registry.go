package chartrepo

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/Masterminds/semver/v3"
	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/internal/source/repoaccess"
)

const (
	userAgent = "hubward"

	chartLayer = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"
	// earlyChartLayer is what Helm pushed before 3.7.
	earlyChartLayer = "application/tar+gzip"
)

// registry is a connection to the OCI repository of one chart.
type registry struct {
	repository name.Repository
	puller     *remote.Puller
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
	registry, err := r.openRegistry(base)
	if err != nil {
		return nil, err
	}
	version, layer := r.version, r.pinned
	if layer == "" {
		if version, layer, err = registry.resolve(ctx, r.version); err != nil {
			return nil, r.explain(err)
		}
	}
	return r.obtain(version, layer, func() (io.ReadCloser, error) {
		blob, err := registry.puller.Layer(ctx, registry.repository.Digest("sha256:"+layer))
		if err != nil {
			return nil, r.explain(err)
		}
		body, err := blob.Compressed()
		return body, r.explain(err)
	})
}

func (r request) openRegistry(base http.RoundTripper) (registry, error) {
	var options []name.Option
	guard := schemeGuard{next: base, plain: r.credential.PlainHTTP, local: repoaccess.IsLoopback(r.location.URL().Hostname())}
	if guard.plain || guard.local {
		options = append(options, name.Insecure)
	}
	host, err := name.NewRegistry(r.location.Host, options...)
	if err != nil {
		return registry{}, err
	}
	login := authn.Anonymous
	if credential := r.credential; credential.Password != "" || credential.BearerToken != "" {
		login = authn.FromConfig(authn.AuthConfig{Username: credential.User(), Password: credential.Password, RegistryToken: credential.BearerToken})
	}
	puller, err := remote.NewPuller(remote.WithTransport(guard), remote.WithAuth(login),
		remote.WithUserAgent(userAgent), remote.WithRetryBackoff(remote.Backoff{Steps: 1}))
	return registry{repository: host.Repo(strings.TrimPrefix(r.location.Path, "/")), puller: puller}, err
}

// resolve returns a version and the digest of its archive. A tag cannot hold a plus, so Helm writes an underscore.
func (r registry) resolve(ctx context.Context, wanted string) (version, layer string, err error) {
	version = wanted
	if isRange(wanted) {
		tags, err := r.puller.List(ctx, r.repository)
		if err != nil {
			return "", "", fmt.Errorf("listing its versions: %w", err)
		}
		for i := range tags {
			tags[i] = strings.ReplaceAll(tags[i], "_", "+")
		}
		chosen, err := choose(wanted, tags)
		if err != nil {
			return "", "", err
		}
		version = tags[chosen]
	}
	reference, err := r.reference(version)
	if err != nil {
		return "", "", fmt.Errorf("%q is not a version, a range, a tag or a digest", version)
	}
	found, err := r.puller.Get(ctx, reference)
	if err != nil {
		return "", "", fmt.Errorf("version %s: %w", version, err)
	}
	manifest, err := v1.ParseManifest(strings.NewReader(string(found.Manifest)))
	if err != nil {
		return "", "", fmt.Errorf("the manifest of version %s: %w", version, err)
	}
	for _, layer := range manifest.Layers {
		if (layer.MediaType == chartLayer || layer.MediaType == earlyChartLayer) && layer.Digest.Algorithm == "sha256" {
			return version, layer.Digest.Hex, nil
		}
	}
	return "", "", fmt.Errorf("version %s is not a Helm chart", version)
}

func (r registry) reference(version string) (name.Reference, error) {
	if strings.HasPrefix(version, "sha256:") {
		_, err := v1.NewHash(version)
		return r.repository.Digest(version), err
	}
	tag := strings.ReplaceAll(version, "+", "_")
	if !chartName.MatchString(tag) || strings.Contains(tag, "/") {
		return nil, errors.New("not a tag")
	}
	return r.repository.Tag(tag), nil
}

func isRange(version string) bool {
	if _, err := semver.StrictNewVersion(strings.TrimPrefix(version, "v")); err == nil {
		return false
	}
	_, err := semver.NewConstraint(version)
	return err == nil || version == ""
}

// explain puts our own words in place of a registry's answer, which may echo the request.
func (r request) explain(err error) error {
	if refusal, ok := errors.AsType[*transport.Error](err); ok {
		return errors.New(strings.Replace(err.Error(), refusal.Error(), repoaccess.StatusError(refusal.StatusCode, r.credential).Error(), 1))
	}
	return err
}

// schemeGuard is needed since the library falls back on plain HTTP for any private address, and logs in to whichever
// token service the registry names.
type schemeGuard struct {
	next http.RoundTripper
	// plain says that the Secret allows plain HTTP. A local registry may use it anyway, but only on this machine.
	plain, local bool
}

func (g schemeGuard) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Scheme != repoaccess.HTTPS && !g.plain && (!g.local || repoaccess.InClear(request.URL)) {
		return nil, errors.New(`plain HTTP needs plainHTTP: "true" in the repository Secret`)
	}
	response, err := g.next.RoundTrip(request)
	if _, notTLS := errors.AsType[tls.RecordHeaderError](err); notTLS && !g.plain && !g.local {
		return nil, fmt.Errorf(`the registry does not answer with TLS, and plain HTTP needs plainHTTP: "true" in the repository Secret: %w`, err)
	}
	return response, err
}
