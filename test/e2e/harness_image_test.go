package e2e

import (
	"archive/tar"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/hubward/hubward/internal/testkit/devtool"
)

// unpackedImage is the image that `make image` builds, around the binary under test.
type unpackedImage struct {
	root   string
	config v1.Config
}

var unpackImage = sync.OnceValues(func() (*unpackedImage, error) {
	hubward, err := buildBinary()
	if err != nil {
		return nil, err
	}
	release, err := build("./hack/release")
	if err != nil {
		return nil, err
	}
	if _, err := devtool.Output(exec.Command(release, "image", "--binary", hubward, "--dir", scratch)); err != nil {
		return nil, err
	}
	image, err := tarball.ImageFromPath(filepath.Join(scratch, "image.tar"), nil)
	if err != nil {
		return nil, err
	}
	config, err := image.ConfigFile()
	if err != nil {
		return nil, err
	}
	unpacked := &unpackedImage{root: filepath.Join(scratch, "rootfs"), config: config.Config}
	return unpacked, untar(mutate.Extract(image), unpacked.root)
})

func untar(archive io.Reader, root string) error {
	entries := tar.NewReader(archive)
	for {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		target := filepath.Join(root, header.Name)
		if header.Typeflag == tar.TypeDir {
			err = os.MkdirAll(target, 0o700)
		} else if content, readErr := io.ReadAll(entries); readErr != nil {
			err = readErr
		} else {
			err = writeExecutable(target, content, header.FileInfo().Mode())
		}
		if err != nil {
			return err
		}
	}
}

// writeExecutable holds off forks, since one that inherits the open file makes running it fail with "text file busy".
func writeExecutable(path string, content []byte, mode os.FileMode) error {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return os.WriteFile(path, content, mode)
}
