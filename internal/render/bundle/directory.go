package bundle

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/gobwas/glob"

	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const jsonnetExtension = ".jsonnet"

var (
	manifestExtensions = []string{".yaml", ".yml", ".json", jsonnetExtension}
	// plainlyManifest spares most files a parse on the principal.
	plainlyManifest = regexp.MustCompile(`(?m)^apiVersion:`)
	skipMarker      = []byte("+argocd:skip-file-rendering")
)

func (r *Round) packDirectory(ctx context.Context, from place, one v1alpha1.Source, confined bool) ([]*part, error) {
	var options v1alpha1.Directory
	if one.Directory != nil {
		options = *one.Directory
	}
	made, err := r.part(ctx, from, task{Area: AreaManifests, Path: Dir(one), Directory: options, Confined: confined})
	return []*part{made}, err
}

func (b *builder) addManifests(options v1alpha1.Directory) error {
	included, err := matcher("include", options.Include, true)
	if err != nil {
		return err
	}
	excluded, err := matcher("exclude", options.Exclude, false)
	if err != nil {
		return err
	}
	var misnamed error
	names, err := b.walk(b.root, func(name string, entry filetree.Entry) bool {
		extension := strings.ToLower(path.Ext(name))
		// A glob such as *.yaml fits that extension in any case.
		lowered := strings.TrimSuffix(name, path.Ext(name)) + extension
		wanted := (included(name) || included(lowered)) && !excluded(name) && !excluded(lowered)
		if wanted && !entry.Dir && misnamed == nil && !strings.HasPrefix(entry.Name, ".") {
			misnamed = cmp.Or(b.refuseMisnamed(name), b.refuseMisspeltExtension(name))
		}
		switch {
		case strings.HasPrefix(entry.Name, "."):
			return false
		case slices.Contains(manifestExtensions, extension) && !entry.Dir:
			return wanted
		default:
			// A link that cannot be followed may have led to a directory of manifests.
			return options.Recurse && (entry.Dir || entry.Err != nil && !excluded(name))
		}
	})
	if err = cmp.Or(misnamed, err); err != nil {
		return err
	}
	for _, name := range names {
		if err := b.addManifest(path.Join(b.root, name)); err != nil {
			return err
		}
	}
	return nil
}

func (b *builder) addManifest(file string) error {
	if strings.EqualFold(path.Ext(file), jsonnetExtension) {
		return manifest.Problemf(file, 0, "Jsonnet is not supported: commit its output, or leave the file out with source.directory.exclude")
	}
	data, err := b.readWithin(b.root, file)
	if err != nil || bytes.Contains(data, skipMarker) {
		return err
	}
	if err := refuseEncrypted(file, data); err != nil {
		return err
	}
	if !plainlyManifest.Match(data) && manifest.IsData(file, data) {
		b.add(AreaSkipped, file, nil)
	} else {
		b.add(AreaManifests, file, data)
	}
	return nil
}

// matcher compiles a pattern in which * also crosses directories, as in Argo CD, and **/ also matches none.
func matcher(field, pattern string, whenEmpty bool) (func(name string) bool, error) {
	if pattern == "" {
		return func(string) bool { return whenEmpty }, nil
	}
	greedy, err := glob.Compile(pattern)
	if err != nil || !doublestar.ValidatePattern(pattern) {
		return nil, fmt.Errorf("source.directory.%s: %q is not a valid glob", field, pattern)
	}
	return func(name string) bool {
		matched, decided := tryMatch(greedy, name)
		if !decided {
			// With the slashes hidden from it, doublestar's * crosses directories too.
			matched = doublestar.MatchUnvalidated(strings.ReplaceAll(pattern, "/", "\x00"), strings.ReplaceAll(name, "/", "\x00"))
		}
		return matched || doublestar.MatchUnvalidated(pattern, name)
	}, nil
}

// tryMatch survives the panics of gobwas/glob, such as on empty braces. No other library will do, since Helm and
// Argo CD match with this one, quirks and all.
func tryMatch(pattern glob.Glob, name string) (matched, decided bool) {
	defer func() { _ = recover() }()
	return pattern.Match(name), true
}
