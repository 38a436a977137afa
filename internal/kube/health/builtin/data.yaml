# CloudNativePG's phases are prose. A switchover or a restart is part of an ordinary update.
- group: postgresql.cnpg.io
  kind: Cluster
  degraded: status.phase.matches('(?i)unrecoverable|invalid|cannot|unable|failing over')
  paused: >-
    status.phase in ['Waiting for user action', 'Cluster upgrade delayed'] ||
    metadata.?annotations[?'cnpg.io/reconciliationLoop'].orValue('') == 'disabled'
  healthy: >-
    condition('cnpg.io/hibernation').status == 'True' ||
    status.phase == 'Cluster in healthy state' && condition('Ready').status != 'False'
  message: >-
    status.phase + (has(status.phaseReason) ? ': ' + status.phaseReason : '')

- &strimzi
  group: kafka.strimzi.io
  kind: "*"
  degraded: >-
    condition('NotReady').status == 'True' && condition('NotReady').reason != 'Creating' || condition('Ready').status == 'False'
  paused: condition('ReconciliationPaused').status == 'True'
  healthy: condition('Ready').status == 'True'

# A node pool has no Ready, and its Kafka speaks for it. A rebalance rests at its proposal.
- {<<: *strimzi, kind: KafkaNodePool, healthy: "true"}
- <<: *strimzi
  kind: KafkaRebalance
  healthy: >-
    ['Ready', 'ProposalReady', 'Stopped'].exists(t, condition(t).status == 'True') ||
    metadata.?annotations[?'strimzi.io/rebalance-template'].orValue('') == 'true'

# A suspended Flink job has no job manager, and a session cluster has no job.
- group: flink.apache.org
  kind: FlinkDeployment
  degraded: status.?jobManagerDeploymentStatus.orValue('') == 'ERROR' || status.?jobStatus.?state.orValue('') == 'FAILED'
  healthy: >-
    status.?jobStatus.?state.orValue('') in ['FINISHED', 'SUSPENDED'] && spec.?job.?state.orValue('suspended') == 'suspended' ||
    status.jobManagerDeploymentStatus == 'READY' && (!has(spec.job) || status.jobStatus.state in ['RUNNING', 'FINISHED'])
  message: status.error
