package health

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

var phaseFields = []string{"phase", "state", "status", "health", "compliant"}

// byPhase judges fields that hold a word such as "Failed". It also reports whether one says that all is well.
func byPhase(holder map[string]any, path string, fields []string) (worst Verdict, vouches bool) {
	worst = healthy
	for _, field := range fields {
		phase := textAt(holder, field)
		meaning := senseOf(phase)
		if meaning <= senseWell {
			vouches = vouches || meaning == senseWell
			continue
		}
		message := fmt.Sprintf("its %s%s is %s", path, field, phase)
		if detail := cmp.Or(textAt(holder, "message"), errorIn(holder), textAt(holder, field+"Reason"), textAt(holder, "reason")); detail != "" {
			message += ": " + detail
		}
		found := verdict(v1alpha1.HealthProgressing, message)
		if found.Paused = meaning == sensePaused; meaning == senseFailed {
			found.Health = v1alpha1.HealthDegraded
		}
		worst = worst.or(found)
	}
	return worst, vouches
}

// byOtherPhases looks for a phase under another name, such as clusterStatus, and failing any, in the object's parts.
func byOtherPhases(status map[string]any) Verdict {
	others := slices.DeleteFunc(currentKeys(status), func(key string) bool { return !namesPhase(key) || slices.Contains(phaseFields, key) })
	named, vouches := byPhase(status, "", others)
	if vouches || slices.ContainsFunc(phaseFields, func(field string) bool { return textAt(status, field) != "" }) {
		return named
	}
	return named.or(byPhasesOfParts(status, "", partDepth))
}

func byPhasesOfParts(holder map[string]any, path string, depth int) Verdict {
	worst := healthy
	for key, parts := range partsOf(holder) {
		for _, part := range parts {
			// A controller may have no way to judge a part, ever.
			judged := slices.DeleteFunc(slices.Clone(phaseFields), func(field string) bool { return strings.EqualFold(textAt(part, field), "unknown") })
			found, _ := byPhase(part, path+key+".", judged)
			if worst = worst.or(found); depth > 1 {
				worst = worst.or(byPhasesOfParts(part, path+key+".", depth-1))
			}
		}
	}
	return worst
}

func namesPhase(key string) bool {
	words := wordsOf(key)
	return len(words) > 0 && slices.Contains(phaseFields, words[len(words)-1])
}

// asksForPhase reports whether a spec names a phase as the one to be in, as with lifecycle.desiredPhase.
func asksForPhase(spec map[string]any, phase string) bool {
	names := func(holder map[string]any) bool {
		for key := range holder {
			if phase != "" && namesPhase(key) && strings.EqualFold(textAt(holder, key), phase) {
				return true
			}
		}
		return false
	}
	for key := range spec {
		if names(mapAt(spec, key)) {
			return true
		}
	}
	return names(spec)
}
