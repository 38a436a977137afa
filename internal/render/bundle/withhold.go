package bundle

import (
	"context"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Wildcard stands, in a ValueFile, for any text.
const Wildcard = "\x00"

// ValueFile is a file that some app gives to a chart as values, as its document writes it.
type ValueFile struct {
	// Path or Chart is that of the app's source.
	Path, Chart string
	Name        string
}

// valuePattern is a compiled ValueFile.
type valuePattern struct {
	// dir matches the chart, and name the file's name in it. Without dir, name matches the path in the repo.
	dir, name *regexp.Regexp
	remote    bool
	// vague says that the name's start is unknown, so that it does not tell value files from others.
	vague bool
}

func (v ValueFile) compile() valuePattern {
	var pattern valuePattern
	name := path.Clean(v.Name)
	switch {
	case strings.HasPrefix(name, "$"):
		_, name, _ = strings.Cut(name, "/")
	case strings.HasPrefix(name, "/"):
		name = name[1:]
	case strings.HasPrefix(name, "../"):
		name = path.Join(v.Path, name)
	default:
		pattern.dir, pattern.remote = wildcards(path.Clean(v.Chart+v.Path), ""), v.Chart != ""
	}
	dir, file := path.Split(name)
	if file == Wildcard {
		dir, file = name, ""
	}
	pattern.name = wildcards(dir, file)
	// A name such as {{cluster}}.pem can be no value file, and so only a file parameter.
	pattern.vague = strings.HasPrefix(name, Wildcard) && (isValuesFormat(name) || strings.HasSuffix(name, Wildcard))
	return pattern
}

// wildcards compiles a path in which only the wildcards of dir cross slashes.
func wildcards(dir, file string) *regexp.Regexp {
	quote := func(text, wildcard string) string {
		return strings.ReplaceAll(regexp.QuoteMeta(strings.ToValidUTF8(text, Wildcard)), Wildcard, wildcard)
	}
	return regexp.MustCompile("(?s)^" + quote(dir, ".*") + quote(file, "[^/]*") + "$")
}

func isValuesFormat(name string) bool {
	return slices.Contains([]string{".yaml", ".json"}, path.Ext(folded(name)))
}

func (p valuePattern) matches(file readableFile) bool {
	if p.remote != file.Remote {
		return false
	}
	if p.dir == nil {
		return p.name.MatchString(file.path())
	}
	return p.name.MatchString(file.Name) && p.dir.MatchString(file.Dir)
}

// WithValueFiles tells the round which files any app may have as values, so that no other app's chart is sent them.
// Call it before Pack.
func (r *Round) WithValueFiles(files []ValueFile) {
	seen := map[ValueFile]bool{}
	for _, file := range files {
		if !seen[file] {
			seen[file], r.valueFiles = true, append(r.valueFiles, file)
		}
	}
}

func (r *Round) compileValueFiles() []valuePattern {
	patterns := make([]valuePattern, len(r.valueFiles))
	for i, file := range r.valueFiles {
		patterns[i] = file.compile()
	}
	return patterns
}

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
	// lacks has the paths of those files.
	lacks []string
}

type sharedChartKey struct {
	whole *part
	// guess says that the documents do not tell all value files.
	guess bool
}

// withoutOthersValues returns the chart that an app may be sent, given the whole one and the paths of its own value files.
func (r *Round) withoutOthersValues(ctx context.Context, from place, what task, whole *part, helm *v1alpha1.Helm, own []string) (*part, error) {
	if len(whole.Readable) == 0 {
		return whole, nil
	}
	shared, err := r.sharedChart(ctx, from, what, sharedChartKey{whole, false})
	if err == nil && helm != nil && r.hasUnforeseen(from, what, helm.ValueFiles) {
		shared, err = r.sharedChart(ctx, from, what, sharedChartKey{whole, true})
	}
	if err != nil || slices.ContainsFunc(shared.lacks, func(file string) bool { return !slices.Contains(own, file) }) {
		return shared.part, err
	}
	return whole, nil
}

// hasUnforeseen reports whether an app has a value file in its chart that no document shows, as when a plugin prints the app.
func (r *Round) hasUnforeseen(from place, what task, names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		file := readableFile{Dir: what.Path, Name: path.Clean(name), Remote: from.chart != nil}
		if file.Remote {
			file.Dir = from.name.chart
		}
		return !strings.HasPrefix(file.Name, "../") && strings.IndexAny(name, "$/") != 0 &&
			!slices.ContainsFunc(r.valuePatterns(), func(pattern valuePattern) bool { return pattern.matches(file) })
	})
}

func (r *Round) sharedChart(ctx context.Context, from place, what task, key sharedChartKey) (sharedChart, error) {
	return r.sharedCharts.Get(key, func() (shared sharedChart, err error) {
		for _, file := range key.whole.Readable {
			isValues := key.guess && file.LikeValues || slices.ContainsFunc(r.valuePatterns(), func(pattern valuePattern) bool {
				return (!pattern.vague || file.LikeValues) && pattern.matches(file)
			})
			// Naming a file makes it part of the chart, if the chart's author is trusted with it.
			if isValues && (!file.Named || what.Confined) {
				what.Withhold, shared.lacks = append(what.Withhold, file.Full), append(shared.lacks, file.path())
			}
		}
		if len(shared.lacks) > 0 {
			shared.part, err = r.part(ctx, from, what)
		}
		return shared, err
	})
}
