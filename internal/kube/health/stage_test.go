package health

import (
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func TestARunIsHealthyOnlyOnceItHasSucceeded(t *testing.T) {
	checkCases(t, `
		# tekton.dev/v1 TaskRun
		Progressing
		Progressing <Succeeded=Unknown/Running>
		Degraded <Succeeded=False/ResourceVerification>
		Healthy <Succeeded=True>
		# tekton.dev/v1 PipelineRun
		Paused <Succeeded=Unknown/PipelineRunPending> | spec: {status: PipelineRunPending}
		Degraded <Succeeded=False/CouldntGetTask>
		Healthy <Succeeded=True/Completed>
		# velero.io/v1 Backup
		Progressing
		Progressing phase: ReadyToStart
		Progressing phase: FinalizingPartiallyFailed
		Degraded phase: PartiallyFailed
		Healthy phase: Completed
		# velero.io/v1 Restore
		Degraded phase: FailedValidation`, "built-in rule for ")
}

func TestStages(t *testing.T) {
	stages := map[string]Stage{"None": 0, "Silent": Silent, "Busy": Busy, "Running": Running, "Ended": Ended, "Restarting": Restarting}
	eachCase(t, `
		# toys.test/v1 Toy
		Silent
		Busy phase: Running
		Busy <Created=True Running=True>
		None phase: Running, <Ready=True>
		None <Ready=False/SyncError>
		Running <Succeeded=Unknown>
		Ended <Succeeded=False>
		Ended state: FAILED
		Ended <Ready=False Stalled=True>
		# external-secrets.io/v1 ExternalSecret
		Silent
		None phase: Failed, <Ready=False>
		# v1 ConfigMap
		None
		# v1 Pod
		Restarting phase: Running, containerStatuses: [{name: c, restartCount: 5, state: {waiting: {reason: CrashLoopBackOff}}}]
		Restarting phase: Pending, initContainerStatuses: [{name: c, restartCount: 1, state: {terminated: {exitCode: 1}}}]
		None phase: Pending, containerStatuses: [{name: c, state: {waiting: {reason: InvalidImageName}}}]
		None phase: Failed, containerStatuses: [{name: c, state: {terminated: {exitCode: 1}}}]`,
		func(line, want string, object *unstructured.Unstructured) {
			if got := StageOf(object); got != stages[want] {
				t.Errorf("%s is at stage %d, want %s", line, got, want)
			}
		})
}
