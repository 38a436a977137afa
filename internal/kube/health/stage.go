package health

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// How a Verdict names the conventions, and how it begins to name a user's rule.
const conventionsRule, usersRule = "conventions", "the repo's rule for "

// runs has, by group, the kinds whose objects run once. Each is Healthy only when it has succeeded, but for a Pod that
// is always restarted.
var runs = map[string][]string{
	"":            {"Pod"},
	"batch":       {"Job"},
	"argoproj.io": {"Workflow", "AnalysisRun", "Experiment"},
	"tekton.dev":  {"PipelineRun", "TaskRun", "CustomRun"},
	"velero.io":   {"Backup", "Restore"},
}

// IsRun reports whether a kind's objects are known to run once and end, so that a failure is for good.
func IsRun(kind schema.GroupKind) bool { return slices.Contains(runs[kind.Group], kind.Kind) }

// IsGuess reports whether the verdict rests on the conventions alone, which take no news for good news.
func (v Verdict) IsGuess() bool { return v.Rule == conventionsRule }

// IsUsers reports whether a user's rule has decided.
func (v Verdict) IsUsers() bool { return strings.HasPrefix(v.Rule, usersRule) }

// Stage is what a status tells, beyond health, of whether there is more to come. It is zero if it tells nothing.
type Stage uint8

const (
	// Silent is an object of an added kind that has no status.
	Silent Stage = iota + 1
	// Busy says only that it is running, as both a database and a migration may.
	Busy
	// Running says that it has yet to succeed or fail.
	Running
	// Ended says that its controller will do no more.
	Ended
	// Restarting is a pod whose trouble is a container that has run, and is to run again.
	Restarting
)

// StageOf returns the stage of a pod, or of an object whose kind may have been added to Kubernetes.
func StageOf(object *unstructured.Unstructured) Stage {
	switch kind, status := object.GroupVersionKind().GroupKind(), mapAt(object.Object, "status"); {
	case IsRunningPod(object):
		decoded, _ := podStatus(object) // One that cannot be read has no troubles.
		if trouble, _ := worstTrouble(findTroubles(decoded, object.GetCreationTimestamp().Time), time.Now()); trouble.ended {
			return Restarting
		}
	case !strings.Contains(kind.Group, "."):
	case isBlank(status):
		return Silent
	case builtIns().find(kind) == nil:
		// The other kinds are either known runs, or known to be tried again.
		return stageByConventions(status)
	}
	return 0
}

func stageByConventions(status map[string]any) Stage {
	truth := func(conditionType string) string { return truthOf(conditionIn(status, conditionType)["status"]) }
	phase := strings.ToLower(cmp.Or(textAt(status, "phase"), textAt(status, "state")))
	switch {
	case truth("Succeeded") == "Unknown":
		return Running
	case truth("Succeeded") != "", truth("Failed") == "True", truth("Stalled") == "True", phase == "failed":
		return Ended
	case (phase == "running" || truth("Running") == "True") && truth("Ready") == "" && truth("Available") == "":
		return Busy
	}
	return 0
}
