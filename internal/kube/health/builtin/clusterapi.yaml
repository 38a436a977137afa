# Scaling and rolling updates have the severity Warning.
# From v1beta2 conditions have no severity, and a Cluster has Available in place of Ready.
- group: cluster.x-k8s.io
  kind: Cluster
  degraded: >-
    !spec.?paused.orValue(false) && (status.?phase.orValue('') == 'Failed' || has(status.failureMessage) ||
      condition('Ready').status == 'False' && condition('Ready').severity != 'Info' &&
      !(condition('Ready').severity == 'Warning' && (recent(condition('Ready')) || condition('Ready').reason.matches('Scaling|InProgress|Waiting'))))
  paused: spec.paused
  healthy: >-
    (condition('Ready').status == 'True' || condition('Available').status == 'True') &&
    status.?phase.orValue('Provisioned') == 'Provisioned' && condition('RollingOut').status != 'True'

- &machines
  group: cluster.x-k8s.io
  kind: MachineDeployment
  degraded: status.?phase.orValue('') == 'Failed' || has(status.failureMessage) || condition('Ready').severity == 'Error'
  paused: spec.?paused.orValue(false) || condition('Paused').status == 'True'
  healthy: >-
    status.phase in ['Running', 'Scaling'] && condition('RollingOut').status != 'True' &&
    ['Ready', 'Available'].all(t, condition(t).status in ['', 'True'])
- {<<: *machines, kind: MachinePool}
- {<<: *machines, kind: Machine}

# Machines that are still starting are not counted as healthy either.
- group: cluster.x-k8s.io
  kind: MachineHealthCheck
  degraded: condition('RemediationAllowed').status == 'False'
  healthy: size(status) > 0 && status.?currentHealthy.orValue(0) >= status.?expectedMachines.orValue(0)
  message: string(status.?currentHealthy.orValue(0)) + ' of ' + string(status.expectedMachines) + ' machines are healthy'
