package reconcile

import (
	"github.com/hubward/hubward/agent/internal/hooks"
	"github.com/hubward/hubward/agent/internal/release"
	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/kube/manifest"
)

type stageOptions struct{ runHooks, synced, background bool }

// stage makes a release the pending one. It needs s.mu.
func (s *session) stage(a *app, built *release.Built, options stageOptions) {
	next := &progress{lookedUp: built.LookedUp, background: options.background && (a.progress == nil || a.progress.background)}
	switch {
	case a.progress != nil && a.Pending.Digest == built.Digest:
		built.Run, next.started = a.Pending.Run, a.progress.started
		if built.Run != nil && options.synced {
			built.Run = hooks.Retry(built.Run)
		}
	case a.Applied != nil && a.Applied.Digest == built.Digest:
		next.started = true
	case options.runHooks && len(built.Hooks) > 0:
		built.Run = hooks.NewRun()
	}
	// What a restarted agent could not make again the same is stored before any of it is applied.
	next.storeFirst = built.Varies || built.Manual
	a.Pending, a.Stale = &built.Release, false
	if options.synced {
		a.heedSync()
	}
	s.begin(a, next)
}

// begin starts on the app's pending release. It needs s.mu.
func (s *session) begin(a *app, next *progress) {
	hashes := make(map[manifest.Key]digest.Digest, len(a.Pending.Objects))
	for i := range a.Pending.Objects {
		hashes[a.Pending.Objects[i].Key()] = a.Pending.Objects[i].Hash
	}
	next.done = make([]bool, len(a.Pending.Objects))
	a.progress, a.secrets, s.converging[a] = next, nil, true
	s.claim(a, hashes)
}
