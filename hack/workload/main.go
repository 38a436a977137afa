// Command workload writes the benchmarks' control repo to a directory, as for `make demo REPO=dir`.
package main

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"

	"github.com/hubward/hubward/internal/testkit/workload"
)

func main() {
	dir := flag.String("dir", "dist/workload", "where to write it")
	clusters := flag.Int("clusters", 3, "clusters in the map")
	apps := flag.Int("apps", 50, "charts, each of which goes to every cluster")
	stamp := flag.String("stamp", "a", "a value that reaches two objects of each chart")
	flag.Parse()
	if err := write(*dir, workload.Repo(*clusters, *apps, *stamp)); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

func write(dir string, files map[string]string) error {
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			return err
		}
	}
	return nil
}
