package bundle

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strconv"
	"strings"
	"sync/atomic"

	"sigs.k8s.io/kustomize/api/konfig"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/data/memo"
	"github.com/hubward/hubward/internal/render/appspec"
	"github.com/hubward/hubward/internal/render/worker"
	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Round packs the apps of one evaluation. It is safe for concurrent use.
type Round struct {
	packer *Packer
	in     source.Inputs
	packed memo.Cache[string, *Packed]
	parts  memo.Cache[placedRecipe, *part]
	// valueSets have the value files of all apps. They are compiled only if some chart reads files.
	valueSets     []*valueSet
	valuePatterns func() []*valuePattern
	links         memo.Cache[placeName, filetree.Links]
	sharedCharts  memo.Cache[sharedChartKey, sharedChart]
	// workers is nil for a round that packs in this process.
	workers     *worker.Pool
	unavailable *atomic.Pointer[error]
}

type placedRecipe struct {
	place placeName
	// repos is the ID of those that dependencies may come from.
	repos string
	recipe
}

// Packed is the files of one app. It is shared between apps, and must not be changed.
type Packed struct {
	Sources []appspec.Source
	Bundles map[digest.Digest][]byte
	// Blank are those of its files that are blank. A remote chart's are left out, as no slip can empty them.
	Blank    []source.File
	Mentions appspec.Mentions
	// Links are the repos and revisions that its remote links lead to, if they lead to a repo.
	Links []source.File
	// Incomplete says that the app needs something that was source.ErrNotFetched. It then has no bundles.
	Incomplete bool
}

// Pack finds and packs the files of an app's sources, whose revisions are already resolved. An error wraps a
// v1alpha1.Problem where a file is at fault, and source.ErrPending where an input is on its way.
func (r *Round) Pack(ctx context.Context, sources []v1alpha1.Source) (*Packed, error) {
	return r.PackUnder(ctx, sources, Rules{})
}

// Rules are what an app's document says about its sources, apart from the sources themselves.
type Rules struct {
	// Confined says that the app has a permit, and may read only its own files.
	Confined bool
	// Argo says that the document is Argo CD's, which has its own ways to tell a source's kind and pick its files.
	Argo bool
	// Overridden says that the app's own files may have changed its sources, whose URLs are then trusted no more than those files.
	Overridden bool
	// Repos, if set, are the only ones that remote bases and files may come from.
	Repos *Repos
}

// PackUnder is Pack for an app with rules.
func (r *Round) PackUnder(ctx context.Context, sources []v1alpha1.Source, rules Rules) (*Packed, error) {
	return r.packed.Get(strconv.Quote(source.ProjectOf(ctx))+filesKey(sources, rules), func() (*Packed, error) {
		packed := &Packed{Sources: make([]appspec.Source, len(sources)), Bundles: map[digest.Digest][]byte{}}
		for i, one := range sources {
			kind, parts, err := r.packSource(ctx, one, sources, rules)
			if errors.Is(err, source.ErrNotFetched) {
				packed.Incomplete = true
			} else if err != nil {
				return nil, err
			}
			packed.Sources[i].Kind, packed.Sources[i].Encrypted = kind, encryptedIn(parts)
			for _, made := range parts {
				packed.Incomplete = packed.Incomplete || made.Incomplete
				made.listIn(&packed.Sources[i])
				packed.Sources[i].Withholds = packed.Sources[i].Withholds || made.Withholds
				packed.Bundles[made.Digest], packed.Mentions = made.Data, packed.Mentions.Or(made.Mentions)
				packed.Sources[i].MapsRemotes = packed.Sources[i].MapsRemotes || made.mapsRemotes
				packed.Blank, packed.Links = append(packed.Blank, made.blank...), append(packed.Links, linkedRepos(made.Remotes)...)
			}
		}
		if packed.Incomplete {
			packed.dropBundles()
		}
		return packed, nil
	})
}

// dropBundles keeps anyone from rendering a part of an app for the whole.
func (p *Packed) dropBundles() {
	clear(p.Bundles)
	for i := range p.Sources {
		p.Sources[i].Bundles, p.Sources[i].Charts = nil, nil
	}
}

