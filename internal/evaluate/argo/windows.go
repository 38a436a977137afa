package argo

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/evaluate/tenancy"
	"github.com/hubward/hubward/internal/evaluate/window"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

type syncWindow struct {
	Kind         v1alpha1.WindowKind `json:"kind"`
	Schedule     string              `json:"schedule"`
	Duration     string              `json:"duration"`
	TimeZone     string              `json:"timeZone"`
	Applications []tenancy.Glob      `json:"applications"`
	Namespaces   []tenancy.Glob      `json:"namespaces"`
	Clusters     []tenancy.Glob      `json:"clusters"`
	AndOperator  bool                `json:"andOperator"`
	ManualSync   bool                `json:"manualSync"`
	SyncOverrun  bool                `json:"syncOverrun"`

	Description any `json:"description"`

	// compiled lacks what depends on the project that has it, and on the cluster map.
	compiled window.Window
}

func (p *project) compileWindows() error {
	if len(p.SyncWindows) > limit.WindowsPerDocument {
		return document.FieldErrorf("spec.syncWindows", "%d windows are over the limit of %d", len(p.SyncWindows), limit.WindowsPerDocument)
	}
	for i := range p.SyncWindows {
		w, index := &p.SyncWindows[i], strconv.Itoa(i)
		if field, err := w.compile(); err != nil {
			return document.FieldErrorf("spec.syncWindows."+index+"."+field, "%v", err)
		}
		w.compiled.Name, w.compiled.Project = "syncWindows["+index+"]", p.name
		w.compiled.File, w.compiled.Line = p.node.File, p.node.LineOf("spec", "syncWindows", index)
		w.compiled.Definition = digest.Of([]byte(values.JSON(p.node.Get("spec", "syncWindows", index).Map())))
	}
	return nil
}

func (w *syncWindow) compile() (field string, err error) {
	schedule, zone := w.Schedule, cmp.Or(w.TimeZone, "UTC")
	c := &w.compiled
	c.ByClock, c.ManualSync, c.Halts = true, w.ManualSync, !w.SyncOverrun
	// With no selector at all, it is for no app.
	c.AnySelector = !w.AndOperator || len(w.Applications)+len(w.Namespaces)+len(w.Clusters) == 0
	c.Apps, c.Namespaces = fitting(w.Applications), fitting(w.Namespaces)
	if prefix, rest, _ := strings.Cut(schedule, " "); zone == "UTC" && (strings.HasPrefix(prefix, "TZ=") || strings.HasPrefix(prefix, "CRON_TZ=")) {
		// Argo CD leaves such a zone to its cron library, and so counts time that has passed.
		_, zone, _ = strings.Cut(prefix, "=")
		schedule, c.ByClock = rest, false
	}
	c.Description = window.Description{Kind: w.Kind, Schedule: schedule, Duration: w.Duration, TimeZone: zone}
	if err := window.CheckKind(w.Kind); err != nil {
		return "kind", err
	}
	if c.Starts, err = window.ParseSchedule(schedule); err != nil {
		return "schedule", err
	}
	if c.Zone, err = window.LoadZone(zone); err != nil {
		return "timeZone", err
	}
	if c.Lasts, err = time.ParseDuration(w.Duration); err != nil {
		return "duration", fmt.Errorf("%q is not a duration, such as 90m or 8h", w.Duration)
	}
	return "duration", window.CheckDuration(c.Lasts)
}

func fitting(globs []tenancy.Glob) func(string) bool {
	if len(globs) == 0 {
		return nil
	}
	return func(name string) bool { return tenancy.AnyFits(globs, name) }
}

// windows returns those of the project and of its global projects.
func (p *project) windows(places *destinations) (windows []*window.Window) {
	if p.err != nil {
		return nil
	}
	for _, written := range p.SyncWindows {
		w := written.compiled
		if len(written.Clusters) > 0 {
			w.Clusters = func(cluster string, _ values.Map) bool {
				on := places.byCluster[cluster]
				return on != nil && tenancy.AnyFits(written.Clusters, slices.Concat(on.names, on.servers)...)
			}
		}
		windows = append(windows, &w)
	}
	return windows
}
