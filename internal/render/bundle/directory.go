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

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

var (
	manifestExtensions = []string{".yaml", ".yml", ".json", jsonnetExtension}
	// plainlyManifest spares most files a parse on the principal.
	plainlyManifest = regexp.MustCompile(`(?m)^apiVersion:`)
	skipMarker      = []byte("+argocd:skip-file-rendering")
)

// directoryTask says which files of a directory are manifests.
type directoryTask struct {
	v1alpha1.Directory
	// Argo is as in Rules.
	Argo bool
}

// key is equal for equal tasks.
func (t directoryTask) key() string {
	jsonnet := t.Jsonnet
	t.Jsonnet = nil
	return fmt.Sprintf("%#v%#v", t, jsonnet)
}

func (r *Round) packDirectory(ctx context.Context, from place, one v1alpha1.Source, rules Rules) ([]*part, error) {
	options := directoryTask{Argo: rules.Argo}
	if one.Directory != nil {
		options.Directory = *one.Directory
	}
	made, err := r.part(ctx, from, task{Area: AreaManifests, Path: Dir(one), Directory: options, Confined: rules.Confined})
	return []*part{made}, err
}

func (b *builder) addManifests(options directoryTask) error {
	names, err := b.findManifests(options)
	if err != nil {
		return err
	}
	var programs *jsonnetRun
	for _, name := range names {
		file := path.Join(b.root, name)
		if isHidden(name) && b.isSettings(file) {
			continue
		}
		data, err := b.readWithin(b.root, file)
		switch {
		case err != nil, bytes.Contains(data, skipMarker):
		case !isJsonnet(name):
			err = b.addManifest(file, data, options.Argo)
		default:
			if programs == nil {
				if programs, err = b.startJsonnet(options.Jsonnet); err != nil {
					return err
				}
			}
			err = programs.add(file, data)
		}
		if err != nil {
			return err
		}
	}
	b.made.Mentions.Repeats = options.Argo && b.mayRepeatObjects()
	return nil
}

func (b *builder) findManifests(options directoryTask) ([]string, error) {
	included, err := matcher("include", options.Include, true, options.Argo)
	if err != nil {
		return nil, err
	}
	excluded, err := matcher("exclude", options.Exclude, false, options.Argo)
	if err != nil {
		return nil, err
	}
	var misnamed error
	names, err := b.walk(b.root, func(name string, entry filetree.Entry) bool {
		if isHidden(name) && (!options.Argo || entry.Err != nil) {
			return false
		}
		extension := strings.ToLower(path.Ext(name))
		// A glob such as *.yaml fits that extension in any case.
		lowered := strings.TrimSuffix(name, path.Ext(name)) + extension
		wanted := (included(name) || included(lowered)) && !excluded(name) && !excluded(lowered)
		if wanted && !entry.Dir && misnamed == nil && !isHidden(name) && !options.DisableExtensionFilter {
			misnamed = cmp.Or(b.refuseMisnamed(name), b.refuseMisspeltExtension(name))
		}
		if !entry.Dir && (options.DisableExtensionFilter || slices.Contains(manifestExtensions, extension)) {
			return wanted
		}
		// A link that cannot be followed may have led to a directory of manifests.
		return options.Recurse && (entry.Dir || entry.Err != nil && !excluded(name))
	})
	return names, cmp.Or(misnamed, err)
}

func isHidden(name string) bool { return strings.HasPrefix(name, ".") || strings.Contains(name, "/.") }

// isSettings reports whether a hidden file is some tool's own, which is not worth a warning.
func (b *builder) isSettings(file string) bool {
	data, err := b.tree.ReadFile(file)
	return err == nil && !isJsonnet(file) && objectKeysIn(data) < len(objectKeys)
}

func isJsonnet(name string) bool { return strings.EqualFold(path.Ext(name), jsonnetExtension) }

func (b *builder) addManifest(file string, data []byte, argo bool) error {
	encrypted, err := ParseEncrypted(file, data)
	if err != nil {
		return err
	}
	opaque := encrypted != nil && encrypted.Binary
	if !opaque && (argo && isUnrelated(file, data) || !plainlyManifest.Match(data) && manifest.IsData(file, data)) {
		b.add(AreaSkipped, file, nil)
		return nil
	}
	b.add(AreaManifests, file, data)
	return b.noteEncrypted(file, data)
}

var (
	objectKeys = []*regexp.Regexp{regexp.MustCompile(`apiVersion["']?\s*:`), regexp.MustCompile(`kind["']?\s*:`), regexp.MustCompile(`metadata["']?\s*:`)}
	// cutOff matches a text that ends before its second key does.
	cutOff = regexp.MustCompile(`\A(?:\s*(?:#|---).*\n)*\s*.*\s*\w*\s*\z`)
)

func objectKeysIn(data []byte) (count int) {
	data = manifest.UTF8(data)
	for _, key := range objectKeys {
		if key.Match(data) {
			count++
		}
	}
	return count
}

// isUnrelated reports whether a file is one that Argo CD passes over, such as a template or a Chart.yaml. It asks for
// more than Argo CD does, so that a manifest with one key misspelt, or one that was cut off, is still an error.
func isUnrelated(file string, data []byte) bool {
	if document.IsJSON(file) || objectKeysIn(data) > 1 || cutOff.Match(manifest.UTF8(data)) {
		return false
	}
	_, err := manifest.Parse(file, data)
	return err != nil
}

// matcher compiles a pattern in which * also crosses directories, as in Argo CD. In our own documents **/ also matches none.
func matcher(field, pattern string, whenEmpty, argo bool) (func(name string) bool, error) {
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
		return matched || !argo && doublestar.MatchUnvalidated(pattern, name)
	}, nil
}

// tryMatch survives the panics of gobwas/glob, such as on empty braces. No other library will do, since Helm and
// Argo CD match with this one, quirks and all.
func tryMatch(pattern glob.Glob, name string) (matched, decided bool) {
	defer func() { _ = recover() }()
	return pattern.Match(name), true
}
