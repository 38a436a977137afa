package health

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const (
	noStatus = "its controller has yet to give it a status"
	// partDepth is how far below the status conditions are looked for.
	partDepth = 2
)

var phaseFields = []string{"phase", "state", "status", "health"}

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
	status := mapAt(object.Object, "status")
	generation, _ := numberAt(mapAt(object.Object, "metadata"), "generation")
	conditions := readConditions(listAt(status, "conditions"), generation)
	phase, phaseVouches := byPhase(status, "", phaseFields)
	found := conditions.judge().or(phase).or(byFlags(status))
	found.Paused = found.Health == v1alpha1.HealthProgressing && (found.Paused || phase.Paused)

	parts := byParts(status, "", generation, partDepth)
	if conditions.vouches() || phaseVouches {
		// The controller has weighed the details, so only a part that has failed speaks against it.
		if parts.Health == v1alpha1.HealthDegraded {
			return found.or(parts)
		}
		return found
	}
	return found.or(parts).or(byError(status)).or(byOtherPhases(status)).or(byReplicas(mapAt(object.Object, "spec"), status))
}

// byPhase judges fields that hold a word such as "Failed". It also reports whether one says that all is well.
func byPhase(holder map[string]any, path string, fields []string) (worst Verdict, vouches bool) {
	worst = healthy
	for _, field := range fields {
		phase := textAt(holder, field)
		health := v1alpha1.HealthProgressing
		meaning := senseOf(phase)
		switch meaning {
		case senseNone, senseWell:
			vouches = vouches || meaning == senseWell
			continue
		case senseFailed:
			health = v1alpha1.HealthDegraded
		case senseBusy, sensePaused:
		}
		message := fmt.Sprintf("its %s%s is %s", path, field, phase)
		if detail := cmp.Or(textAt(holder, "message"), errorIn(holder), textAt(holder, field+"Reason"), textAt(holder, "reason")); detail != "" {
			message += ": " + detail
		}
		found := verdict(health, message)
		found.Paused = meaning == sensePaused
		worst = worst.or(found)
	}
	return worst, vouches
}

// byOtherPhases looks for a phase under another name, such as clusterStatus, or one level down.
func byOtherPhases(status map[string]any) Verdict {
	worst := healthy
	for _, key := range currentKeys(status) {
		found, _ := byPhase(mapAt(status, key), key+".", phaseFields)
		if words := wordsOf(key); len(words) > 1 && slices.Contains(phaseFields, words[len(words)-1]) {
			named, _ := byPhase(status, "", []string{key})
			found = found.or(named)
		}
		worst = worst.or(found)
	}
	return worst
}

// byParts judges the conditions of an object's parts, such as a gateway's listeners or a route's parents.
func byParts(holder map[string]any, path string, generation int64, depth int) Verdict {
	worst := healthy
	if depth == 0 {
		return worst
	}
	for _, key := range currentKeys(holder) {
		parts := listAt(holder, key)
		if part := mapAt(holder, key); part != nil {
			parts = []any{part}
		}
		if key != "conditions" && len(parts) > 0 {
			worst = worst.or(byEachPart(parts, path+key, generation, depth))
		}
	}
	return worst
}

func byEachPart(parts []any, path string, generation int64, depth int) Verdict {
	current, outdated, anyCurrent := healthy, healthy, false
	for _, item := range parts {
		part, _ := item.(map[string]any)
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
	for _, flag := range []string{"ready", "readyToUse", "healthy"} {
		if truthOf(status[flag]) == "False" {
			return verdict(v1alpha1.HealthProgressing, "its status."+flag+" is false")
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
	return cmp.Or(textAt(holder, "error"), textAt(mapAt(holder, "error"), "message"), textAt(holder, "errorMessage"),
		textAt(holder, "errorDescription"), textAt(holder, "failureMessage"), textAt(holder, "failureReason"))
}

func byReplicas(spec, status map[string]any) Verdict {
	wanted, given := numberAt(spec, "replicas")
	if !given {
		wanted, _ = numberAt(status, "replicas")
	}
	for _, field := range []string{"readyReplicas", "availableReplicas"} {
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
