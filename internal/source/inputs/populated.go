package inputs

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/internal/source/forge"
)

// populatedRepos are the repos and organizations that had rows at stake when they were last read. The pins carry them to the next leader.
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

// populatedName stays the same when a generator's filters change. An organization may be asked both with a login and without.
func (q question) populatedName() string {
	call := q.forge()
	site, _ := forge.Site(call.Forge, call.API) // With a bad api nothing is ever found.
	name := strings.ToLower(site + "/" + call.Name)
	if q.repos != nil {
		name = fmt.Sprint(name, " ", call.Project, " ", call.Token, call.AppSecret)
	}
	return digest.Of([]byte(name)).String()[:16]
}

// forgeAnswer notes in an answer whether it has rows at stake, or had when that was last known.
func (v *view) forgeAnswer(q question) answer {
	found, name := v.calls.answer(v, q), q.populatedName()
	if found.anonymous && v.live.populated.has(name) {
		found = answer{err: fmt.Errorf("the repos of %s were listed with a repository Secret that is gone, and without it only the public ones show: "+
			"restore it, or name a Secret with tokenRef", q.repos.Name)}
	}
	populated := found.atStake || found.err != nil && v.live.populated.has(name)
	if found = q.unlessMissing(found, populated); populated {
		found.populated = name
	}
	return found
}

// populatedNames needs the lock. A round in which something has failed or is on its way may not have come to all its repos, and forgets none.
func (r *Round) populatedNames() []string {
	if r.populated == nil {
		return nil
	}
	names, whole := map[string]bool{}, true
	for _, asked := range r.asked {
		whole = whole && asked.finished() && (!asked.failed() || errors.Is(asked.err, source.ErrNoRevision))
		if asked.finished() && asked.populated != "" {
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
