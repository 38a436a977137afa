# Metrics are missing for a minute after every rollout, and for good on a cluster without their server, so they do not count.
- group: autoscaling
  kind: HorizontalPodAutoscaler
  degraded: condition('ScalingActive').reason in ['InvalidSelector', 'AmbiguousSelector']
  healthy: condition('AbleToScale').reason != 'FailedGetScale'

# A budget that allows no disruption may be meant so. One that cannot be computed blocks every drain.
- group: policy
  kind: PodDisruptionBudget
  healthy: condition('DisruptionAllowed').reason != 'SyncFailed'

# A volume is Pending or Available until a claim takes it, and it is the claim that waits.
- kind: PersistentVolume
  degraded: status.?phase.orValue('') == 'Failed'
  healthy: "true"
