package bundle

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/data/pattern"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func isGlob(name string) bool {
	return strings.ContainsAny(name, "*?[") && !strings.Contains(name, "://")
}

// valueFileName is a value file as a source could write it, and where that leads.
type valueFileName struct {
	written string
	at      placedFile
}

type placedFile struct {
	place placeName
	path  string
}

// withPlainValueFiles returns a source whose valueFiles have no patterns. A file that is also listed by name keeps
// that place, and none is matched twice. In Argo CD's documents none is listed twice either.
func (r *Round) withPlainValueFiles(ctx context.Context, from place, one v1alpha1.Source, all []v1alpha1.Source, rules Rules) (v1alpha1.Source, error) {
	if one.Helm == nil || !slices.ContainsFunc(one.Helm.ValueFiles, isGlob) && (!rules.Argo || len(one.Helm.ValueFiles) < 2) {
		return one, nil
	}
	found, listed := make([][]valueFileName, len(one.Helm.ValueFiles)), map[placedFile]bool{}
	for i, name := range one.Helm.ValueFiles {
		var err error
		if found[i], err = r.matchValueFiles(ctx, from, one, name, all); err != nil {
			return one, fmt.Errorf("source.helm.valueFiles: %w", err)
		} else if !isGlob(name) {
			listed[found[i][0].at] = true
		}
	}
	helm, taken := *one.Helm, map[placedFile]bool{}
	helm.ValueFiles = nil
	for i, files := range found {
		matched := isGlob(one.Helm.ValueFiles[i])
		for _, file := range files {
			if matched && listed[file.at] || taken[file.at] && (matched || rules.Argo) {
				continue
			}
			taken[file.at], helm.ValueFiles = true, append(helm.ValueFiles, file.written)
		}
	}
	one.Helm = &helm
	return one, nil
}

// matchValueFiles gives a name that is no pattern back as it is.
func (r *Round) matchValueFiles(ctx context.Context, from place, one v1alpha1.Source, name string, all []v1alpha1.Source) ([]valueFileName, error) {
	if strings.Contains(name, "://") {
		return []valueFileName{{name, placedFile{path: name}}}, nil
	}
	at, file, err := r.locateValueFile(ctx, from, Dir(one), name, all)
	if err != nil || !isGlob(name) {
		return []valueFileName{{name, placedFile{at.name, file}}}, err
	}
	tree, err := r.listing(ctx, at)
	if err != nil {
		return nil, err
	}
	paths, err := globFiles(tree, file)
	if err == nil && len(paths) == 0 && !one.Helm.IgnoreMissingValueFiles {
		err = fmt.Errorf("the pattern %q matches no file", name)
	}
	root := "/"
	if ref, _, _ := strings.Cut(name, "/"); strings.HasPrefix(ref, "$") {
		root = ref + "/"
	} else if at.chart != nil {
		root = "./"
	}
	names := make([]valueFileName, len(paths))
	for i, match := range paths {
		names[i] = valueFileName{root + match, placedFile{at.name, match}}
	}
	return names, err
}

// globFiles returns the matches in the order in which Argo CD gives them to Helm: by name, with the files of a
// directory before those that ** finds below it.
func globFiles(tree filetree.Tree, glob string) ([]string, error) {
	if literal, _ := exists(tree, glob); literal {
		return []string{glob}, nil
	}
	parsed, err := pattern.Parse(strings.ReplaceAll(glob, "<", `\<`))
	if err != nil {
		return nil, err
	}
	matches, err := parsed.FindAll(tree, pattern.Files)
	paths := make([]string, len(matches))
	for i, match := range matches {
		paths[i] = match.Path
	}
	if at := strings.LastIndex(glob, "**/"); !strings.Contains(glob, "{") {
		after := strings.Count(glob[max(at, 0):], "/")
		split := func(name string) (head, tail []string) {
			segments := strings.Split(name, "/")
			cut := max(len(segments)-after, 0)
			return segments[:cut], segments[cut:]
		}
		slices.SortFunc(paths, func(a, b string) int {
			headA, tailA := split(a)
			headB, tailB := split(b)
			return cmp.Or(slices.Compare(headA, headB), slices.Compare(tailA, tailB))
		})
	}
	return paths, err
}
