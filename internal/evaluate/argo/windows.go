package argo

import (
	"slices"
	"strings"
	"time"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/evaluate/tenancy"
)

type syncWindow struct {
	Kind         string         `json:"kind"`
	Schedule     string         `json:"schedule"`
	Duration     string         `json:"duration"`
	Applications []tenancy.Glob `json:"applications"`
	Namespaces   []tenancy.Glob `json:"namespaces"`
	Clusters     []tenancy.Glob `json:"clusters"`
	AndOperator  bool           `json:"andOperator"`
	ManualSync   bool           `json:"manualSync"`

	TimeZone    any `json:"timeZone"`
	Description any `json:"description"`
	SyncOverrun any `json:"syncOverrun"`
}

func (w syncWindow) concerns(app, namespace string, on *place) bool {
	var answers []bool
	ask := func(globs []tenancy.Glob, names ...string) {
		if len(globs) > 0 {
			answers = append(answers, tenancy.AnyFits(globs, names...))
		}
	}
	ask(w.Applications, app)
	ask(w.Namespaces, namespace)
	ask(w.Clusters, slices.Concat(on.names, on.servers)...)
	return slices.Contains(answers, true) && (!w.AndOperator || !slices.Contains(answers, false))
}

func (w syncWindow) alwaysAllows() bool {
	duration, _ := time.ParseDuration(w.Duration)
	return w.Kind == "allow" && duration >= time.Minute && slices.Equal(strings.Fields(w.Schedule), []string{"*", "*", "*", "*", "*"})
}

// obeyWindows treats a window as always shut, since evaluation has no clock. A person may sync through some.
func (c *conversion) obeyWindows(p *project, to *place) error {
	for _, window := range p.SyncWindows {
		switch {
		case window.alwaysAllows() || !window.concerns(c.from.Metadata.Name, c.from.Spec.Destination.Namespace, to):
		case !window.ManualSync:
			return document.FieldErrorf(projectField, "the %s has syncWindows for the app (%s at %q), which are not supported: with manualSync on the window, the app runs as a manual one",
				p, window.Kind, window.Schedule)
		case !c.untouched:
			c.untouched = true
			c.warnf(projectField, "AppProject %s has syncWindows for the app, so it changes only by `hubward sync`, at any hour", p.name)
		}
	}
	return nil
}
