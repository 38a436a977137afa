package evaluate

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/evaluate/controlrepo"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/limit"
)

const waitingReason = "waiting for a repo, a chart or a plugin to answer"

// holdList gathers the holds of one AppSet, in memory that does not grow with the number of bad rows.
type holdList struct {
	// byCluster has under "" the holds on every cluster.
	byCluster map[string][]event.Hold
	// reasons lets the holds that have one cause share its text.
	reasons map[string]string
}

func (l *holdList) add(cluster string, hold event.Hold) {
	if l.byCluster == nil {
		l.byCluster, l.reasons = map[string][]event.Hold{}, map[string]string{}
	}
	holds := l.byCluster[cluster]
	if len(holds) >= limit.AppHoldsPerAppSet {
		hold.App = ""
	}
	same := slices.IndexFunc(holds, func(other event.Hold) bool { return other.App == hold.App })
	if same >= 0 && !reflect.DeepEqual(holds[same].Permit, hold.Permit) {
		// One hold now stands for apps that may want different things.
		holds[same].Permit, hold.Permit = nil, nil
	}
	if same >= 0 && holds[same].Kind != event.HoldPending {
		return
	}
	reason := limit.Clip(hold.Reason, limit.MessageBytes)
	if l.reasons[reason] == "" {
		l.reasons[reason] = reason
	}
	hold.Reason = l.reasons[reason]
	if same >= 0 {
		holds[same] = hold // An error says more than a wait.
	} else {
		l.byCluster[cluster] = append(holds, hold)
	}
}

// projectOf returns the project that a document gives its apps, unless that depends on the row.
func projectOf(node *document.Node) string {
	spec := node.Get("spec")
	if spec.Get("generators") != nil {
		// A generator's own template, and a whole App that one prints, may name another.
		if containsAny([]byte(values.JSON(spec.Get("generators").Value)), `"exec":`, `"script":`, `"template":`) {
			return ""
		}
		spec = spec.Get("template", "spec")
	}
	if project := spec.Get("project").Text(); spec.Map() != nil && !strings.Contains(project, "{{") {
		return cmp.Or(project, defaultProject)
	}
	return ""
}

func projectOfSet(set *controlrepo.AppSet) string {
	if set.Team != nil {
		return set.Team.Name
	}
	return projectOf(set.Node)
}

// project returns that of all the set's apps, or nothing if they have several or it is not known.
func (o *setOutcome) project() string {
	if len(o.placed) == 0 {
		return projectOfSet(o.set)
	}
	first := o.placed[0].app.Project
	if slices.ContainsFunc(o.placed, func(one placement) bool { return one.app.Project != first }) {
		return ""
	}
	return first
}
