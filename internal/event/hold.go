package event

import (
	"reflect"

	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// HoldKind says what a hold waits for.
type HoldKind string

// The kinds of hold.
const (
	// HoldError waits for a mistake to be mended.
	HoldError HoldKind = "error"
	// HoldPending waits for a repo, a chart or a plugin to answer.
	HoldPending HoldKind = "pending"
	// HoldRollout waits for a rollout to reach the cluster.
	HoldRollout HoldKind = "rollout"
	// HoldWindow waits for a window to open.
	HoldWindow HoldKind = "window"
	// HoldLevel waits for the agent to be upgraded.
	HoldLevel HoldKind = "level"
)

// Hold has the agent keep some apps as they are. It covers one app; or, without App, an AppSet's; or, with
// neither, every app that the snapshot lacks.
type Hold struct {
	App    string   `json:"app,omitempty"`
	AppSet string   `json:"appSet,omitempty"`
	Kind   HoldKind `json:"kind,omitempty"`
	// Project is that of the held apps, where it is known.
	Project string `json:"project,omitempty"`
	// OnlyProject narrows a hold with neither App nor AppSet to the apps of Project. An agent that does not know it holds more.
	OnlyProject bool `json:"onlyProject,omitempty"`
	// Permit bounds what the held apps may turn out to want, so that only deletions within it need wait. Nil is anything.
	Permit *v1alpha1.Permit `json:"permit,omitempty"`
	Reason string           `json:"reason"`
	// Halts also stops a release that is under way. An agent that does not know it finishes that.
	Halts bool `json:"halts,omitempty"`
}

// MightWant follows what is held in the reason of a plan that waits for it, in the words of every release. The hold's
// own reason may come after it, so the hub shows a team nothing beyond.
const MightWant = ", and might want these objects"

// Covers reports whether the hold keeps an app that the snapshot lacks, whatever its project.
func (h Hold) Covers(app, appSet string) bool {
	if h.App != "" {
		return h.App == app
	}
	return !h.OnlyProject && (h.AppSet == "" || h.AppSet == appSet)
}

// CoversProject reports whether the hold keeps every app of a project that the snapshot lacks.
func (h Hold) CoversProject(project string) bool { return h.OnlyProject && h.Project == project }

// Equal reports whether two holds say the same.
func (h Hold) Equal(other Hold) bool {
	return h == other || h.Permit != other.Permit && reflect.DeepEqual(h, other)
}
