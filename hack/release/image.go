package main

import (
	"bytes"
	"context"
	"encoding/pem"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"golang.org/x/crypto/x509roots/fallback/bundle"
)

const (
	binaryPath = "usr/local/bin/hubward"
	// user is a number, as Kubernetes cannot tell whether a name is root.
	user = "65532:65532"
)

// writeImage writes an OCI layout with every architecture, and the first as a tarball that container engines load.
func (r release) writeImage(ctx context.Context, imageName string, push bool, arches []string) error {
	tag, err := name.NewTag(imageName)
	if err != nil {
		return err
	}
	if _, err := name.NewTag(imageName, name.StrictValidation); push && err != nil {
		return fmt.Errorf("to push, name the registry and the tag in full, as in IMAGE=registry.example.test/hubward:v1: %w", err)
	}
	if len(arches) == 0 {
		arches = []string{runtime.GOARCH}
	}
	var images []mutate.IndexAddendum
	for _, arch := range arches {
		platform := &v1.Platform{OS: "linux", Architecture: arch}
		image, err := r.image(ctx, platform)
		if err != nil {
			return err
		}
		images = append(images, mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: platform}})
	}
	index := mutate.AppendManifests(empty.Index, images...)

	dir := filepath.Join(r.dir, "image")
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	if _, err := layout.Write(dir, index); err != nil {
		return err
	}
	if err := tarball.WriteToFile(dir+".tar", tag, images[0].Add.(v1.Image)); err != nil {
		return err
	}
	fmt.Printf("Wrote %s as the OCI layout %s, and for %s as %s.tar\n", imageName, dir, arches[0], dir)
	if !push {
		return nil
	}
	fmt.Println("Pushing", tag)
	return remote.WriteIndex(tag, index, remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain))
}

func (r release) image(ctx context.Context, platform *v1.Platform) (v1.Image, error) {
	binary, err := r.build(ctx, platform.OS, platform.Architecture)
	if err != nil {
		return nil, err
	}
	var files bytes.Buffer
	if err := packTarGz(&files, rootFilesystem(binary)); err != nil {
		return nil, err
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(files.Bytes())), nil }
	layer, err := tarball.LayerFromOpener(open, tarball.WithMediaType(types.OCILayer))
	if err != nil {
		return nil, err
	}
	base := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
	configured, err := mutate.ConfigFile(base, &v1.ConfigFile{
		OS: platform.OS, Architecture: platform.Architecture, Created: v1.Time{Time: stamp}, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{
			Entrypoint: []string{"/" + binaryPath},
			User:       user,
			Env:        []string{"PATH=/usr/local/bin", "HOME=/tmp"},
			Labels:     map[string]string{"org.opencontainers.image.title": "hubward", "org.opencontainers.image.version": r.version},
		},
	})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(configured, layer)
}

func rootFilesystem(binary []byte) []entry {
	return []entry{
		{name: "etc/", mode: 0o755},
		{name: "etc/passwd", mode: 0o644, content: []byte("hubward:x:" + user + "::/tmp:/sbin/nologin\n")},
		{name: "etc/ssl/", mode: 0o755},
		{name: "etc/ssl/certs/", mode: 0o755},
		{name: "etc/ssl/certs/ca-certificates.crt", mode: 0o644, content: trustedRoots()},
		{name: "tmp/", mode: 0o1777},
		{name: "usr/", mode: 0o755},
		{name: "usr/local/", mode: 0o755},
		{name: "usr/local/bin/", mode: 0o755},
		{name: binaryPath, mode: 0o755, content: binary},
	}
}

// trustedRoots returns Mozilla's roots as pinned in go.mod, so that the image owes nothing to the machine that builds it.
func trustedRoots() []byte {
	var roots []byte
	for root := range bundle.Roots() {
		// A PEM file cannot say that a root is trusted only in part.
		if root.Constraint == nil {
			roots = append(roots, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate})...)
		}
	}
	return roots
}
