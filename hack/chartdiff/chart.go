package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"

	helmchart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
)

// What both sides are told.
const (
	releaseName = "sample"
	namespace   = "samples"
	kubeVersion = "v1.34.0"
	chartDir    = "chart"
	ownValues   = "values.yaml"
)

// findCharts lists the charts under a folder, less their subcharts.
func findCharts(dir string, only *regexp.Regexp) ([]string, error) {
	var names []string
	tree := os.DirFS(dir)
	err := fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return err
		}
		if _, err := fs.Stat(tree, path.Join(name, "Chart.yaml")); errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if only.MatchString(name) {
			names = append(names, name)
		}
		return fs.SkipDir
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", dir, err)
	} else if len(names) == 0 {
		return nil, fmt.Errorf("%s has no chart to compare", dir)
	}
	return names, nil
}

// chart is a copy of a chart, in chartDir of a control repo of its own.
type chart struct{ repo string }

func copyChart(dir, name, repo string) (chart, error) {
	return chart{repo}, copyFollowingLinks(filepath.Join(dir, name), filepath.Join(repo, chartDir))
}

// copyFollowingLinks follows them as Helm does, since the copy has nothing around it for a link to lead to.
func copyFollowingLinks(from, to string) error {
	info, err := os.Stat(from)
	if err != nil {
		return err
	} else if !info.IsDir() {
		data, err := os.ReadFile(from)
		return errors.Join(err, os.WriteFile(to, data, 0o600))
	}
	entries, err := os.ReadDir(from)
	if err = errors.Join(err, os.Mkdir(to, 0o750)); err != nil {
		return err
	}
	for _, entry := range entries {
		// All that Helm sees counts as committed, vendored dependencies too.
		if entry.Name() != ".git" && entry.Name() != ".gitignore" {
			if err := copyFollowingLinks(filepath.Join(from, entry.Name()), filepath.Join(to, entry.Name())); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c chart) path(name string) string { return filepath.Join(c.repo, chartDir, name) }

// absentDependencies lists those that Hubward would fetch, and helm template would not.
func (c chart) absentDependencies() (absent []string) {
	loaded, err := loader.LoadDir(c.path(""))
	if err != nil {
		return nil // Both sides get to refuse it.
	}
	for _, wanted := range loaded.Metadata.Dependencies {
		if !slices.ContainsFunc(loaded.Dependencies(), func(vendored *helmchart.Chart) bool {
			fits := wanted.Repository == "" || wanted.Version == "" || chartutil.IsCompatibleRange(wanted.Version, vendored.Metadata.Version)
			return vendored.Name() == wanted.Name && fits
		}) {
			absent = append(absent, wanted.Name)
		}
	}
	return absent
}

// valueFiles lists the values to try. The first is "", for none. The chart's own have every number that it reads.
func (c chart) valueFiles() []string {
	files := []string{""}
	for _, pattern := range []string{ownValues, "ci/*values.yaml"} {
		found, _ := fs.Glob(os.DirFS(c.path("")), pattern) // The patterns are sound.
		files = append(files, found...)
	}
	return files
}
