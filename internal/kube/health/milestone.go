package health

import (
	"fmt"
	"hash/crc32"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hubward/hubward/internal/limit"
)

// milestoneDepth is how far into a status milestones are looked for.
const milestoneDepth = 4

var (
	// advancing names the counts and states that move as an object gets on, and churning those that also move while it does not.
	advancing = regexp.MustCompile(`(?i)replicas|instances|updated|ready|available|scheduled|succeeded|complete|done|progress|percent|step|phase|stage|state$|^status$`)
	churning  = regexp.MustCompile(`(?i)time|date$|^last|since|duration|second|generation|version|fail|error|retr|restart|attempt|message|reason|history`)
	// stamp is a time of day, or as many digits as the seconds of a date have.
	stamp = regexp.MustCompile(`\d{10}|\d:\d\d`)
)

// Milestone stands for one fact about how far something has got. Progress is a milestone that was not seen before, so
// going back and forth is none.
type Milestone uint32

// MilestoneOf returns the milestone for a fact.
func MilestoneOf(fact ...any) Milestone {
	return Milestone(crc32.ChecksumIEEE(fmt.Appendln(nil, fact...)))
}

// Milestones returns those of an object's status: its counts of pods and steps, its phases, and the conditions that hold.
func Milestones(object *unstructured.Unstructured) []Milestone {
	var facts []string
	collectFacts(object.Object["status"], "", "", milestoneDepth, &facts)
	slices.Sort(facts)
	facts = slices.Compact(facts)
	// Each template starts afresh, as after kubectl rollout restart.
	subject := fmt.Sprint(object.GetUID(), templateHash(object))
	milestones := make([]Milestone, min(len(facts), limit.MilestonesPerObject))
	for i := range milestones {
		milestones[i] = MilestoneOf(subject, facts[i])
	}
	return milestones
}

// collectFacts gives the items of a list or a map no identity, and counts those that are alike: a pod or a task that is
// made again under another name is no progress, and one more that is done is.
func collectFacts(value any, path, key string, depth int, facts *[]string) {
	var inner []string
	switch value := value.(type) {
	case nil:
	case map[string]any:
		for name, member := range value {
			switch _, nested := member.(map[string]any); {
			case depth <= 0 || churning.MatchString(name):
			case nested && depth < milestoneDepth:
				collectFacts(member, path+".*", "", depth-1, &inner)
			default:
				collectFacts(member, path+"."+name, name, depth-1, &inner)
			}
		}
	case []any:
		for _, item := range value {
			if member, _ := item.(map[string]any); key != "conditions" {
				collectFacts(item, path, "", depth, &inner)
			} else if member["status"] == "True" {
				inner = append(inner, fmt.Sprint(path, " ", member["type"]))
			}
		}
	default:
		if advancing.MatchString(key) && !stamp.MatchString(fmt.Sprint(value)) {
			*facts = append(*facts, fmt.Sprint(path, "=", value))
		}
	}
	counts := map[string]int{}
	for _, fact := range inner {
		counts[fact]++
	}
	for fact, count := range counts {
		*facts = append(*facts, strings.TrimSuffix(fmt.Sprint(fact, " ×", count), " ×1"))
	}
}

// Patience returns how long an object's own spec lets it go without progress, or zero.
func Patience(object *unstructured.Unstructured) time.Duration {
	seconds := max(countAt(object, "spec", "progressDeadlineSeconds"), countAt(object, "spec", "activeDeadlineSeconds"))
	if seconds >= math.MaxInt32 {
		// That is how a Deployment says that it has no deadline of its own.
		return 0
	}
	return time.Duration(seconds) * time.Second
}
