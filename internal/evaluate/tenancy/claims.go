package tenancy

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/values"
)

// Claims are the paths of the control repo that the platform's documents name. They go by what is written, so they do
// not change with the rows, nor end when a set has an error.
type Claims struct {
	// Unknown says that one of its files cannot be read, so that any path may be claimed.
	Unknown bool
	// dirs are its apps' sources, and files their values, layers, rows and scripts. Each has the projects whose documents name it.
	dirs, files map[string][]string
}

const anyText = "\x00"

var (
	placeholder = regexp.MustCompile(`(?s)\{\{.*?\}\}|\$\{?ARGOCD_APP_[A-Z_8]+\}?`)
	// wildcard is a piece of a pattern. Those that stay within a segment are left as a star.
	wildcard = regexp.MustCompile(`\*\*/?|\{[^}]*\}|<[^>]*>|\[[^]]*\]|\?`)
)

// Add takes in a document of the platform, whose apps are in a project if that is known.
func (c *Claims) Add(node *document.Node, project string, isControl func(url string) bool) {
	if c.dirs == nil {
		c.dirs, c.files = map[string][]string{}, map[string][]string{}
	}
	w := &claimant{Claims: c, project: project, isControl: isControl}
	w.walk("", node.Value)
	if w.vague {
		// The directory comes from a row, and so is likely to be one that a generator names.
		for _, text := range w.offered {
			w.claim(c.dirs, text)
		}
	}
}

type claimant struct {
	*Claims
	project   string
	isControl func(url string) bool
	vague     bool
	offered   []string
}

func (w *claimant) claim(in map[string][]string, text string) {
	text = wildcard.ReplaceAllStringFunc(placeholder.ReplaceAllString(text, anyText), func(piece string) string {
		if strings.IndexAny(piece, "*{") == 0 {
			return anyText
		}
		return "*"
	})
	if text = path.Clean(strings.TrimLeft(text, "/")); strings.Trim(text, anyText+"/") != "" && !slices.Contains(in[text], w.project) {
		in[text] = append(in[text], w.project)
	}
}

func (w *claimant) walk(key string, value any) {
	switch typed := value.(type) {
	case []any:
		for _, item := range typed {
			w.walk(key, item)
		}
	case string:
		if key == "layers" {
			w.claim(w.files, typed)
		}
	case values.Map:
		w.visit(key, typed)
		for name, member := range typed {
			w.walk(name, member)
		}
	}
}

func (w *claimant) visit(key string, members values.Map) {
	url, dir := textOf(members["repoURL"]), textOf(members["path"])
	isHere := url == "" || strings.Contains(url, "{{") || w.isControl(url)
	switch {
	case key == "layers", key == "script":
		w.claim(w.files, dir)
	case key == "elements":
		for _, member := range members {
			w.offer(textOf(member))
		}
	case key == "git" && isHere:
		for _, name := range pathsIn(members["files"]) {
			w.claim(w.files, name)
			w.offer(path.Dir(name))
		}
		for _, name := range pathsIn(members["directories"]) {
			w.offer(name)
		}
	case key == "source", key == "sources":
		if isHere && dir != "" {
			w.claim(w.dirs, dir)
			w.vague = w.vague || strings.Trim(placeholder.ReplaceAllString(dir, ""), "/") == ""
		}
		helm, _ := members["helm"].(values.Map)
		for _, name := range slices.Concat(pathsIn(helm["valueFiles"]), pathsIn(helm["fileParameters"])) {
			w.claimValues(strings.TrimPrefix(name, "secrets://"), dir, isHere)
		}
	}
}

func (w *claimant) offer(text string) {
	if text != "" {
		w.offered = append(w.offered, text)
	}
}

func (w *claimant) claimValues(name, dir string, isHere bool) {
	switch _, rest, _ := strings.Cut(name, "/"); {
	case strings.IndexAny(name, "$/") == 0 && !strings.HasPrefix(name, "$ARGOCD"):
		w.claim(w.files, rest)
	case isHere && dir != "":
		// A placeholder may have slashes, and must be one segment while the path is cleaned.
		w.claim(w.files, placeholder.ReplaceAllString(dir, anyText)+"/"+name)
	}
}

func textOf(value any) string {
	text, _ := value.(string)
	return text
}

// pathsIn takes a list of paths, or of maps that have one.
func pathsIn(value any) (paths []string) {
	items, _ := value.([]any)
	for _, item := range items {
		if members, isMap := item.(values.Map); isMap {
			item = members["path"]
		}
		if text := textOf(item); text != "" {
			paths = append(paths, text)
		}
	}
	return paths
}

// claimList is the claims that stand against one project.
type claimList struct {
	texts    []string
	exact    map[string]bool
	patterns []*regexp.Regexp
}

func listClaims(all map[string][]string, against string) claimList {
	list := claimList{exact: map[string]bool{}}
	expand := strings.NewReplacer(anyText, ".*", `\*`, "[^/]*")
	for _, text := range slices.Sorted(maps.Keys(all)) {
		if slices.Equal(all[text], []string{against}) {
			continue
		}
		if list.texts = append(list.texts, text); !strings.ContainsAny(text, anyText+"*") {
			list.exact[text] = true
		} else {
			list.patterns = append(list.patterns, regexp.MustCompile("(?s)^"+expand.Replace(regexp.QuoteMeta(strings.ToValidUTF8(text, anyText)))+"$"))
		}
	}
	return list
}

func (l claimList) has(name string) bool {
	return l.exact[name] || slices.ContainsFunc(l.patterns, func(one *regexp.Regexp) bool { return one.MatchString(name) })
}