// filesKey is equal for sources that need the same files.
func filesKey(sources []v1alpha1.Source, rules Rules) string {
	key := strconv.AppendBool(strconv.AppendBool(make([]byte, 0, 256), rules.Confined), rules.Argo)
	add := func(tag byte, fields ...string) {
		for _, field := range fields {
			key = append(strconv.AppendInt(append(key, tag), int64(len(field)), 10), ':')
			key = append(key, field...)
		}
	}
	add('a', rules.Repos.id(), strconv.FormatBool(rules.Overridden))
	for _, one := range sources {
		add('s', one.RepoURL, one.TargetRevision, one.Path, one.Chart, one.Ref, firstSetting(one.Helm))
		if helm := one.Helm; helm != nil {
			add('i', strconv.FormatBool(helm.IgnoreMissingValueFiles))
			add('v', helm.ValueFiles...)
			for _, parameter := range helm.FileParameters {
				add('f', parameter.Path)
			}
			add('r', inlineReads(helm)...)
		}
		if directory := one.Directory; directory != nil {
			add('d', directoryTask{Directory: *directory}.key())
		}
		if options := one.Kustomize; options != nil {
			add('m', strconv.FormatBool(options.IgnoreMissingComponents))
			add('c', options.Components...)
			add('p', optionFilesOf(options).Patches...)
		}
	}
	return string(key)
}

func placeOf(one v1alpha1.Source) placeName {
	return placeName{url: one.RepoURL, revision: one.TargetRevision, chart: one.Chart}
}

// Dir returns a source's directory relative to the root of its repo.
func Dir(one v1alpha1.Source) string { return path.Clean(one.Path) }

func (r *Round) packSource(ctx context.Context, one v1alpha1.Source, all []v1alpha1.Source, rules Rules) (appspec.Kind, []*part, error) {
	confined := rules.Confined
	if one.Ref != "" && one.Path == "" && one.Chart == "" {
		return "", nil, checkFit(place{}, "", one, rules)
	}
	from, err := r.place(ctx, placeOf(one))
	if err != nil {
		return "", nil, err
	}
	from.rules = rules
	kind, err := detect(from, one.Path)
	if err == nil && confined && from.chart == nil {
		err = checkNamedDir(from.tree, Dir(one))
	}
	if err != nil {
		return "", nil, fmt.Errorf("source path: %w", err)
	}
	if rules.Argo && from.chart == nil {
		if kind, err = kindInArgo(from.tree, one, kind); err != nil {
			return "", nil, fmt.Errorf("source path: %w", err)
		}
	}
	if err := checkFit(from, kind, one, rules); err != nil {
		return "", nil, err
	}
	var parts []*part
	var kustomizations []reference
	switch kind {
	case appspec.KindHelm:
		if one, err = r.withPlainValueFiles(ctx, from, one, all, rules); err == nil {
			parts, err = r.packHelm(ctx, from, one, all, confined)
		}
	case appspec.KindDirectory:
		parts, err = r.packDirectory(ctx, from, one, rules)
	case appspec.KindKustomize:
		kustomizations = []reference{{Dir: Dir(one)}}
	}
	if err != nil {
		return "", nil, err
	}
	further, err := r.packKustomize(ctx, from, one, kustomizations, confined)
	return kind, append(parts, further...), err
}

func detect(from place, name string) (appspec.Kind, error) {
	if from.chart != nil {
		return appspec.KindHelm, nil
	}
	dir, err := join(".", name)
	if err != nil {
		return "", err
	}
	if entry, err := stat(from.tree, dir); err != nil {
		return "", err
	} else if !entry.Dir {
		return "", fmt.Errorf("%q is a file, not a directory", dir)
	}
	if found, err := exists(from.tree, path.Join(dir, chartFile)); found || err != nil {
		return appspec.KindHelm, err
	}
	if file, err := kustomizationFile(from.tree, dir); file != "" || err != nil {
		return appspec.KindKustomize, err
	}
	return appspec.KindDirectory, nil
}

// kindInArgo corrects the kind that a directory's files suggest. To Argo CD source.directory makes a source plain, and a
// chart with a kustomization beside it is a chart only with source.helm.
func kindInArgo(tree filetree.Tree, one v1alpha1.Source, found appspec.Kind) (appspec.Kind, error) {
	if firstSetting(one.Directory) != "" {
		return appspec.KindDirectory, nil
	}
	if found == appspec.KindHelm && one.Helm == nil {
		if file, err := kustomizationFile(tree, Dir(one)); file != "" || err != nil {
			return appspec.KindKustomize, err
		}
	}
	return found, nil
}

// kustomizationFile returns the path of a directory's kustomization, or "" if it has none.
func kustomizationFile(tree filetree.Tree, dir string) (string, error) {
	var files []string
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		if found, err := exists(tree, path.Join(dir, name)); err != nil {
			return "", err
		} else if found {
			files = append(files, path.Join(dir, name))
		}
	}
	switch len(files) {
	case 0:
		return "", nil
	case 1:
		return files[0], nil
	default:
		return "", fmt.Errorf("a directory may have only one kustomization, not %s", strings.Join(files, " and "))
	}
}
