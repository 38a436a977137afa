package argo

import (
	"bytes"
	"maps"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// scan is what a repo's documents say of themselves.
type scan struct {
	// patterns match the files that have them.
	patterns []string
	// paths has, for each git URL that they name, the directories that they expect there.
	paths             map[string][]string
	namesLocalCluster bool
	// urls are all that its files mention, as a chart's values may for the documents that it makes.
	urls map[string]bool

	// files are those that have documents.
	files map[string]*scannedFile
	// kustomizations have what each lists, by its directory.
	kustomizations map[string][]string
	// charts are those with a template for a document.
	charts []string
	// globals are the settings of global projects, by the files that have one.
	globals map[string][]v1alpha1.GlobalProject
}

type scannedFile struct {
	reaches []reach
	// partial says that no document of it could stand alone, as those of a patch cannot, and templated that it is not YAML until it is rendered.
	partial, templated bool
}

func scanRepo(repo filetree.Tree) (*scan, error) {
	s := &scan{
		paths: map[string][]string{}, urls: map[string]bool{}, files: map[string]*scannedFile{}, kustomizations: map[string][]string{},
		globals: map[string][]v1alpha1.GlobalProject{},
	}
	err := s.directory(repo, ".")
	slices.Sort(s.patterns)
	return s, err
}

var patternSyntax = regexp.MustCompile(`[*?\[\]{}<>\\]`)

func literalPattern(name string) string { return patternSyntax.ReplaceAllString(name, `\$0`) }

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
		case isChart && entry.Name == "templates":
			if s.templates(repo, name) {
				s.charts = append(s.charts, dir)
			}
		case entry.Dir && !entry.Link && entry.Name[0] != '.':
			if err := s.directory(repo, name); err != nil {
				return err
			}
		case !entry.Dir && isGlobalsFile(name):
			content, _ := repo.ReadFile(name)
			s.noteGlobals(name, content)
			whole = whole && !document.IsDocument(name)
		case !entry.Dir && document.IsDocument(name):
			ours, clean := s.file(repo, name)
			if whole = whole && clean; ours {
				files = append(files, literalPattern(name))
			}
		}
	}
	if whole && len(files) > 0 {
		files = []string{literalPattern(dir) + "/*"}
	}
	s.patterns = append(s.patterns, files...)
	return nil
}

var (
	ourKinds = regexp.MustCompile(`kind: "?(` + kindApplication + "|" + kindAppProject + ")")
	gitURLs  = regexp.MustCompile(`(?:\w+://|\w+@)[^\s"',{}\]]+`)
)

func mentionsDocuments(content []byte) bool {
	return bytes.Contains(content, []byte(apiVersion)) && ourKinds.Match(content)
}

// templates reports whether a chart seems to make documents.
func (s *scan) templates(repo filetree.Tree, dir string) (ours bool) {
	entries, _ := repo.ReadDir(dir)
	for _, entry := range entries {
		name := path.Join(dir, entry.Name)
		if entry.Dir && !entry.Link {
			ours = s.templates(repo, name) || ours
		} else if content, err := repo.ReadFile(name); err == nil && mentionsDocuments(content) {
			s.noteURLs(content)
			ours = true
		}
	}
	return ours
}

func (s *scan) noteURLs(content []byte) {
	for line := range bytes.Lines(content) {
		if bytes.Contains(bytes.ToLower(line), []byte("repo")) {
			for _, written := range gitURLs.FindAll(line, -1) {
				s.urls[withoutPassword(string(written))] = true
			}
		}
	}
}

// file reports whether a file has documents to convert, and whether it has only Kubernetes documents.
func (s *scan) file(repo filetree.Tree, name string) (ours, clean bool) {
	content, err := repo.ReadFile(name)
	if err != nil {
		return false, false
	}
	s.noteURLs(content)
	documents, err := document.Parse(name, content)
	if err != nil {
		// Taking it gets the error reported, where leaving it out would lose its apps in silence.
		if ours = mentionsDocuments(content); ours {
			s.files[name] = &scannedFile{templated: bytes.Contains(content, []byte("{{"))}
		}
		return ours, false
	}
	if len(documents) > 0 && slices.Contains(konfig.RecognizedKustomizationFileNames(), path.Base(name)) {
		s.kustomization(path.Dir(name), documents[0])
	}
	clean = true
	about := &scannedFile{partial: true}
	for _, outer := range documents {
		s.findGlobals(outer)
		for _, node := range outer.Objects() {
			version, kind := node.Get("apiVersion").Text(), node.Get("kind").Text()
			clean = clean && version != "" && kind != ""
			if version == apiVersion && (kind == kindApplication || kind == kindApplicationSet) {
				ours = true
				s.visit(node.Get("spec"), about)
			}
			ours = ours || version == apiVersion && kind == kindAppProject
			about.partial = about.partial && !standsAlone(node)
		}
	}
	if ours {
		s.files[name] = about
	}
	return ours, clean
}

// standsAlone reports whether a document has what Argo CD requires of its kind.
func standsAlone(node *document.Node) bool {
	spec := node.Get("spec")
	switch node.Get("kind").Text() {
	case kindApplication:
		return spec.Get("destination") != nil
	case kindApplicationSet:
		return spec.Get("generators") != nil && spec.Get("template") != nil
	}
	return node.Get("kind").Text() == kindAppProject
}

func (s *scan) kustomization(dir string, node *document.Node) {
	s.kustomizations[dir] = nil
	for _, field := range []string{"resources", "bases", "components"} {
		if list := node.Get(field); list != nil {
			for _, item := range list.Items {
				s.kustomizations[dir] = append(s.kustomizations[dir], path.Join(dir, item.Text()))
			}
		}
	}
}

func (s *scan) visit(node *document.Node, in *scannedFile) {
	if node == nil {
		return
	}
	if to := node.Get("destination"); to.Get("name").Text() == localName || strings.TrimRight(to.Get("server").Text(), "/") == LocalServer {
		s.namesLocalCluster = true
	}
	if written := node.Get("repoURL").Text(); written != "" && !strings.Contains(written, "{{") && node.Get("chart") == nil {
		written = withoutPassword(written)
		s.urls[written] = true
		dirs := s.paths[written]
		for _, item := range []*document.Node{node, node.Get("directories", "0"), node.Get("files", "0")} {
			named := item.Get("path").Text()
			dir := literalStart(named)
			if dir != "." {
				dirs = append(dirs, dir)
			}
			if literal := dir == path.Clean(named); named != "" && (literal || dir != ".") {
				in.reaches = append(in.reaches, reach{written, dir, !literal || node.Get("directory", "recurse").Text() == "true"})
			}
		}
		s.paths[written] = dirs
	}
	for _, field := range node.Fields {
		s.visit(field.Node, in)
	}
	for _, item := range node.Items {
		s.visit(item, in)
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
		if len(known) == 0 && !absent && len(s.paths[written]) > 0 {
			own = append(own, written)
		}
	}
	for written := range s.urls {
		if slices.ContainsFunc(known, func(one string) bool { return place(one) == place(written) }) {
			own = append(own, written)
		}
	}
	slices.Sort(own)
	if own = slices.Compact(own); len(known) == 0 && len(own) != 1 {
		return nil, false
	}
	return own, len(known) == 0
}
