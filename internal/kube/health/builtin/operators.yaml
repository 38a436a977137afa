# Available is "Degraded" while some pods are not ready, as in any rolling update.
- &prometheus
  group: monitoring.coreos.com
  kind: Prometheus
  degraded: >-
    condition('Reconciled').status == 'False' ||
    condition('Available').status == 'False' && condition('Available').reason != 'StatefulSetNotFound'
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

# Operator Lifecycle Manager. An upgrade that waits for approval leaves the installed version working.
- group: operators.coreos.com
  kind: Subscription
  degraded: >-
    status.?state.orValue('') == 'UpgradeFailed' ||
    ['ResolutionFailed', 'InstallPlanFailed', 'CatalogSourcesUnhealthy', 'BundleUnpackFailed'].exists(t, condition(t).status == 'True')
  paused: condition('InstallPlanPending').reason == 'RequiresApproval' && !has(status.installedCSV)
  healthy: >-
    status.?state.orValue('') == 'AtLatestKnown' || has(status.installedCSV) &&
    (condition('InstallPlanPending').reason == 'RequiresApproval' ||
     status.?state.orValue('') == 'UpgradePending' && spec.?installPlanApproval.orValue('') == 'Manual' && condition('InstallPlanPending').reason != 'Installing')
