// Command release builds what is shipped, for make.
//
//	release image [flags] [ARCH...]
//	release archives [flags] [OS/ARCH...]
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"

	"github.com/hubward/hubward/internal/testkit/devtool"
)

type release struct {
	dir, version, ldflags string
	// binary, if set, is packed in place of a new build.
	binary string
}

func main() {
	if err := run(context.Background(), os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string) error {
	if len(args) == 0 || args[0] != "image" && args[0] != "archives" {
		return errors.New("say image or archives")
	}
	var r release
	flags := flag.NewFlagSet(args[0], flag.ExitOnError)
	flags.StringVar(&r.dir, "dir", "dist", "where the results go")
	flags.StringVar(&r.version, "version", "dev", "the version in names and labels")
	flags.StringVar(&r.ldflags, "ldflags", "", "flags for the linker")
	flags.StringVar(&r.binary, "binary", "", "pack this executable instead of building one")
	name := flags.String("name", "hubward:dev", "the image's name")
	push := flags.Bool("push", false, "push the image, with the credentials of docker login")
	if err := flags.Parse(args[1:]); err != nil {
		return err
	}
	if err := os.MkdirAll(r.dir, 0o750); err != nil {
		return err
	}
	if args[0] == "archives" {
		return r.writeArchives(ctx, flags.Args())
	}
	return r.writeImage(ctx, *name, *push, flags.Args())
}

// build returns the executable for a platform.
func (r release) build(ctx context.Context, system, arch string) ([]byte, error) {
	if r.binary != "" {
		return os.ReadFile(r.binary)
	}
	fmt.Printf("Building for %s/%s (minutes, the first time)\n", system, arch)
	scratch, err := os.MkdirTemp("", "hubward-release-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	path := filepath.Join(scratch, "hubward")
	command := devtool.Go(ctx, "build", "-ldflags="+r.ldflags, "-o", path, "./cmd/hubward")
	command.Env = append(command.Env, "GOOS="+system, "GOARCH="+arch)
	if _, err := devtool.Output(command); err != nil {
		return nil, err
	}
	return os.ReadFile(path)
}
