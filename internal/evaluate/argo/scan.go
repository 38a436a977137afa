package argo

import (
	"bytes"
	"maps"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/filetree"
)

// scan is what a repo's documents say of themselves.
type scan struct {
	// patterns match the files that have them.
	patterns []string
	// paths has, for each git URL that they name, the directories that they expect there.
	paths             map[string][]string
	namesLocalCluster bool
}

func scanRepo(repo filetree.Tree) (*scan, error) {
	s := &scan{paths: map[string][]string{}}
	err := s.directory(repo, ".")
	slices.Sort(s.patterns)
	return s, err
}

var patternSyntax = regexp.MustCompile(`[*?\[\]{}<>\\]`)

// directory takes a whole directory if all its files are Kubernetes documents, so that new ones are found too.
func (s *scan) directory(repo filetree.Tree, dir string) error {
	entries, err := repo.ReadDir(dir)
	if err != nil && dir == "." {
		return err
	}
	isChart := slices.ContainsFunc(entries, func(entry filetree.Entry) bool { return entry.Name == "Chart.yaml" })
	var files []string
	whole := dir != "."
	for _, entry := range entries {
		name := path.Join(dir, entry.Name)
		switch {
		case entry.Dir && !entry.Link && entry.Name[0] != '.' && (!isChart || entry.Name != "templates"):
			if err := s.directory(repo, name); err != nil {
				return err
			}
		case !entry.Dir && document.IsDocument(name):
			ours, clean := s.file(repo, name)
			if whole = whole && clean; ours {
				files = append(files, patternSyntax.ReplaceAllString(name, `\$0`))
			}
		}
	}
	if whole && len(files) > 0 {
		files = []string{patternSyntax.ReplaceAllString(dir, `\$0`) + "/*"}
	}
	s.patterns = append(s.patterns, files...)
	return nil
}

var ourKinds = regexp.MustCompile("kind: (" + kindApplication + "|" + kindAppProject + ")")

// file reports whether a file has documents to convert, and whether it has only Kubernetes documents.
func (s *scan) file(repo filetree.Tree, name string) (ours, clean bool) {
	content, err := repo.ReadFile(name)
	if err != nil {
		return false, false
	}
	documents, err := document.Parse(name, content)
	if err != nil {
		// Taking it gets the error reported, where leaving it out would lose its apps in silence.
		return bytes.Contains(content, []byte(apiVersion)) && ourKinds.Match(content), false
	}
	clean = true
	for _, outer := range documents {
		for _, node := range outer.Objects() {
			version, kind := node.Get("apiVersion").Text(), node.Get("kind").Text()
			clean = clean && version != "" && kind != ""
			if version == apiVersion && (kind == kindApplication || kind == kindApplicationSet) {
				ours = true
				s.visit(node.Get("spec"))
			}
			ours = ours || version == apiVersion && kind == kindAppProject
		}
	}
	return ours, clean
}

func (s *scan) visit(node *document.Node) {
	if node == nil {
		return
	}
	if to := node.Get("destination"); to.Get("name").Text() == localName || strings.TrimRight(to.Get("server").Text(), "/") == localServer {
		s.namesLocalCluster = true
	}
	if written := node.Get("repoURL").Text(); written != "" && !strings.Contains(written, "{{") && node.Get("chart") == nil {
		written = withoutPassword(written)
		dirs := s.paths[written]
		for _, item := range []*document.Node{node, node.Get("directories", "0"), node.Get("files", "0")} {
			if dir := literalStart(item.Get("path").Text()); dir != "." {
				dirs = append(dirs, dir)
			}
		}
		s.paths[written] = dirs
	}
	for _, field := range node.Fields {
		s.visit(field.Node)
	}
	for _, item := range node.Items {
		s.visit(item)
	}
}

// literalStart returns the segments of a path that come before any wildcard or template.
func literalStart(written string) string {
	if at := strings.IndexAny(written, "*?[{"); at >= 0 {
		return path.Dir(written[:at+1])
	}
	return path.Clean(written)
}

// withoutPassword drops the credentials of an HTTP URL, where even the user may be a token.
func withoutPassword(written string) string {
	parsed, err := url.Parse(written)
	if err != nil || parsed.User == nil && parsed.RawQuery == "" {
		return written
	}
	if parsed.User != nil && parsed.Scheme == "ssh" {
		parsed.User = url.User(parsed.User.Username())
	} else {
		parsed.User = nil
	}
	parsed.RawQuery = "" // That of a Helm repository may hold a token.
	return parsed.String()
}

var urlForms = regexp.MustCompile(`^(?:\w+://)?(?:[^@/]*@)?([^:/]+)(?::\d+)?[:/]+(.*?)(?:\.git)?/*$`)

// ownURLs returns the URLs that a repo is known by, and the documents' other spellings of them. With none known,
// it guesses the one URL, if there is just one, whose paths are all in the repo.
func (s *scan) ownURLs(repo filetree.Tree, known []string) (own []string, guessed bool) {
	place := func(written string) string { return strings.ToLower(urlForms.ReplaceAllString(written, "$1/$2")) }
	for _, one := range known {
		own = append(own, withoutPassword(one))
	}
	for _, written := range slices.Sorted(maps.Keys(s.paths)) {
		absent := slices.ContainsFunc(s.paths[written], func(dir string) bool {
			_, err := repo.Stat(dir)
			return err != nil
		})
		if len(known) == 0 && !absent && len(s.paths[written]) > 0 || slices.ContainsFunc(known, func(one string) bool { return place(one) == place(written) }) {
			own = append(own, written)
		}
	}
	slices.Sort(own)
	if own = slices.Compact(own); len(known) == 0 && len(own) != 1 {
		return nil, false
	}
	return own, len(known) == 0
}
