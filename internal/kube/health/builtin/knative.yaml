# Knative keeps Ready Unknown while it works, and makes it False only on a failure.
- group: serving.knative.dev
  kind: "*"
  degraded: >-
    condition('Ready').status == 'False' &&
    (condition('Ready').reason != 'RevisionMissing' || condition('ConfigurationsReady').status != 'Unknown')
  healthy: condition('Ready').status == 'True'

# Eventing also says False while it waits for a broker, a sink or its own pods.
- &eventing
  group: eventing.knative.dev
  kind: "*"
  degraded: condition('Ready').status == 'False' && !recent(condition('Ready'))
  healthy: condition('Ready').status == 'True'
- {<<: *eventing, group: messaging.knative.dev}
- {<<: *eventing, group: sources.knative.dev}
- {<<: *eventing, group: flows.knative.dev}

- group: operator.knative.dev
  kind: "*"
  degraded: condition('Ready').status == 'False' && condition('Ready').reason == 'Error'
  healthy: condition('Ready').status == 'True'
