# CloudNativePG's phases are prose. A switchover or a restart is part of an ordinary update.
# While WAL cannot be archived there is no backup, and the disk fills. One failed attempt is soon made good.
- group: postgresql.cnpg.io
  kind: Cluster
  degraded: >-
    status.phase.matches('(?i)unrecoverable|invalid|cannot|unable|failing over') ||
    condition('ContinuousArchiving').status == 'False' && !recent(condition('ContinuousArchiving')) &&
    condition('cnpg.io/hibernation').status != 'True'
  paused: >-
    status.phase in ['Waiting for user action', 'Cluster upgrade delayed'] ||
    metadata.?annotations[?'cnpg.io/reconciliationLoop'].orValue('') == 'disabled'
  healthy: >-
    condition('cnpg.io/hibernation').status == 'True' ||
    status.phase == 'Cluster in healthy state' && condition('Ready').status != 'False' && condition('ContinuousArchiving').status != 'False'
  message: >-
    status.phase != 'Cluster in healthy state' ? status.phase + (has(status.phaseReason) ? ': ' + status.phaseReason : '') :
    condition('ContinuousArchiving').status == 'False' ? 'WAL archiving fails: ' + condition('ContinuousArchiving').message : ''

- &declared
  group: postgresql.cnpg.io
  kind: Database
  degraded: status.?applied.orValue(true) == false // Whatever observedGeneration says, since only a success moves it.
  healthy: status.?applied.orValue(false)
  message: status.message
- {<<: *declared, kind: Publication}
- {<<: *declared, kind: Subscription}

# Percona's conditions are a log of past states.
- &percona
  group: psmdb.percona.com
  kind: PerconaServerMongoDB
  degraded: status.?state.orValue('') == 'error'
  paused: status.state == 'paused'
  healthy: status.?state.orValue('') == 'ready'
  message: >-
    'its state is ' + status.state + (type(status.?message.orValue(0)) == string ? ': ' + status.message : '')
- {<<: *percona, group: pxc.percona.com, kind: PerconaXtraDBCluster}

- &strimzi
  group: kafka.strimzi.io
  kind: "*"
  degraded: >-
    condition('NotReady').status == 'True' && condition('NotReady').reason != 'Creating' || condition('Ready').status == 'False'
  paused: condition('ReconciliationPaused').status == 'True'
  healthy: condition('Ready').status == 'True'

# Older releases stay Ready when a task fails. Its trace is not shown, since it may quote the connector's settings.
- <<: *strimzi
  kind: KafkaConnector
  degraded: &connectors >-
    condition('NotReady').status == 'True' && condition('NotReady').reason != 'Creating' || condition('Ready').status == 'False' ||
    status.?connectors.orValue([status.?connectorStatus.orValue({})]).exists(c,
      c.?connector.?state.orValue('') == 'FAILED' || c.?tasks.orValue([]).exists(t, t.?state.orValue('') == 'FAILED'))
  message: &failedTask >-
    status.?connectors.orValue([status.?connectorStatus.orValue({})]).map(c,
      c.?connector.?state.orValue('') == 'FAILED' ? ['the connector has failed'] :
      c.?tasks.orValue([]).map(t, t.?state.orValue('') == 'FAILED', 'task ' + string(t.id) + ' has failed')
    ).filter(failures, size(failures) > 0)[0][0] + '; the status has its trace'
- {<<: *strimzi, kind: KafkaMirrorMaker2, degraded: *connectors, message: *failedTask}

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
