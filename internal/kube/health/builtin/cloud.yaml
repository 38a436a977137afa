# Config Connector. A dependency that is not found may be about to be applied.
- group: "*.cnrm.cloud.google.com"
  kind: "*"
  degraded: >-
    condition('Ready').status == 'False' && (condition('Ready').reason.matches('Failed|Invalid|Conflict|Error') ||
      condition('Ready').reason == 'DependencyNotFound' && !recent(condition('Ready')))
  healthy: condition('Ready').status == 'True'

- group: core.cnrm.cloud.google.com
  kind: "*"
  degraded: status.?healthy.orValue(true) == false
  healthy: status.?healthy.orValue(!kind.startsWith('ConfigConnector'))
  message: status.errors[0]

- group: customize.core.cnrm.cloud.google.com
  kind: "*"
  degraded: size(status.?errors.orValue([])) > 0
  healthy: status.?healthy.orValue(true)
  message: status.errors[0]

# AWS Controllers for Kubernetes. Older ones have no Ready.
- group: "*.services.k8s.aws"
  kind: "*"
  degraded: condition('ACK.Terminal').status == 'True'
  healthy: >-
    condition('ACK.Recoverable').status != 'True' &&
    condition(condition('Ready').status == '' ? 'ACK.ResourceSynced' : 'Ready').status == 'True'
  message: >-
    condition(condition('ACK.Terminal').status == 'True' ? 'ACK.Terminal' : 'ACK.Recoverable').message

# Azure Service Operator goes on trying unless the severity is Error. It shares its domain with kinds that get no status,
# and only its own are versioned by the date of Azure's API.
- group: "*.azure.com"
  kind: "*"
  degraded: condition('Ready').status == 'False' && condition('Ready').severity == 'Error'
  healthy: >-
    condition('Ready').status == 'True' || condition('Ready').status == '' && !apiVersion.matches('/v(1api|1beta20|20)')
