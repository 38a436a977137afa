package bundle

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"sigs.k8s.io/yaml"

	"github.com/hubward/hubward/internal/kube/mask"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/source"
)

// addDependencies does the work of `helm dependency build` for what the chart under prefix has not vendored.
func (c *chartPacker) addDependencies(prefix string, dirs []string) error {
	dir := dirs[len(dirs)-1]
	var declared, locked chart.Metadata
	file, err := c.decode(prefix, dir, &declared, chartFile, "requirements.yaml")
	if err != nil || len(declared.Dependencies) == 0 {
		return err
	}
	if _, err := c.decode(prefix, dir, &locked, "Chart.lock", "requirements.lock"); err != nil {
		return err
	}
	for _, dependency := range declared.Dependencies {
		if dependency != nil {
			c.valueKeys[cmp.Or(dependency.Alias, dependency.Name)] = true
		}
	}
	// Every dependency is asked for, even after one turns out to be on its way, so that they arrive together.
	var pending error
	for _, dependency := range declared.Dependencies {
		// Without a repository to get another from, Helm uses a vendored chart whatever its version.
		if dependency == nil || c.hasSubchart(prefix, dependency) || dependency.Repository == "" && len(c.subcharts(prefix, dependency.Name)) > 0 {
			continue
		}
		c.dropStaleSubcharts(prefix, dependency.Name, declared.Dependencies)
		err := c.addDependency(prefix, dirs, dependency, locked.Dependencies)
		if errors.Is(err, source.ErrPending) {
			pending = err
		} else if err != nil {
			text := c.files[string(AreaChart)+prefix+file]
			return locate(err, path.Join(dir, file), lineOf(text, "name: "+dependency.Name), "dependency "+dependency.Name)
		}
	}
	return pending
}

// decode reads whichever of the files the chart has into one value, and returns the last of them.
func (c *chartPacker) decode(prefix, dir string, into *chart.Metadata, names ...string) (last string, err error) {
	for _, name := range names {
		data, found := c.files[string(AreaChart)+prefix+name]
		if !found {
			continue
		}
		if err := yaml.Unmarshal(data, into); err != nil {
			return "", yamlProblem(path.Join(dir, name), data, err)
		}
		last = name
	}
	return last, nil
}

// subcharts returns the versions of the subcharts with a name, by their prefixes.
func (c *chartPacker) subcharts(prefix, name string) map[string]string {
	versions := map[string]string{}
	for full, data := range c.files {
		rest, isSubchart := strings.CutPrefix(full, string(AreaChart)+prefix+subchartsDir)
		if dir, file, _ := strings.Cut(rest, "/"); isSubchart && file == chartFile {
			var subchart chart.Metadata
			if yaml.Unmarshal(data, &subchart) == nil && subchart.Name == name {
				versions[prefix+subchartsDir+dir+"/"] = subchart.Version
			}
		}
	}
	return versions
}

func (c *chartPacker) hasSubchart(prefix string, dependency *chart.Dependency) bool {
	for _, version := range c.subcharts(prefix, dependency.Name) {
		if satisfies(version, dependency.Version) {
			return true
		}
	}
	return false
}

func satisfies(version, wanted string) bool {
	if wanted == "" {
		return true
	}
	constraint, err := semver.NewConstraint(wanted)
	if err != nil {
		return false
	}
	parsed, err := semver.NewVersion(version)
	return err == nil && constraint.Check(parsed)
}

func (c *chartPacker) addDependency(prefix string, dirs []string, dependency *chart.Dependency, lock []*chart.Dependency) error {
	if dependency.Name == "" || strings.Contains(dependency.Name, "/") || strings.IndexAny(dependency.Name, "_.") == 0 {
		return errors.New("that is not a chart's name")
	}
	target := c.freeDir(prefix + subchartsDir + dependency.Name)
	var err error
	_, isAlias := source.RepoAlias(dependency.Repository)
	switch scheme, location, _ := strings.Cut(dependency.Repository, "://"); {
	case scheme == "file":
		err = c.addLocalDependency(target, dirs, location)
	case isAlias, scheme == "http", scheme == "https", scheme == "oci":
		err = c.addRemoteDependency(target, dependency, lock)
	case scheme == "":
		err = errors.New("it has no repository, and is not in the charts directory")
	default:
		err = fmt.Errorf("repository %q must be an http, https, oci or file URL", mask.URL(dependency.Repository))
	}
	if err == nil && !c.hasSubchart(prefix, dependency) {
		return fmt.Errorf("%q has no chart of that name at version %q", mask.URL(dependency.Repository), dependency.Version)
	}
	return err
}

// dropStaleSubcharts removes vendored versions of a dependency that the chart no longer asks for, which Helm
// would render as well.
func (c *chartPacker) dropStaleSubcharts(prefix, name string, declared []*chart.Dependency) {
	for dir, version := range c.subcharts(prefix, name) {
		if !slices.ContainsFunc(declared, func(wanted *chart.Dependency) bool {
			return wanted != nil && wanted.Name == name && satisfies(version, wanted.Version)
		}) {
			maps.DeleteFunc(c.files, func(file string, _ []byte) bool { return strings.HasPrefix(file, string(AreaChart)+dir) })
			maps.DeleteFunc(c.optional, func(file string, _ optionalFile) bool { return strings.HasPrefix(file, dir) })
		}
	}
}

func (c *chartPacker) addLocalDependency(target string, dirs []string, location string) error {
	dir, err := join(dirs[len(dirs)-1], location)
	if err != nil {
		return err
	}
	if slices.Contains(dirs, dir) || len(dirs) > limit.SourceDepth {
		return fmt.Errorf("charts depend on each other in a cycle: %s -> %s", strings.Join(dirs, " -> "), dir)
	}
	if _, err := c.stat(dir); err != nil {
		return err
	}
	c.add(AreaOrigin, target, []byte(dir))
	return c.addDirectory(target, append(slices.Clone(dirs), dir))
}

func (c *chartPacker) addRemoteDependency(target string, dependency *chart.Dependency, lock []*chart.Dependency) error {
	version, err := lockedVersion(dependency, lock)
	if err != nil {
		return err
	}
	fetched, err := c.fetch(source.ChartRef{RepoURL: dependency.Repository, Name: dependency.Name, Version: version})
	if err != nil {
		return err
	}
	return c.addArchive(target, fetched.Archive)
}

func lockedVersion(dependency *chart.Dependency, lock []*chart.Dependency) (string, error) {
	if len(lock) == 0 {
		return dependency.Version, nil
	}
	for _, locked := range lock {
		if locked != nil && locked.Name == dependency.Name && satisfies(locked.Version, dependency.Version) {
			return locked.Version, nil
		}
	}
	return "", fmt.Errorf("the chart's lock file has no version that fits %q: run `helm dependency update`", dependency.Version)
}
