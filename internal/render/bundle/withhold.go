package bundle

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// readableFile is a file that a chart is sent only because a template may read it.
type readableFile struct {
	// Full is its path in the whole chart. Name is relative to Dir, which is a directory of the repo or a remote chart's name.
	Full, Dir, Name string
	Remote          bool
	// Named says that a template gives its whole name, and LikeValues that it could serve as the chart's values.
	Named, LikeValues bool
}

func (f readableFile) path() string { return path.Join(f.Dir, f.Name) }

var (
	topLevelKey = regexp.MustCompile(`(?m)(?:^|\A\s*\{\s*)["']?([\w-]+)["']?:`)
	valueUse    = regexp.MustCompile(`\.Values(?:\.|\s+")([\w-]+)`)
)

func keysIn(pattern *regexp.Regexp, text []byte) (keys []string) {
	for _, match := range pattern.FindAllSubmatch(text, -1) {
		keys = append(keys, string(match[1]))
	}
	return keys
}

// likeValues reports whether a file is named as values are, or sets one that the chart has or uses.
func (c *chartPacker) likeValues(name string, text []byte) bool {
	return isValuesFormat(name) &&
		(strings.Contains(folded(name), "values") || slices.ContainsFunc(keysIn(topLevelKey, text), func(key string) bool { return c.valueKeys[key] }))
}

// sharedChart is a chart less the value files of all apps. Each app's own travel beside it, so that they share its bundle.
type sharedChart struct {
	*part
	lacks []readableFile
	// byTarget has the same files, by what they lead to.
	byTarget map[string][]readableFile
}

type sharedChartKey struct {
	whole *part
	place placeName
	// guess says that the documents do not tell all value files.
	guess bool
}

// ownFiles are an app's value files: their paths, and what those in the chart's own repo lead to.
type ownFiles struct{ paths, targets []string }

// withoutOthersValues returns the chart that an app may be sent, given the whole one.
func (r *Round) withoutOthersValues(ctx context.Context, from place, what task, whole *part, helm *v1alpha1.Helm, own ownFiles) (*part, error) {
	if len(whole.Readable) == 0 {
		return whole, nil
	}
	shared, err := r.sharedChart(ctx, from, what, sharedChartKey{whole, from.name, false})
	if err == nil && helm != nil && r.hasUnforeseen(from, what, helm.ValueFiles) {
		shared, err = r.sharedChart(ctx, from, what, sharedChartKey{whole, from.name, true})
	}
	isOthers := func(file readableFile) bool { return !slices.Contains(own.paths, file.path()) }
	switch {
	case err != nil:
		return nil, err
	case !slices.ContainsFunc(shared.lacks, isOthers):
		return whole, nil
	}
	// A file that travels beside the chart has one name there, so one that has more stays in the chart.
	kept := map[string]bool{}
	for _, target := range own.targets {
		if files := shared.byTarget[target]; slices.ContainsFunc(files, isOthers) {
			for _, file := range files {
				kept[file.Full] = true
			}
		}
	}
	if len(kept) == 0 {
		return shared.part, nil
	}
	return r.partWithout(ctx, from, what, slices.DeleteFunc(slices.Clone(shared.lacks), func(file readableFile) bool { return kept[file.Full] }))
}

func (r *Round) partWithout(ctx context.Context, from place, what task, files []readableFile) (*part, error) {
	for _, file := range files {
		what.Withhold = append(what.Withhold, file.Full)
	}
	return r.part(ctx, from, what)
}

// hasUnforeseen reports whether an app has a value file in its chart that no document shows, as when a plugin prints the app.
func (r *Round) hasUnforeseen(from place, what task, names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		name = withoutSecretsScheme(name)
		file := readableFile{Dir: what.Path, Name: path.Clean(name), Remote: from.chart != nil}
		if file.Remote {
			file.Dir = from.name.chart
		}
		return !strings.HasPrefix(file.Name, "../") && strings.IndexAny(name, "$/") != 0 &&
			!slices.ContainsFunc(r.valuePatterns(), func(pattern *valuePattern) bool { return pattern.matches(file) })
	})
}

func (r *Round) sharedChart(ctx context.Context, from place, what task, key sharedChartKey) (sharedChart, error) {
	return r.sharedCharts.Get(key, func() (shared sharedChart, err error) {
		shared.byTarget = map[string][]readableFile{}
		for _, file := range key.whole.Readable {
			target := from.target(file.path())
			// Naming a file makes it part of the chart, if the chart's author is trusted with it. A link may hide which file that is.
			trusted := file.Named && !what.Confined
			if trusted && target == path.Join(from.target(file.Dir), file.Name) {
				continue
			}
			names, err := r.namesOf(from, file, target)
			if err != nil {
				return shared, err
			}
			isValues, err := r.isValueFile(names, key.guess)
			if err != nil {
				return shared, fmt.Errorf("cannot tell whether %s is another app's value file: %w", file.path(), err)
			}
			if isValues && (!trusted || !r.isWritten(file)) {
				shared.lacks, shared.byTarget[target] = append(shared.lacks, file), append(shared.byTarget[target], file)
			}
		}
		if len(shared.lacks) > 0 {
			shared.part, err = r.partWithout(ctx, from, what, shared.lacks)
		}
		return shared, err
	})
}

// namesOf returns a file under every name by which an app could load it.
func (r *Round) namesOf(from place, file readableFile, target string) ([]readableFile, error) {
	names := []readableFile{file}
	if from.chart != nil || len(r.valueSets) == 0 {
		return names, nil
	}
	links, err := r.links.Get(from.name, func() (filetree.Links, error) { return filetree.FindLinks(from.tree) })
	if err != nil {
		return nil, err
	}
	paths, err := links.Names(target)
	for _, other := range slices.DeleteFunc(paths, func(other string) bool { return other == file.path() }) {
		for dir := other; dir != "."; {
			dir = path.Dir(dir)
			if isChart, _ := exists(from.tree, path.Join(dir, chartFile)); isChart || dir == "." {
				names = append(names, readableFile{Dir: dir, Name: strings.TrimPrefix(other, dir+"/"), LikeValues: file.LikeValues})
			}
		}
	}
	return names, err
}

// isWritten reports whether the documents alone show that a file is some app's values.
func (r *Round) isWritten(file readableFile) bool {
	return slices.ContainsFunc(r.valuePatterns(), func(pattern *valuePattern) bool {
		return (!pattern.vague || file.LikeValues) && pattern.matches(file)
	})
}

// isValueFile reports whether any of a file's names is that of some app's values.
func (r *Round) isValueFile(names []readableFile, guess bool) (is bool, unknown error) {
	if guess && names[0].LikeValues || slices.ContainsFunc(names, r.isWritten) {
		return true, nil
	}
	for _, file := range names {
		for _, set := range r.setsThatMayLoad(file, guess) {
			loaded, err := set.loads(file)
			if loaded {
				return true, nil
			}
			unknown = cmp.Or(unknown, err)
		}
	}
	return false, unknown
}

func (r *Round) setsThatMayLoad(file readableFile, guess bool) (sets []*valueSet) {
	if guess {
		sets = slices.DeleteFunc(slices.Clone(r.valueSets), func(set *valueSet) bool { return !set.Hidden })
	}
	for _, pattern := range r.valuePatterns() {
		if pattern.vague && pattern.matches(file) {
			sets = append(sets, pattern.sets...)
		}
	}
	return sets
}
