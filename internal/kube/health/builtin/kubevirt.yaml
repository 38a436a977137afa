# A machine that its spec does not start is healthy when stopped.
- group: kubevirt.io
  kind: VirtualMachine
  degraded: >-
    status.?printableStatus.orValue('') in ['CrashLoopBackOff', 'ErrImagePull', 'ImagePullBackOff', 'DataVolumeError'] ||
    condition('Failure').status == 'True'
  paused: condition('Paused').status == 'True'
  healthy: >-
    condition('Ready').status == 'True' ||
    status.?printableStatus.orValue('') == 'Stopped' && !spec.?running.orValue(false) && spec.?runStrategy.orValue('') != 'Always'
  message: >-
    condition('Failure').status == 'True' ? condition('Failure').message : 'it is ' + status.printableStatus

- group: kubevirt.io
  kind: VirtualMachineInstance
  degraded: status.phase == 'Failed'
  paused: condition('Paused').status == 'True'
  healthy: status.phase == 'Succeeded' || status.phase == 'Running' && condition('Ready').status == 'True'

# One that waits for its first consumer must not hold that consumer up.
- group: cdi.kubevirt.io
  kind: DataVolume
  degraded: >-
    status.?phase.orValue('') == 'Failed' ||
    condition('Running').status == 'False' && condition('Running').reason.matches('Error|Failed|BackOff')
  paused: status.phase == 'Paused'
  healthy: status.phase in ['Succeeded', 'WaitForFirstConsumer', 'PendingPopulation']
