# A reference that is not resolved yet is how Crossplane orders resources. Configurations get no conditions.
- &managed
  group: "*.crossplane.io"
  kind: "*"
  degraded: >-
    condition('LastAsyncOperation').status == 'False' ||
    condition('Synced').status == 'False' && condition('Synced').reason != 'ReconcilePaused' &&
    !condition('Synced').message.startsWith('cannot resolve references')
  paused: condition('Synced').reason == 'ReconcilePaused'
  healthy: >-
    condition('Ready').status == 'True' && condition('Synced').status == 'True' ||
    !has(spec.forProvider) && kind.matches('Config(Usage)?$')
  message: >-
    condition('LastAsyncOperation').status == 'False' ? condition('LastAsyncOperation').message : ''
- {<<: *managed, group: "*.upbound.io"}

# A package is unhealthy until its pods have started.
- &package
  group: pkg.crossplane.io
  kind: Provider
  degraded: condition('Healthy').status == 'False' && !recent(condition('Healthy'))
  paused: condition('Synced').reason == 'ReconcilePaused'
  healthy: condition('Installed').status == 'True' && condition('Healthy').status == 'True'
- {<<: *package, kind: Configuration}
- {<<: *package, kind: Function}

- group: apiextensions.crossplane.io
  kind: CompositeResourceDefinition
  healthy: condition('Established').status == 'True' && (!has(spec.claimNames) || condition('Offered').status == 'True')

# Crossplane's other kinds, such as Composition, may never get a status.
- &own
  group: apiextensions.crossplane.io
  kind: "*"
  degraded: >-
    ['Synced', 'Healthy', 'RevisionHealthy', 'ValidPipeline', 'Succeeded'].exists(t,
      condition(t).status == 'False' && condition(t).reason != 'ReconcilePaused')
  paused: condition('Synced').reason == 'ReconcilePaused'
  healthy: "['Ready', 'Healthy', 'Succeeded'].all(t, condition(t).status in ['', 'True'])"
- {<<: *own, group: pkg.crossplane.io}
- {<<: *own, group: ops.crossplane.io}
- {<<: *own, group: protection.crossplane.io}
