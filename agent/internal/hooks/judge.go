package hooks

import (
	"cmp"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hubward/hubward/agent/internal/live"
	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/kube/health"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/render"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Outcome is what a hook's object means for its phase.
type Outcome int

// The outcomes.
const (
	// Awaited holds up the next weight.
	Awaited Outcome = iota
	// Failing does too, and fails the app until the hook recovers.
	Failing
	// Succeeded and Failed are for good.
	Succeeded
	Failed
	// Left has not succeeded, and is waited for no longer.
	Left
)

// Judgement is an outcome, and the reason where the object's health does not give it.
type Judgement struct {
	Outcome Outcome
	Why     string
	// For is how long after the hook's start an Awaited one gets another outcome though nothing changes, or zero.
	For time.Duration
}

// passive are the kinds that become healthy through what uses them or what they point to. That often comes after the
// hooks, and a pod that needs one waits for it anyway.
var passive = []string{"Service", "PersistentVolumeClaim", "HorizontalPodAutoscaler", "PodDisruptionBudget", "APIService"}

// Judge says what a hook's own object means, so long after it was made.
func (e *Execution) Judge(object live.Object, waited time.Duration) Judgement {
	switch ending := object.Ending().Health; {
	case ending == v1alpha1.HealthHealthy:
		return e.judgeHealthy(object, waited)
	case ending == v1alpha1.HealthDegraded && (e.IsTask() || e.Is(state.CRDKind) || object.Stage == health.Ended):
		return Judgement{Outcome: Failed}
	case object.IsUsers():
	case e.IsArgos():
	case !e.IsCustom() && slices.Contains(passive, e.Kind):
		return Judgement{Outcome: Succeeded}
	case e.mayBeLeft(object):
		return until(limit.HookPatience, waited, Left, "")
	}
	switch {
	case object.Health != v1alpha1.HealthDegraded:
		return Judgement{}
	case !object.IsUsers() && (e.IsCustom() || object.Stage == health.Restarting):
		// It may only be ahead of what it needs, as an ExternalSecret is of its store.
		return until(limit.HookPatience, waited, Failing, "")
	}
	return Judgement{Outcome: Failing}
}

// judgeHealthy doubts the conventions, to which a run of an unknown kind looks healthy before it has ended.
func (e *Execution) judgeHealthy(object live.Object, waited time.Duration) Judgement {
	switch {
	case !object.IsGuess() || !e.IsCustom():
	case object.Stage == health.Silent:
		return until(limit.HookSilence, waited, Succeeded, "a controller may yet give it a status")
	case object.Stage == health.Busy && slices.Contains(e.DeletePolicies, render.HookSucceeded):
		return until(limit.HookPatience, waited, Left, "it says that it is running")
	}
	return Judgement{Outcome: Succeeded}
}

// mayBeLeft reports whether a chart may count on going on without one of its hooks. Helm waits only for Jobs and Pods,
// so any other may need what comes after it.
func (e *Execution) mayBeLeft(object live.Object) bool {
	switch silent := object.Stage == health.Silent; {
	case e.Is(state.CRDKind):
		return false
	case e.IsTask() || object.Stage == health.Running:
		// Its controller may be among the app's objects.
		return silent && e.Phase.Name == render.PreInstall
	case e.Phase.Name == render.PreDelete:
		// It may be a backup.
		return silent || e.Group == appsv1.GroupName
	case e.Phase.Name == render.PostInstall, e.Phase.Name == render.PostUpgrade, e.Phase.Name == render.PostRollback:
		// None of the app's objects is still to come and mend it.
		return object.Health != v1alpha1.HealthDegraded
	}
	return true
}

func until(patience, waited time.Duration, then Outcome, why string) Judgement {
	if waited < patience {
		return Judgement{Why: why, For: patience}
	}
	return Judgement{Outcome: then, Why: why}
}

// TimeLimit returns how long the hook may take: limit.HookTime, or more if its spec or its app allows that.
func (e *Execution) TimeLimit(policy state.Policy) (time.Duration, error) {
	object, err := e.Decode()
	if err != nil {
		return 0, err
	}
	const mostSeconds = int64(1<<63-1) / int64(time.Second)
	seconds, _, _ := unstructured.NestedInt64(object.Object, "spec", "activeDeadlineSeconds")
	// These are a TaskRun's and a PipelineRun's. One that does not parse is for the API server to refuse.
	ofTask, _, _ := unstructured.NestedString(object.Object, "spec", "timeout")
	ofPipeline, _, _ := unstructured.NestedString(object.Object, "spec", "timeouts", "pipeline")
	timeout, _ := time.ParseDuration(cmp.Or(ofTask, ofPipeline))
	if policy.ProgressTimeout != nil {
		timeout = max(timeout, policy.ProgressTimeout.Duration)
	}
	return max(limit.HookTime, time.Duration(min(seconds, mostSeconds))*time.Second, timeout), nil
}
