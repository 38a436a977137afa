# Releases before 1.0 have no phase.
- group: argoproj.io
  kind: Rollout
  degraded: >-
    has(status.phase) ? status.phase == 'Degraded' :
    condition('InvalidSpec').status == 'True' || condition('Progressing').reason in ['RolloutAborted', 'ProgressDeadlineExceeded']
  paused: >-
    has(status.phase) ? status.phase == 'Paused' : spec.?paused.orValue(false) || size(status.?pauseConditions.orValue([])) > 0
  healthy: >-
    (!has(spec.workloadRef) ||
     metadata.?annotations[?'rollout.argoproj.io/workload-generation'].orValue('') == status.?workloadObservedGeneration.orValue('')) &&
    (has(status.phase) ? status.phase == 'Healthy' :
     condition('Available').status == 'True' && condition('Progressing').reason in ['', 'NewReplicaSetAvailable'] &&
     status.?updatedReplicas.orValue(0) >= spec.?replicas.orValue(1) &&
     status.?availableReplicas.orValue(0) >= spec.?replicas.orValue(1))
  message: status.message

- &run
  group: argoproj.io
  kind: AnalysisRun
  degraded: status.phase in ['Failed', 'Error']
  paused: status.phase == 'Inconclusive'
  healthy: status.phase == 'Successful'
  message: status.message
- {<<: *run, kind: Experiment}

- group: argoproj.io
  kind: Workflow
  degraded: status.?phase.orValue('') in ['Failed', 'Error']
  paused: spec.suspend
  healthy: status.phase == 'Succeeded'
  message: status.message

- group: argoproj.io
  kind: CronWorkflow
  degraded: condition('SpecError').status == 'True' || condition('SubmissionError').status == 'True'
  healthy: "true"

# Its phase is what it reports to the forge about a commit, and not how it is itself.
- group: promoter.argoproj.io
  kind: CommitStatus
  degraded: condition('Ready').status == 'False'
  healthy: condition('Ready').status == 'True'
