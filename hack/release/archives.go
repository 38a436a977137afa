package main

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

var allPlatforms = []string{"linux/amd64", "linux/arm64", "darwin/amd64", "darwin/arm64", "windows/amd64"}

// writeArchives writes an archive for each platform, and checksums.txt in the format of sha256sum.
func (r release) writeArchives(ctx context.Context, platforms []string) error {
	if len(platforms) == 0 {
		platforms = allPlatforms
	}
	var checksums bytes.Buffer
	for _, platform := range platforms {
		name, content, err := r.archive(ctx, platform)
		if err != nil {
			return err
		}
		if err := r.write(name, content); err != nil {
			return err
		}
		fmt.Fprintf(&checksums, "%x  %s\n", sha256.Sum256(content), name)
	}
	return r.write("checksums.txt", checksums.Bytes())
}

func (r release) archive(ctx context.Context, platform string) (name string, content []byte, err error) {
	system, arch, ok := strings.Cut(platform, "/")
	if !ok {
		return "", nil, fmt.Errorf("%q is not a platform such as linux/amd64", platform)
	}
	binary, err := r.build(ctx, system, arch)
	if err != nil {
		return "", nil, err
	}
	executable, extension, pack := "hubward", "tar.gz", packTarGz
	if system == "windows" {
		executable, extension, pack = "hubward.exe", "zip", packZip
	}
	var packed bytes.Buffer
	err = pack(&packed, []entry{{name: executable, mode: 0o755, content: binary}})
	return fmt.Sprintf("hubward_%s_%s_%s.%s", r.version, system, arch, extension), packed.Bytes(), err
}

func (r release) write(name string, content []byte) error {
	path := filepath.Join(r.dir, name)
	if err := os.WriteFile(path, content, 0o644); err != nil {
		return err
	}
	fmt.Println("Wrote", path)
	return nil
}
