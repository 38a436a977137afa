package rollout

import (
	"slices"
	"time"
)

// Suspect notes that the fleet had seen the current content before the hub was restored or lost. Someone may have stopped
// it then, so no cluster is sent anything until the agents have shown how far it got.
func (p *Progress) Suspect() { p.Suspected = p.Active() && !p.Stopped() }

// settleSuspicion halts the rollout before the first wave that would bring the content to a cluster unasked. It reports
// whether the agents have been heard.
func (p *Progress) settleSuspicion(waves []Wave, now time.Time) bool {
	if slices.ContainsFunc(waves, func(wave Wave) bool {
		return slices.ContainsFunc(wave.Members, func(member Member) bool { return member.State == Reconnecting })
	}) {
		return false
	}
	p.Suspected = false
	first := slices.IndexFunc(waves, func(wave Wave) bool {
		return wave.needsApproval() || slices.ContainsFunc(wave.Members, func(member Member) bool { return !member.Has && member.State != Offline })
	})
	if first < 0 {
		return true
	}
	for i := first; i < len(waves); i++ {
		p.Waves[i] = WaveProgress{Name: p.Waves[i].Name, Superseded: Cursor{All: true}}
	}
	if !waves[first].needsApproval() {
		p.halt(waves[first].Name, now, "the hub was restored, and this change had not got this far before; it may have been stopped then, so check it and resume")
	}
	return true
}
