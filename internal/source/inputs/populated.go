package inputs

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/source/forge"
)

// populatedRepos are those whose pull requests gave rows when they were last found. The pins carry them to the next leader.
type populatedRepos struct {
	mu    sync.Mutex
	names map[string]bool
}

func (p *populatedRepos) restore(names []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.names = map[string]bool{}
	for _, name := range names {
		p.names[name] = true
	}
}

func (p *populatedRepos) has(name string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.names[name]
}

// populatedName stays the same when a generator's filters or credentials change.
func (q question) populatedName() string {
	site, _ := forge.Site(q.pulls.Forge, q.pulls.API) // With a bad api nothing is ever found.
	return digest.Of([]byte(strings.ToLower(site + "/" + q.pulls.Name))).String()[:16]
}

// pullsAnswer notes in an answer whether its repo has rows, or had when that was last known.
func (v *view) pullsAnswer(q question) answer {
	found, name := v.calls.answer(v, q), q.populatedName()
	populated := found.hasPulls || found.err != nil && v.live.populated.has(name)
	if found = q.unlessMissing(found, populated); populated {
		found.populated = name
	}
	return found
}

// populatedNames needs the lock. A round in which something is still on its way may not have come to all its repos, and forgets none.
func (r *Round) populatedNames() []string {
	if r.populated == nil {
		return nil
	}
	names, whole := map[string]bool{}, true
	for _, asked := range r.asked {
		if whole = whole && asked.finished() && asked.err == nil; asked.finished() && asked.populated != "" {
			names[asked.populated] = true
		}
	}
	r.populated.mu.Lock()
	defer r.populated.mu.Unlock()
	if !whole {
		maps.Copy(names, r.populated.names)
	}
	r.populated.names = names
	return slices.Sorted(maps.Keys(names))
}
