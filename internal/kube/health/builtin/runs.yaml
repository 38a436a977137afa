# A run has failed once Succeeded is False, whatever the reason.
- &tekton
  group: tekton.dev
  kind: PipelineRun
  degraded: condition('Succeeded').status == 'False'
  paused: spec.status == 'PipelineRunPending'
  healthy: condition('Succeeded').status == 'True'
- {<<: *tekton, kind: TaskRun}
- {<<: *tekton, kind: CustomRun}

# A phase such as FinalizingPartiallyFailed is not the end yet.
- &velero
  group: velero.io
  kind: Backup
  degraded: status.?phase.orValue('') in ['Failed', 'PartiallyFailed', 'FailedValidation']
  healthy: status.phase == 'Completed'
  message: status.failureReason
- {<<: *velero, kind: Restore}
