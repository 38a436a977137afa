# While Flux retries a failure it dates the conditions, but not the status. A new source has no artifact at first.
- &flux
  group: "*.toolkit.fluxcd.io"
  kind: "*"
  degraded: >-
    !spec.?suspend.orValue(false) && [condition('Stalled'), condition('Ready')].exists(c,
      (c.observedGeneration > 0 || status.?observedGeneration.orValue(metadata.?generation.orValue(0)) >= metadata.?generation.orValue(0)) &&
      (c.?type.orValue('') == 'Stalled' ? c.status == 'True' :
       c.status == 'False' && !(c.reason in ['DependencyNotReady', 'SourceNotReady', 'Progressing']) &&
       !(c.reason == 'ArtifactFailed' && recent(c))))
  paused: spec.suspend
  healthy: condition('Ready').status == 'True' && condition('Reconciling').status != 'True'

# No controller looks at one of type oci.
- <<: *flux
  kind: HelmRepository
  healthy: >-
    spec.?type.orValue('') == 'oci' ||
    condition('Ready').status == 'True' && condition('Reconciling').status != 'True' &&
    status.?observedGeneration.orValue(metadata.?generation.orValue(0)) >= metadata.?generation.orValue(0)

# From v1beta3 these have no status.
- &static
  group: notification.toolkit.fluxcd.io
  kind: Alert
  degraded: condition('Ready').status == 'False'
  healthy: "true"
- {<<: *static, kind: Provider}
