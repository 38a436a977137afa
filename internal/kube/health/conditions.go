package health

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

var (
	// summaries are the types that speak for a whole object, the weightiest first.
	summaries = []string{"Ready", "Available", "Healthy", "Succeeded", "Successful", "Complete", "Completed"}
	// refusals are the types whose False is a controller's answer to the spec, which waiting does not change.
	refusals = []string{"Accepted", "Admitted", "ResolvedRefs", "Valid"}
	// essentials are the types that count beside a summary that is True.
	essentials = slices.Concat(refusals, []string{"Ready", "Available", "Healthy", "Synced", "Reconciled", "Programmed", "Installed"})
	// undecided are words in the reason of a refusal that is not one yet.
	undecided = []string{"pending", "waiting", "progress", "progressing", "reconciling", "reconciled", "initializing", "unknown"}
)

// statusCondition is one item of a list of conditions.
type statusCondition struct {
	kind, status, reason, message, severity, since string
	outdated                                       bool
}

// conditionList has the latest condition of each type.
type conditionList struct {
	all []statusCondition
	// summary is the one that speaks for the whole, if any does.
	summary statusCondition
}

func readConditions(items []any, generation int64) conditionList {
	var list conditionList
	places := make(map[string]int, len(items))
	for _, item := range items {
		fields, _ := item.(map[string]any)
		one := statusCondition{
			kind: textAt(fields, "type"), status: truthOf(fields["status"]), reason: textAt(fields, "reason"),
			message: textAt(fields, "message"), severity: textAt(fields, "severity"), since: textAt(fields, "lastTransitionTime"),
			outdated: isOutdated(fields, generation),
		}
		if at, seen := places[one.kind]; seen {
			list.all[at] = one
		} else if one.kind != "" && one.status != "" {
			places[one.kind] = len(list.all)
			list.all = append(list.all, one)
		}
	}
	for _, kind := range summaries {
		if at, found := places[kind]; found {
			list.summary = list.all[at]
			break
		}
	}
	return list
}

// dropHistory serves a list that is a log of phases, each left True. Once the phase is a good one, the trouble and
// the work that came before its entry are over.
func (l *conditionList) dropHistory(phase string) {
	at := slices.IndexFunc(l.all, func(one statusCondition) bool { return one.status == "True" && strings.EqualFold(one.kind, phase) })
	if at < 0 || senseOf(phase) != senseWell {
		return
	}
	reached := l.all[at].since
	l.all = slices.DeleteFunc(l.all, func(one statusCondition) bool {
		return one.status == "True" && one.since != "" && one.since < reached && polarityOf(one.kind) > senseWell &&
			one.kind != "Stalled" && one.kind != "Reconciling"
	})
}

func truthOf(status any) string {
	switch status {
	case true, "true":
		return "True"
	case false, "false":
		return "False"
	}
	text, _ := status.(string)
	return text
}

// vouches reports whether the controller says that the whole object is well.
func (l conditionList) vouches() bool { return l.summary.status == "True" && !l.summary.outdated }

func (l conditionList) isOutdated() bool {
	return len(l.all) > 0 && !slices.ContainsFunc(l.all, func(one statusCondition) bool { return !one.outdated })
}

func (l conditionList) judge() Verdict {
	if l.isOutdated() || l.summary.outdated {
		return verdict(v1alpha1.HealthProgressing, "its conditions are about an earlier generation")
	}
	worst, paused := healthy, false
	for _, one := range l.all {
		if one.outdated {
			continue
		}
		paused = paused || one.status == "True" && polarityOf(one.kind) == sensePaused
		// Of equals, the summary explains best.
		if health := l.healthBy(one); Worse(health, worst.Health) || health == worst.Health && health != v1alpha1.HealthHealthy && one == l.summary {
			worst = verdict(health, one.String())
		}
	}
	worst.Paused = paused && worst.Health == v1alpha1.HealthProgressing
	return worst
}

func (l conditionList) healthBy(one statusCondition) v1alpha1.Health {
	polarity := polarityOf(one.kind)
	switch {
	case one.status == "True":
		return l.healthByTrue(one, polarity)
	case one.kind == "Progressing" && one.status == "False" && senseOf(one.reason) == senseFailed:
		return v1alpha1.HealthDegraded
	case polarity > senseWell, l.vouches() && !slices.Contains(essentials, one.kind):
		return v1alpha1.HealthHealthy
	case one.status == "False" && one.isFailure():
		return v1alpha1.HealthDegraded
	case polarity == senseWell:
		return v1alpha1.HealthProgressing
	}
	return v1alpha1.HealthHealthy
}

func (l conditionList) healthByTrue(one statusCondition, polarity sense) v1alpha1.Health {
	reason := senseOf(one.reason)
	isReady := l.vouches() && l.summary.kind == "Ready"
	switch {
	case one.kind == "Stalled":
		return v1alpha1.HealthDegraded
	case one.kind == "Reconciling":
		return v1alpha1.HealthProgressing
	case polarity == senseFailed && isReady && one.since != "" && one.since < l.summary.since:
		// It has become ready since, and its controller leaves old conditions in the list.
		return v1alpha1.HealthHealthy
	case polarity == senseFailed && reason == senseBusy:
		return v1alpha1.HealthProgressing
	case polarity == senseFailed, strings.HasPrefix(one.kind, "Complete") && reason == senseFailed:
		return v1alpha1.HealthDegraded
	case polarity != senseBusy || isReady:
		return v1alpha1.HealthHealthy
	case reason == senseFailed && one.kind == "NotReady":
		return v1alpha1.HealthDegraded
	case one.kind == "Progressing" && reason == senseWell && !strings.HasSuffix(one.reason, "Created"):
		// As on a Deployment, where Progressing stays True once the new pods are available.
		return v1alpha1.HealthHealthy
	case one.kind != "Progressing" && l.vouches():
		return v1alpha1.HealthHealthy
	}
	return v1alpha1.HealthProgressing
}

// isFailure tells a False that something went wrong from the False that every object starts with.
func (c statusCondition) isFailure() bool {
	switch {
	case c.severity == "Error":
		return true
	case c.severity == "Info":
		return false
	case slices.Contains(refusals, c.kind):
		return !slices.ContainsFunc(wordsOf(c.reason), func(word string) bool { return slices.Contains(undecided, word) })
	}
	return senseOf(c.reason) == senseFailed
}

func (c statusCondition) String() string {
	text := fmt.Sprintf("%s is %s", c.kind, c.status)
	if c.reason != "" && c.message != "" && c.reason != c.message {
		return text + " (" + c.reason + "): " + c.message
	}
	if detail := cmp.Or(c.message, c.reason); detail != "" {
		return text + ": " + detail
	}
	return text
}
