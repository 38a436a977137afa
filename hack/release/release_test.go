package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"crypto/x509"
	"fmt"
	"io"
	"io/fs"
	"log"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/validate"
)

const program = "a stand-in for the executable"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// released runs the command on a small file, and returns the directory of results.
func released(t *testing.T, what string, args ...string) fs.FS {
	t.Helper()
	dir := t.TempDir()
	binary := filepath.Join(dir, "program")
	must(t, os.WriteFile(binary, []byte(program), 0o600))
	must(t, run(t.Context(), append([]string{what, "--dir", dir, "--binary", binary, "--version", "v1"}, args...)))
	return os.DirFS(dir)
}

func read(t *testing.T, dir fs.FS, name string) []byte {
	t.Helper()
	content, err := fs.ReadFile(dir, name)
	must(t, err)
	return content
}

func TestAPushedImageHasTheProgramAndRootsAndIsNotRoot(t *testing.T) {
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	t.Setenv("HOME", t.TempDir())
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	tag, err := name.NewTag(strings.TrimPrefix(server.URL, "http://") + "/hubward:v1")
	must(t, err)
	released(t, "image", "--name", tag.String(), "--push", "amd64", "arm64")

	image, err := remote.Image(tag, remote.WithPlatform(v1.Platform{OS: "linux", Architecture: "arm64"}))
	must(t, err)
	must(t, validate.Image(image))
	config, err := image.ConfigFile()
	must(t, err)
	if config.Architecture != "arm64" || config.Config.User != "65532:65532" {
		t.Errorf("the image is for %s and runs as %q", config.Architecture, config.Config.User)
	}
	files := map[string][]byte{}
	contents := tar.NewReader(mutate.Extract(image))
	for header, err := contents.Next(); err == nil; header, err = contents.Next() {
		files["/"+header.Name], err = io.ReadAll(contents)
		must(t, err)
	}
	if got := string(files[config.Config.Entrypoint[0]]); got != program {
		t.Errorf("the entry point holds %q", got)
	}
	if !x509.NewCertPool().AppendCertsFromPEM(files["/etc/ssl/certs/ca-certificates.crt"]) {
		t.Error("the image has no CA roots")
	}
}

func TestTheSameProgramGivesTheSameImage(t *testing.T) {
	if !bytes.Equal(read(t, released(t, "image"), "image/index.json"), read(t, released(t, "image"), "image/index.json")) {
		t.Error("two builds have different digests")
	}
}

func TestArchivesMatchTheirChecksums(t *testing.T) {
	dist := released(t, "archives")
	checksums := string(read(t, dist, "checksums.txt"))
	for _, archive := range []string{"hubward_v1_linux_amd64.tar.gz", "hubward_v1_darwin_arm64.tar.gz", "hubward_v1_windows_amd64.zip"} {
		if line := fmt.Sprintf("%x  %s\n", sha256.Sum256(read(t, dist, archive)), archive); !strings.Contains(checksums, line) {
			t.Errorf("%q is not in:\n%s", line, checksums)
		}
	}
	packed := read(t, dist, "hubward_v1_windows_amd64.zip")
	unpacked, err := zip.NewReader(bytes.NewReader(packed), int64(len(packed)))
	must(t, err)
	if got := string(read(t, unpacked, "hubward.exe")); got != program {
		t.Errorf("hubward.exe holds %q", got)
	}
}
