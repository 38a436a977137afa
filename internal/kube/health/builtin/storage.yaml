# Rook's Ready says only that the operator has done its part. Ceph warns during every update of its daemons.
- group: ceph.rook.io
  kind: CephCluster
  degraded: >-
    status.?ceph.?health.orValue('') == 'HEALTH_ERR' || status.?phase.orValue('') == 'Failure' || status.?state.orValue('') == 'Error'
  healthy: >-
    status.?ceph.?health.orValue('HEALTH_OK') == 'HEALTH_OK' &&
    status.?phase.orValue(status.?state.orValue('')) in ['Ready', 'Connected', 'Created']
  message: >-
    status.ceph.health == 'HEALTH_OK' ? '' : 'Ceph reports ' + status.ceph.health +
    [status.ceph.?details.orValue({})].map(details, details.map(check, details[check].?severity.orValue('') == status.ceph.health, check))
      .map(checks, size(checks) == 1 ? ': ' + status.ceph.details[checks[0]].message : size(checks) > 1 ? '; see status.ceph.details' : '')[0]

# Robustness is unknown while a volume is detached, and degraded while a replica is rebuilt.
- group: longhorn.io
  kind: Volume
  degraded: status.?robustness.orValue('') == 'faulted'
  healthy: >-
    status.?state.orValue('') == 'detached' && condition('Scheduled').status != 'False' ||
    status.?state.orValue('') == 'attached' && status.?robustness.orValue('') == 'healthy'
  message: >-
    status.robustness in ['faulted', 'degraded'] ? 'its robustness is ' + status.robustness : ''

# MinIO's states are prose.
- group: minio.min.io
  kind: Tenant
  degraded: >-
    status.?currentState.orValue('').matches('(?i)not controlled|already exists|not set properly|different versions|not allowed')
  healthy: status.?currentState.orValue('') == 'Initialized' && status.?healthStatus.orValue('') != 'red'
  message: >-
    status.currentState == 'Initialized' ? '' : status.currentState
