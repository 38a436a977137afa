# Available is "Degraded" while some pods are not ready, as in any rolling update, and False until the first has started.
- &prometheus
  group: monitoring.coreos.com
  kind: Prometheus
  degraded: >-
    condition('Reconciled').status == 'False' ||
    condition('Available').status == 'False' && !recent(condition('Available'))
  paused: spec.paused
  healthy: condition('Available').status == 'True'
- {<<: *prometheus, kind: PrometheusAgent}
- {<<: *prometheus, kind: Alertmanager}
- {<<: *prometheus, kind: ThanosRuler}

# KEDA. Active=False only means that there is no load, and pausing is asked for by the manifest.
- &keda
  group: keda.sh
  kind: ScaledObject
  degraded: >-
    condition('Ready').status == 'False' || condition('Ready').reason == 'PartialTriggerError' || condition('Fallback').status == 'True'
  healthy: condition('Ready').status == 'True' || condition('Paused').status == 'True'
  message: >-
    condition('Fallback').status == 'True' ? condition('Fallback').message : ''
- {<<: *keda, kind: ScaledJob}

# Operator Lifecycle Manager. Nothing resolves while a new catalog starts.
# An upgrade that waits for approval leaves the installed version working.
- group: operators.coreos.com
  kind: Subscription
  degraded: >-
    status.?state.orValue('') == 'UpgradeFailed' ||
    ['InstallPlanFailed', 'BundleUnpackFailed'].exists(t, condition(t).status == 'True') ||
    ['ResolutionFailed', 'CatalogSourcesUnhealthy'].exists(t, condition(t).status == 'True' && !recent(condition(t)))
  paused: condition('InstallPlanPending').reason == 'RequiresApproval' && !has(status.installedCSV)
  healthy: >-
    ['ResolutionFailed', 'CatalogSourcesUnhealthy'].all(t, condition(t).status != 'True') &&
    (status.?state.orValue('') == 'AtLatestKnown' || has(status.installedCSV) && condition('InstallPlanPending').reason == 'RequiresApproval')

# KServe stays Ready on the model before, if the new one does not load.
- group: serving.kserve.io
  kind: InferenceService
  degraded: >-
    status.?modelStatus.?transitionStatus.orValue('') in ['BlockedByFailedLoad', 'InvalidSpec'] ||
    condition('Ready').status == 'False' && condition('Ready').reason.matches('Failed|Error')
  paused: condition('Stopped').status == 'True'
  healthy: condition('Ready').status == 'True'
  message: status.modelStatus.lastFailureInfo.message
