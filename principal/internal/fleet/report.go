package fleet

import (
	"cmp"
	"slices"
	"time"

	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Report is what is known of one agent. It never changes; a new one replaces it.
type Report struct {
	Cluster   string `json:"cluster"`
	Connected bool   `json:"connected"`
	// Since is when the agent connected, or was lost.
	Since time.Time   `json:"since"`
	Hello event.Hello `json:"hello"`
	// Status is nil until the agent has sent one.
	Status *event.Status `json:"status,omitempty"`
	// Conflict says that another cluster claims the name.
	Conflict string `json:"conflict,omitempty"`
}

// Lost returns the report as it stands once the agent is gone.
func (r *Report) Lost(now time.Time) *Report {
	lost := *r
	lost.Connected, lost.Since = false, now
	return &lost
}

// Agent returns what the agent said of itself, or nil. The report may be nil.
func (r *Report) Agent() *event.Hello {
	if r == nil {
		return nil
	}
	return &r.Hello
}

// KnowsItsApps is false for an agent that has not reported, or cannot read its state, and so lists no apps whatever
// it has. The report may be nil.
func (r *Report) KnowsItsApps() bool { return r != nil && r.Status != nil && r.Status.Hub != "" }

// Apps returns the apps that the agent last reported, sorted by name. The report may be nil.
func (r *Report) Apps() []v1alpha1.AppStatus {
	if r == nil || r.Status == nil {
		return nil
	}
	return r.Status.Apps
}

// App returns what the agent last reported of one app, or nil.
func (r *Report) App(name string) *v1alpha1.AppStatus {
	apps := r.Apps()
	index, found := slices.BinarySearchFunc(apps, name, func(app v1alpha1.AppStatus, name string) int { return cmp.Compare(app.Name, name) })
	if !found {
		return nil
	}
	return &apps[index]
}
