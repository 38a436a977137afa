package argo

import (
	"maps"
	"path"
	"slices"
	"strings"
)

// reach is a directory whose documents an Application or ApplicationSet may render.
type reach struct {
	url, dir string
	// deep says that those of the directories beneath it are meant too.
	deep bool
}

// likelyRoots returns where Argo CD seems to start, or nothing if no document makes or changes another.
// Which documents Argo CD was never given cannot be told from a repo.
func (s *scan) likelyRoots(own []string) []string {
	makes, layered := s.parts()
	within := map[string][]string{}
	for part := range makes {
		dir := part
		if _, isFile := s.files[part]; isFile {
			dir = path.Dir(part)
			if _, built := s.kustomizations[dir]; built {
				continue // An app of that directory gets only what the kustomization lists.
			}
		}
		within[dir] = append(within[dir], part)
	}
	for file, about := range s.files {
		if _, isPart := makes[file]; !isPart {
			continue
		}
		for _, to := range about.reaches {
			if slices.Contains(own, to.url) {
				made := to.parts(within)
				makes[file], layered = append(makes[file], made...), layered || len(made) > 0
			}
		}
	}
	if !layered {
		return nil
	}
	roots := origins(makes, func(part string) bool { _, isFile := s.files[part]; return !isFile })
	for i, root := range roots {
		roots[i] = literalPattern(root)
	}
	return roots
}

// parts returns the files, kustomizations and charts that give documents, each with the parts that it is built from.
func (s *scan) parts() (builtFrom map[string][]string, layered bool) {
	builtFrom = map[string][]string{}
	for _, chart := range s.charts {
		builtFrom[chart] = nil
	}
	gives := map[string]bool{}
	var visit func(name string) bool
	visit = func(name string) bool {
		if known, visited := gives[name]; visited {
			return known
		}
		_, gives[name] = s.files[name]
		for _, resource := range s.kustomizations[name] {
			if visit(resource) {
				gives[name], builtFrom[name] = true, append(builtFrom[name], resource)
			}
		}
		return gives[name]
	}
	for _, dir := range slices.Sorted(maps.Keys(s.kustomizations)) {
		visit(dir)
	}
	layered = len(builtFrom) > 0
	for file, about := range s.files {
		if gives[file] || !about.partial && !about.templated && !s.passedOver(file, gives) {
			builtFrom[file] = nil
		}
	}
	return builtFrom, layered
}

// passedOver reports whether a file that no kustomization lists lies in or beneath one that lists other documents.
// Beside one that only installs Argo CD, it is more likely what was applied by hand.
func (s *scan) passedOver(file string, gives map[string]bool) bool {
	for dir := path.Dir(file); ; dir = path.Dir(dir) {
		if _, has := s.kustomizations[dir]; has {
			return gives[dir] && !s.files[file].leadsTo(dir)
		} else if dir == "." {
			return false
		}
	}
}

func (f *scannedFile) leadsTo(dir string) bool {
	return slices.ContainsFunc(f.reaches, func(to reach) bool { return to.dir == dir })
}

func (r reach) parts(within map[string][]string) []string {
	if !r.deep {
		return within[r.dir]
	}
	var found []string
	for dir, parts := range within {
		if r.dir == "." || dir == r.dir || strings.HasPrefix(dir, r.dir+"/") {
			found = append(found, parts...)
		}
	}
	return found
}
