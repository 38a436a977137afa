package health

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const (
	noStatus = "its controller has yet to give it a status"
	// partDepth is how far below the status conditions are looked for.
	partDepth = 2
)

// byConventions judges a kind that has no rule. Only a sign of trouble or of work counts against it, since many kinds
// never get a status.
func byConventions(object *unstructured.Unstructured) Verdict {
	found := healthy
	if lag := lagOf(object); lag != "" {
		found = verdict(v1alpha1.HealthProgressing, lag)
	} else if !isBlank(mapAt(object.Object, "status")) {
		found = byStatus(object)
	} else if getsStatus(object) {
		found = verdict(v1alpha1.HealthProgressing, noStatus)
	}
	if spec := mapAt(object.Object, "spec"); found.Health == v1alpha1.HealthProgressing {
		found.Paused = found.Paused || spec["paused"] == true || spec["suspend"] == true
	}
	return found
}

func byStatus(object *unstructured.Unstructured) Verdict {
	spec, status := mapAt(object.Object, "spec"), mapAt(object.Object, "status")
	generation, _ := numberAt(mapAt(object.Object, "metadata"), "generation")
	conditions, named := conditionsOf(object), cmp.Or(textAt(status, "phase"), textAt(status, "state"))
	conditions.dropHistory(named)
	phase, phaseVouches := byPhase(status, "", phaseFields)
	if phase.Paused && asksForPhase(spec, named) {
		phase = healthy
	}
	found := conditions.judge()
	if replicas, given := numberAt(spec, "replicas"); given && replicas == 0 && found.Health == v1alpha1.HealthProgressing && !conditions.isOutdated() {
		// What is scaled to zero never becomes ready.
		found = healthy
	}
	if found = found.or(phase).or(byFlags(status)); !conditions.vouches() {
		found = found.or(byFractions(status)).or(byFractions(mapAt(status, "scale")))
	}
	found.Paused = found.Health == v1alpha1.HealthProgressing && (found.Paused || phase.Paused)

	parts := byParts(status, "", generation, partDepth)
	if conditions.vouches() || phaseVouches {
		// The controller has weighed the details, so only a part that has failed speaks against it.
		if parts.Health == v1alpha1.HealthDegraded {
			return found.or(parts)
		}
		return found
	}
	return found.or(parts).or(byError(status)).or(byOtherPhases(status)).or(byReplicas(spec, status))
}

// byParts judges the conditions of an object's parts, such as a gateway's listeners or a route's parents.
func byParts(holder map[string]any, path string, generation int64, depth int) Verdict {
	worst := healthy
	if depth == 0 {
		return worst
	}
	for key, parts := range partsOf(holder) {
		worst = worst.or(byEachPart(parts, path+key, generation, depth))
	}
	return worst
}

// partsOf yields each field that is a map or a list of maps, in order.
func partsOf(holder map[string]any) iter.Seq2[string, []map[string]any] {
	return func(yield func(string, []map[string]any) bool) {
		for _, key := range currentKeys(holder) {
			items, isList := holder[key].([]any)
			if !isList {
				items = []any{holder[key]}
			}
			var parts []map[string]any
			for _, item := range items {
				if part, isMap := item.(map[string]any); isMap {
					parts = append(parts, part)
				}
			}
			if len(parts) > 0 && !strings.HasSuffix(key, "onditions") && !yield(key, parts) {
				return
			}
		}
	}
}

func byEachPart(parts []map[string]any, path string, generation int64, depth int) Verdict {
	current, outdated, anyCurrent := healthy, healthy, false
	for _, part := range parts {
		conditions := readConditions(listAt(part, "conditions"), generation)
		found := conditions.judge()
		if found.Health != v1alpha1.HealthHealthy {
			found = verdict(found.Health, strings.TrimSpace(path+" "+textAt(part, "name"))+": "+found.Message)
		}
		if conditions.isOutdated() {
			outdated = found
			continue
		}
		anyCurrent = anyCurrent || len(conditions.all) > 0
		current = current.or(found).or(byParts(part, path+".", generation, depth-1))
	}
	// An outdated entry beside a current one is what a former parent has left behind.
	if anyCurrent {
		return current
	}
	return current.or(outdated)
}

// currentKeys returns, in order, the fields that are not about the past or about backups.
func currentKeys(holder map[string]any) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(holder)), func(key string) bool {
		return slices.ContainsFunc([]string{"istory", "revious", "deprecated", "ackup"}, func(part string) bool { return strings.Contains(key, part) })
	})
}

func byFlags(status map[string]any) Verdict {
	for _, flag := range []string{"ready", "readyToUse", "healthy", "applied"} {
		if truthOf(status[flag]) == "False" {
			return verdict(v1alpha1.HealthProgressing, withCause("its status."+flag+" is false", status["message"]))
		}
	}
	return healthy
}

// byFractions reads counts that are written for kubectl's columns, such as tasksReady: 1/3.
func byFractions(holder map[string]any) Verdict {
	for _, key := range currentKeys(holder) {
		above, below, isFraction := strings.Cut(textAt(holder, key), "/")
		if !isFraction || !slices.ContainsFunc(wordsOf(key), func(word string) bool { return word == "ready" || word == "replicas" }) {
			continue
		}
		ready, err := strconv.Atoi(above)
		if wanted, _ := strconv.Atoi(below); err == nil && ready < wanted {
			return waitingf("its %s is %d/%d", key, ready, wanted)
		}
	}
	return healthy
}

func byError(status map[string]any) Verdict {
	if message := errorIn(status); message != "" {
		return verdict(v1alpha1.HealthDegraded, message)
	}
	return healthy
}

func errorIn(holder map[string]any) string {
	return cmp.Or(textAt(holder, "error"), textAt(mapAt(holder, "error"), "message"), textAt(holder, "errorMessage"), textAt(holder, "errMsg"),
		textAt(holder, "errorDescription"), textAt(holder, "failureMessage"), textAt(holder, "failureReason"))
}

func byReplicas(spec, status map[string]any) Verdict {
	wanted, given := numberAt(spec, "replicas")
	if !given {
		wanted, _ = numberAt(status, "replicas")
	}
	if scheduled, isDaemon := numberAt(status, "desiredNumberScheduled"); isDaemon {
		wanted = scheduled
	}
	if expected, given := numberAt(status, "expectedNodes"); given {
		// Elastic's operator leaves out a count of zero.
		if available, _ := numberAt(status, "availableNodes"); available < expected {
			return waitingf("%d of %d nodes are available", available, expected)
		}
	}
	for _, field := range []string{"readyReplicas", "availableReplicas", "numberReady"} {
		if ready, counted := numberAt(status, field); counted && ready < wanted {
			return verdict(v1alpha1.HealthProgressing, fmt.Sprintf("%d of %d replicas are ready", ready, wanted))
		}
	}
	return healthy
}

// isBlank reports whether a status has nothing but empty fields.
func isBlank(status map[string]any) bool {
	for key, value := range status {
		switch value.(type) {
		case nil:
		case string, []any, map[string]any:
			if textAt(status, key) != "" || len(listAt(status, key)) > 0 || len(mapAt(status, key)) > 0 {
				return false
			}
		default:
			return false
		}
	}
	return true
}
