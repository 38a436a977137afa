package bundle

import (
	"bytes"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/loader/archive"
	"helm.sh/helm/v4/pkg/ignore"

	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/internal/limit"
)

const (
	chartFile     = "Chart.yaml"
	subchartsDir  = "charts/"
	archiveSuffix = ".tgz"
)

// chartPacker gathers a chart and its dependencies as one directory, with every archive expanded.
type chartPacker struct {
	*builder
	// optional are the files that matter only if a template reads them through .Files, by path in the
	// whole chart. They are not read until that is known, so an unused one may be of any size.
	optional map[string]optionalFile
	reads    Reads
	// valueKeys are the top-level values that the chart has or uses.
	valueKeys map[string]bool
}

func (b *builder) addChart(reads, withhold []string) error {
	c := &chartPacker{builder: b, optional: map[string]optionalFile{}, reads: Reads{patterns: slices.Clone(reads)}, valueKeys: map[string]bool{"global": true}}
	if b.chart != nil {
		if err := c.addArchive("", b.chart.Archive); err != nil {
			return fmt.Errorf("chart %s %s: %w", b.name.chart, b.chart.Version, err)
		}
	} else if err := c.addDirectory("", []string{b.root}); err != nil {
		return err
	}
	return c.addOptional(withhold)
}

// addDirectory adds, under prefix, the chart in the last of dirs. The others are the charts that led to it.
func (c *chartPacker) addDirectory(prefix string, dirs []string) error {
	dir := dirs[len(dirs)-1]
	rules, err := c.ignoreRules(dir)
	if err != nil {
		return err
	}
	names, err := c.walk(dir, func(name string, entry filetree.Entry) bool {
		return entry.Name != ".git" && !rules.Ignore(name, entryInfo{dir: entry.Dir})
	})
	if err != nil {
		return err
	}
	realDir := dir
	if c.confined {
		// A link must not hide whose value files a dependency has.
		if realDir, err = c.realDir(dir); err != nil {
			return err
		}
	}
	for _, name := range names {
		if err := c.addFile(prefix+name, chartFileOrigin{realDir, name}, func() ([]byte, error) { return c.readWithin(dir, path.Join(dir, name)) }); err != nil {
			return err
		}
	}
	c.made.Misnamed = append(c.made.Misnamed, misnamedIn(dir, names)...)
	return c.addDependencies(prefix, dirs)
}

func (c *chartPacker) ignoreRules(dir string) (*ignore.Rules, error) {
	file := path.Join(dir, ignore.HelmIgnore)
	var text []byte
	found, err := exists(c.tree, file)
	if found {
		text, err = c.readWithin(dir, file)
	}
	if err != nil {
		return nil, err
	}
	rules, err := ignore.Parse(bytes.NewReader(manifest.UTF8(text)))
	if err != nil {
		return nil, manifest.Problemf(file, 0, "%v", err)
	}
	rules.AddDefaults()
	return rules, nil
}

// entryInfo answers the one question that Helm's ignore rules ask of a file.
type entryInfo struct {
	fs.FileInfo
	dir bool
}

func (e entryInfo) IsDir() bool { return e.dir }

func (c *chartPacker) addArchive(prefix string, packed []byte) error {
	if strings.Count(prefix, subchartsDir) > limit.SourceDepth {
		return fmt.Errorf("subcharts nest deeper than the limit of %d", limit.SourceDepth)
	}
	files, err := c.expand(packed)
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		var from chartFileOrigin
		if prefix == "" {
			from = chartFileOrigin{c.name.chart, name}
		}
		if err := c.addFile(prefix+name, from, func() ([]byte, error) { return files[name], nil }); err != nil {
			return err
		}
	}
	return nil
}

func (b *builder) expand(packed []byte) (map[string][]byte, error) {
	entries, err := archive.LoadArchiveFiles(bytes.NewReader(packed))
	if err != nil {
		return nil, fmt.Errorf("not a chart archive: %w", err)
	}
	files := make(map[string][]byte, len(entries))
	for _, entry := range entries {
		files[entry.Name] = entry.Data
		b.visited++
		if err := b.spend(len(entry.Data)); err != nil {
			return nil, err
		}
	}
	return files, nil
}

// addFile sorts one file, named by its path in the whole chart, by what Helm would do with it.
func (c *chartPacker) addFile(full string, from chartFileOrigin, read func() ([]byte, error)) error {
	name, role := roleOf(full)
	switch role {
	case fileIgnored:
		return nil
	case fileArchive:
		return c.addVendoredArchive(full, read)
	case fileOptional:
		c.optional[full] = optionalFile{name, from, read}
		return nil
	case fileEssential:
	}
	data, err := read()
	if err != nil {
		return err
	}
	data = manifest.UTF8(data)
	c.reads.add(name, data)
	if isTemplateOrValues(name) {
		keys := valueUse
		if name == "values.yaml" {
			keys = topLevelKey
		}
		for _, key := range keysIn(keys, data) {
			c.valueKeys[key] = true
		}
	}
	c.add(AreaChart, full, data)
	return refuseEncrypted(c.pathOf(full, from), data)
}

func (c *chartPacker) addVendoredArchive(full string, read func() ([]byte, error)) error {
	packed, err := read()
	if err != nil {
		return err
	}
	if err := c.addArchive(c.freeDir(strings.TrimSuffix(full, archiveSuffix)), packed); err != nil {
		return fmt.Errorf("%s: %w", path.Join(c.root, full), err)
	}
	return nil
}

// freeDir returns a prefix for a subchart that no other has.
func (c *chartPacker) freeDir(dir string) string {
	for len(c.files[string(AreaChart)+dir+"/"+chartFile]) > 0 {
		dir += "+"
	}
	return dir + "/"
}

// fileRole is what Helm does with a file of a chart.
type fileRole int

const (
	fileIgnored fileRole = iota
	fileArchive
	fileOptional
	fileEssential
)

// roleOf takes a path in the whole chart, and also returns the file's name in the chart or subchart that has it.
func roleOf(full string) (name string, role fileRole) {
	name = full
	// A subchart's provenance is a file of its parent.
	for strings.HasPrefix(name, subchartsDir) && path.Ext(name) != ".prov" {
		subchart, rest, isDir := strings.Cut(name[len(subchartsDir):], "/")
		switch {
		case strings.IndexAny(subchart, "_.") == 0, !isDir && !strings.HasSuffix(subchart, archiveSuffix):
			return name, fileIgnored
		case !isDir:
			return name, fileArchive
		}
		name = rest
	}
	if isEssential(name) {
		return name, fileEssential
	}
	return name, fileOptional
}

func isTemplateOrValues(name string) bool {
	return name == "values.yaml" || strings.HasPrefix(name, "templates/")
}

func isEssential(name string) bool {
	switch name {
	case chartFile, "Chart.lock", "requirements.yaml", "requirements.lock", "values.yaml", "values.schema.json":
		return true
	}
	return strings.HasPrefix(name, "templates/") || strings.HasPrefix(name, "crds/")
}
