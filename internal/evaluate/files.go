package evaluate

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/data/memo"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/evaluate/tenancy"
	"github.com/hubward/hubward/internal/render/appspec"
	"github.com/hubward/hubward/internal/render/bundle"
	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// appFiles is what the sources of some apps came to. All apps that need the same files share one, so the next
// evaluation can learn that none of them changed by asking once.
type appFiles struct {
	// written are the sources of one of the apps.
	written []v1alpha1.Source
	rules   bundle.Rules
	// revisions are those that were chosen, one for each source.
	revisions []string
	sources   []appspec.Source
	bundles   []digest.Digest
	blank     []source.File
	mentions  appspec.Mentions
	reads     *ReadList
	// incomplete says that LocalOnly left some unfetched. There are then no bundles.
	incomplete bool
	hash       values.Hash
}

// fileFinder chooses revisions and packs files for one evaluation. It is safe for concurrent use.
type fileFinder struct {
	packer    *bundle.Round
	inputs    *controlInputs
	localOnly bool
	found     memo.Cache[filesKey, *appFiles]
	rechecked memo.Cache[*appFiles, *appFiles]
	*bundleStore

	// layout is nil in a repo with no Project. wanted, if set, are the only projects whose apps' files are fetched.
	layout     *tenancy.Layout
	wanted     []string
	teamValues map[string][]bundle.SetValueFiles
	teams      memo.Cache[string, *fileFinder]
	homes      memo.Cache[homeKey, *round]
}

// bundleStore has the bundles of a finder, and of those for its teams.
type bundleStore struct {
	mu      sync.Mutex
	bundles map[digest.Digest][]byte
}

type filesKey struct {
	// packed is the same for sources that need the same files, and nil for those that were not fetched.
	packed *bundle.Packed
	// places is the hash of the repos and revisions as written.
	places values.Hash
	rules  bundle.Rules
	// project has each one's apps rechecked with its own Secrets.
	project string
}

func newFileFinder(packer *bundle.Packer, inputs *controlInputs, opts Options) *fileFinder {
	packedFrom := inputs
	if opts.LocalOnly {
		packedFrom = inputs.withoutFetching()
	}
	return &fileFinder{
		packer: packer.Begin(packedFrom).WithWorkers(opts.Workers), inputs: inputs, localOnly: opts.LocalOnly,
		bundleStore: &bundleStore{bundles: map[digest.Digest][]byte{}}, wanted: opts.Projects,
	}
}

func (f *fileFinder) find(ctx context.Context, written []v1alpha1.Source, rules bundle.Rules) (*appFiles, error) {
	key := filesKey{rules: rules, project: source.ProjectOf(ctx)}
	if err := f.checkControlScope(key.project, written); err != nil {
		return nil, err
	}
	ctx = f.sharing(ctx)
	pinned, revisions := slices.Clone(written), make([]string, len(written))
	local := true
	for i := range pinned {
		one := &pinned[i]
		for _, text := range append([]string{one.RepoURL, one.Chart, one.TargetRevision}, one.FallbackRevisions...) {
			key.places = key.places.And(values.HashOf(text))
		}
		var err error
		if one.TargetRevision, err = f.chooseRevision(ctx, one); err != nil {
			return nil, err
		} else if revisions[i], err = f.shownRevision(ctx, one); err != nil {
			return nil, err
		}
		if one.FallbackRevisions = nil; one.Chart == "" {
			one.RepoURL, one.TargetRevision = f.inputs.canonical(one.RepoURL, one.TargetRevision)
		}
		local = local && one.RepoURL == "" && one.TargetRevision == ""
	}
	if local || !f.localOnly {
		var err error
		if key.packed, err = f.packer.PackUnder(ctx, pinned, rules); err != nil {
			return nil, err
		}
	}
	return f.found.Get(key, func() (*appFiles, error) {
		files := f.describe(written, revisions, key.packed)
		if files.rules = rules; key.packed != nil {
			files.reads = listOf(f.inputs.readsOf(pinned, key.packed.Links))
		}
		return files, nil
	})
}

func (f *fileFinder) describe(written []v1alpha1.Source, revisions []string, packed *bundle.Packed) *appFiles {
	files := &appFiles{written: slices.Clone(written), revisions: revisions, sources: make([]appspec.Source, len(written))}
	for i, one := range written {
		if one.Helm != nil {
			// The app's own is about to get defaults, which would read as settings.
			files.written[i].Helm = new(*one.Helm)
		}
	}
	files.incomplete = packed == nil || packed.Incomplete
	if packed != nil {
		files.sources, files.blank, files.mentions = packed.Sources, packed.Blank, packed.Mentions
		f.mu.Lock()
		defer f.mu.Unlock()
		maps.Copy(f.bundles, packed.Bundles)
	}
	files.bundles = (&appspec.Spec{Sources: files.sources}).Bundles()
	files.hash = values.HashOf(values.JSON([]any{revisions, files.sources, files.blank}))
	return files
}

// unchanged reports whether the files of an earlier evaluation are still the same.
func (f *fileFinder) unchanged(ctx context.Context, earlier *appFiles) bool {
	current, err := f.rechecked.Get(earlier, func() (*appFiles, error) { return f.find(ctx, earlier.written, earlier.rules) })
	return err == nil && current.hash == earlier.hash
}

// chooseRevision returns the first of a source's revisions that exists. Only confirmed absence falls back.
func (f *fileFinder) chooseRevision(ctx context.Context, one *v1alpha1.Source) (string, error) {
	if len(one.FallbackRevisions) == 0 {
		return one.TargetRevision, nil
	}
	candidates := append([]string{one.TargetRevision}, one.FallbackRevisions...)
	var err error
	for _, revision := range candidates {
		if one.Chart == "" {
			_, err = f.inputs.Repo(ctx, one.RepoURL, revision)
		} else {
			_, err = f.inputs.Chart(ctx, source.ChartRef{RepoURL: one.RepoURL, Name: one.Chart, Version: revision})
		}
		if !errors.Is(err, source.ErrNoRevision) {
			return revision, err
		}
	}
	return "", fmt.Errorf("none of the revisions %q exists: %w", candidates, err)
}
