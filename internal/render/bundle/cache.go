package bundle

import (
	"context"
	"sync"

	"github.com/hubward/hubward/internal/data/digest"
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
	digest digest.Digest
	data   []byte
	// bases are the other kustomizations that a kustomization needs.
	bases []reference
	// reads are the patterns that a value file passes to .Files.
	reads []string

	// outside has the Entry.ID of each path that was read and that the part's own ID does not cover.
	outside map[string]string
	// charts has the digest of each remote chart that went in.
	charts map[source.ChartRef]string
}

// recipe says what to pack, apart from the tree to take it from.
type recipe struct {
	area Area
	// path is the file or directory whose Entry.ID covers most of what is read.
	path    string
	options string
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
	return &Round{packer: p, in: in}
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

// part returns what fill gathers from a place, running it only if no earlier run read the same content.
func (r *Round) part(ctx context.Context, from place, what recipe, fill func(*builder) error) (*part, error) {
	return r.parts.Get(placedRecipe{from.name, what}, func() (*part, error) {
		id, err := from.id(what.path)
		if err != nil {
			return nil, err
		}
		key := partKey{what, id}
		made := r.packer.load(key)
		if made == nil || !r.isCurrent(ctx, from, made) {
			if made, err = build(r.in, from, what.path, fill); err != nil {
				return nil, err
			}
		}
		if id != "" {
			r.packer.store(key, made)
		}
		return made, nil
	})
}

func (r *Round) isCurrent(ctx context.Context, from place, made *part) bool {
	for path, before := range made.outside {
		if now, err := from.id(path); err != nil || now == "" || now != before {
			return false
		}
	}
	for ref, before := range made.charts {
		if now, err := r.in.Chart(ctx, ref); err != nil || now.Digest != before {
			return false
		}
	}
	return true
}
