package bundle

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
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
	vague     bool
	// sets are those that write it.
	sets []*valueSet
}

// locate returns the file's name in the chart dir, or without a dir its path in the repo.
func (v ValueFile) locate() (dir, name string) {
	switch name = path.Clean(withoutSecretsScheme(v.Name)); {
	case strings.HasPrefix(name, "$"):
		_, name, _ = strings.Cut(name, "/")
	case strings.HasPrefix(name, "/"):
		name = name[1:]
	case strings.HasPrefix(name, "../"):
		name = path.Join(v.Path, name)
	default:
		dir = path.Clean(v.Chart + v.Path)
	}
	return dir, name
}

// Vague reports whether the name's start is unknown, so that it does not tell value files from others.
func (v ValueFile) Vague() bool {
	_, name := v.locate()
	// A name such as {{cluster}}.pem can be no value file, and so only a file parameter.
	return strings.HasPrefix(name, Wildcard) && (isValuesFormat(name) || strings.HasSuffix(name, Wildcard))
}

func (v ValueFile) compile() *valuePattern {
	pattern := &valuePattern{vague: v.Vague()}
	chart, name := v.locate()
	if chart != "" {
		pattern.dir, pattern.remote = wildcards(chart, ""), v.Chart != ""
	}
	if isGlob(name) {
		pattern.name = globs(name)
		return pattern
	}
	dir, file := path.Split(name)
	if file == Wildcard {
		dir, file = name, ""
	}
	pattern.name = wildcards(dir, file)
	return pattern
}

// wildcards compiles a path in which only the wildcards of dir cross slashes.
func wildcards(dir, file string) *regexp.Regexp {
	quote := func(text, wildcard string) string {
		return strings.ReplaceAll(regexp.QuoteMeta(strings.ToValidUTF8(text, Wildcard)), Wildcard, wildcard)
	}
	return regexp.MustCompile("(?s)^" + quote(dir, ".*") + quote(file, "[^/]*") + "$")
}

var globPiece = regexp.MustCompile(`(?s)\*\*/?|\[[^]]*\]|\{[^}]*\}|.`)

// globs compiles a pattern of value files to what it matches, and for a class or a choice to somewhat more.
func globs(name string) *regexp.Regexp {
	return regexp.MustCompile("(?s)^" + globPiece.ReplaceAllStringFunc(strings.ToValidUTF8(name, Wildcard), func(piece string) string {
		switch {
		case piece == "**/":
			return "(?:.*/)?"
		case piece == "**", piece == Wildcard, piece[0] == '{':
			return ".*"
		case piece == "*", piece == "?", piece[0] == '[':
			return "[^/]*"
		}
		return regexp.QuoteMeta(piece)
	}) + "$")
}

func isValuesFormat(name string) bool {
	return slices.Contains([]string{".yaml", ".json"}, path.Ext(folded(name)))
}

func (p *valuePattern) matches(file readableFile) bool {
	if p.remote != file.Remote {
		return false
	}
	if p.dir == nil {
		return p.name.MatchString(file.path())
	}
	return p.name.MatchString(file.Name) && p.dir.MatchString(file.Dir)
}

// SetValueFiles are the value files of one AppSet's apps.
type SetValueFiles struct {
	Written []ValueFile
	// Hidden says that its apps may have some which its document does not show.
	Hidden bool
	// Loaded gives those of all its rows, on every cluster. With an error they are only some.
	// It is called at most once, and only for a file that nothing else decides.
	Loaded func() ([]ValueFile, error)
}

type valueSet struct {
	SetValueFiles
	// byName has the loaded files by the name that locate gives, and the patterns under "".
	byName func() (map[string][]ValueFile, error)
}

// WithValueFiles tells the round which files any app may have as values, so that no other app's chart is sent them.
// Call it before Pack.
func (r *Round) WithValueFiles(sets []SetValueFiles) {
	for _, set := range sets {
		r.valueSets = append(r.valueSets, &valueSet{set, sync.OnceValues(set.index)})
	}
}

func (s SetValueFiles) index() (map[string][]ValueFile, error) {
	files, err := s.Loaded()
	byName := map[string][]ValueFile{}
	for _, file := range files {
		_, name := file.locate()
		if isGlob(name) {
			name = ""
		}
		byName[name] = append(byName[name], file)
	}
	return byName, err
}

// loads reports whether one of the set's apps has the file.
func (s *valueSet) loads(file readableFile) (bool, error) {
	byName, err := s.byName()
	for _, loaded := range slices.Concat(byName[file.Name], byName[file.path()], byName[""]) {
		dir, _ := loaded.locate()
		if (dir == "" || dir == file.Dir || strings.Contains(dir, Wildcard)) && loaded.compile().matches(file) {
			return true, nil
		}
	}
	if !isValuesFormat(file.Name) {
		return false, nil
	}
	return false, err
}

func (r *Round) compileValueFiles() (patterns []*valuePattern) {
	compiled := map[ValueFile]*valuePattern{}
	for _, set := range r.valueSets {
		for _, file := range set.Written {
			if compiled[file] == nil {
				compiled[file] = file.compile()
				patterns = append(patterns, compiled[file])
			}
			compiled[file].sets = append(compiled[file].sets, set)
		}
	}
	return patterns
}
