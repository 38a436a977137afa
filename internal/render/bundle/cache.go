package bundle

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/render/appspec"
	"github.com/hubward/hubward/internal/source"
)

// keptRounds is how long an unused part stays cached. Rollouts evaluate old commits between new ones.
const keptRounds = 8

// Packer keeps bundles between rounds, so that a commit repacks only what it changed.
type Packer struct {
	mutex sync.Mutex
	round int
	parts map[partKey]cachedPart
}

// part is one bundle, and what it was made from.
type part struct {
	Digest digest.Digest
	Data   []byte
	// Bases are the other kustomizations that a kustomization needs.
	Bases []reference
	// Wants are the charts that it inflates, and inflated marks a part that is there for one of those.
	Wants    []wantedChart
	inflated *inflatedPart
	// Reads are the patterns that a value file passes to .Files.
	Reads []string
	// Blank are the paths of the repo's files that went in and were blank.
	Blank []string
	// Unended are those of its value files that end in the middle of a line.
	Unended []string
	// blank has both kinds, by where they came from.
	blank []source.File
	// Readable are the files that a chart has only for .Files, and Withholds says that it lacks some such.
	Readable  []readableFile
	Withholds bool
	Misnamed  []misnamedFile
	Mentions  appspec.Mentions
	// Encrypted are its files that the agent must decrypt.
	Encrypted []appspec.EncryptedFile
	// Names are those of a remote chart's files, in order.
	Names []string
	// Incomplete says that something it needs was source.ErrNotFetched. The rest was checked, and Data is of no use.
	Incomplete bool

	// Outside has the Entry.ID of each path that was read and that the part's own ID does not cover.
	Outside map[string]string
	// Absent are such paths that were looked for in vain.
	Absent []string
	// Remotes are the links that were followed out of the repo.
	Remotes []usedRemote
	// Relinked are Kustomize's files whose links were rewritten, and Verbatim those that must stay as they are.
	Relinked, Verbatim []string
	// Traced says that a kustomization asks for origin annotations, and mapsRemotes is as in appspec.Source.
	Traced, mapsRemotes bool
	// Charts has the digest of each remote chart that went in.
	Charts map[source.ChartRef]string
}

type partKey struct {
	recipe
	id string
}

type cachedPart struct {
	*part
	round int
}

// NewPacker returns a Packer with empty caches.
func NewPacker() *Packer { return &Packer{parts: map[partKey]cachedPart{}} }

// Begin starts a round over one set of inputs.
func (p *Packer) Begin(in source.Inputs) *Round {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.round++
	for key, cached := range p.parts {
		if p.round-cached.round > keptRounds {
			delete(p.parts, key)
		}
	}
	return (&Round{packer: p, unavailable: new(atomic.Pointer[error])}).Through(in)
}

// Through returns a part of the round that reads other inputs, such as a team's. It starts with the round's value files.
func (r *Round) Through(in source.Inputs) *Round {
	round := &Round{packer: r.packer, in: in, valueSets: slices.Clip(r.valueSets), workers: r.workers, unavailable: r.unavailable}
	round.valuePatterns = sync.OnceValue(round.compileValueFiles)
	return round
}

func (p *Packer) load(key partKey) *part {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return p.parts[key].part
}

func (p *Packer) store(key partKey, made *part) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.parts[key] = cachedPart{made, p.round}
}

// part does a task, unless an earlier run read the same content.
func (r *Round) part(ctx context.Context, from place, what task) (*part, error) {
	recipe := what.recipe()
	return r.parts.Get(placedRecipe{from.name, from.rules.Repos.id(), recipe}, func() (*part, error) {
		id, err := from.id(what.Path)
		if err != nil {
			return nil, err
		}
		key := partKey{recipe, id}
		made := r.packer.load(key)
		if made == nil || !r.isCurrent(ctx, from, made) {
			fresh, err := r.build(ctx, from, what)
			if err != nil {
				return nil, err
			}
			made = &fresh
		}
		if id != "" && !made.Incomplete {
			r.packer.store(key, made)
		}
		if len(made.Blank)+len(made.Unended) > 0 {
			// Equal content in two repos shares a cached part.
			placed := *made
			placed.blank, made = from.blankFiles(made), &placed
		}
		return made, nil
	})
}

func (r *Round) isCurrent(ctx context.Context, from place, made *part) bool {
	if remount(from, made) != nil {
		return false
	}
	for path, before := range made.Outside {
		if now, err := from.id(path); err != nil || now == "" || now != before {
			return false
		}
	}
	for _, path := range made.Absent {
		if _, err := from.tree.Stat(path); !errors.Is(err, fs.ErrNotExist) {
			return false
		}
	}
	for ref, before := range made.Charts {
		if now, err := r.chartWithin(ctx, from.rules.Repos, ref); err != nil || now.Digest != before {
			return false
		}
	}
	return true
}
