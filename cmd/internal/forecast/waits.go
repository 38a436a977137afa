package forecast

import (
	"fmt"
	"time"

	"github.com/hubward/hubward/internal/evaluate/rollout"
	"github.com/hubward/hubward/internal/evaluate/window"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// The causes of what would wait on the hub.
const (
	CauseWave   v1alpha1.Cause = "wave"
	CauseWindow v1alpha1.Cause = "window"
	CauseGuard  v1alpha1.Cause = "guard"
)

// gates are those that the hub would put before a candidate, by the candidate's own waves and windows.
type gates struct {
	*Candidate
	windows *window.Moment
	// skipped has, by AppSet, the waves that have clusters and none that changes. Nobody is asked to open those.
	skipped map[string]map[int]bool
}

func (c *Candidate) gatesAt(now time.Time) *gates {
	g := &gates{Candidate: c, windows: c.Head.Windows.At(now, nil), skipped: map[string]map[int]bool{}}
	for name, set := range c.Head.AppSets {
		g.skipped[name] = map[int]bool{}
		for _, wave := range set.Wave {
			g.skipped[name][wave] = true
		}
	}
	for _, one := range c.changes {
		if set := c.Head.AppSets[one.appSet()]; set != nil {
			delete(g.skipped[set.Name], set.Wave[one.cluster])
		}
	}
	return g
}

func (g *gates) before(one *change) (waits []v1alpha1.Finding) {
	add := func(cause v1alpha1.Cause, format string, args ...any) {
		waits = append(waits, v1alpha1.Finding{Cause: cause, Message: fmt.Sprintf(format, args...)})
	}
	if wave := g.manualWave(one); wave != "" {
		add(CauseWave, "the manual wave %s of AppSet %s waits for hubward rollout promote", wave, one.appSet())
	}
	if listed := g.listed[one.cluster][one.name]; listed != nil && listed.Paused {
		add(CauseWave, "the rollout of AppSet %s is paused", listed.AppSet)
	}
	var subjects []window.Subject
	if one.after != nil {
		subjects = append(subjects, one.after.Subject(one.cluster))
	}
	if had := one.before; had != nil && (one.after == nil || had.Project != one.after.Project || had.AppSet != one.after.AppSet || had.Namespace != one.after.Namespace) {
		subjects = append(subjects, window.Subject{Cluster: one.cluster, Name: had.Name, AppSet: had.AppSet, Project: had.Project, Namespace: had.Namespace})
	}
	if closure := g.windows.Closure(subjects...); closure != nil {
		add(CauseWindow, "%s", closure.Reason)
	}
	return waits
}

// manualWave returns the last one that must be opened before a change reaches its cluster, or nothing.
func (g *gates) manualWave(one *change) string {
	set := g.Head.AppSets[one.appSet()]
	if listed := g.listed[one.cluster][one.name]; set == nil && listed != nil {
		return listed.ManualWave // An AppSet that is removed goes by the waves that it had.
	} else if set == nil || set.Rollout == nil {
		return ""
	}
	own, placed := set.Wave[one.cluster]
	if joins := g.listed[one.cluster] == nil && len(g.Fleet.Projects) == 0; !placed || joins {
		return ""
	}
	waves := rollout.Waves(*set.Rollout)
	for i := own; i >= 0; i-- {
		if waves[i].Approval == v1alpha1.WaveApprovalManual && !g.skipped[set.Name][i] {
			return waves[i].Name
		}
	}
	return ""
}
