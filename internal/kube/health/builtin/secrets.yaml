# A new Certificate is not Ready for a moment before it is Issuing, and an issuance that failed ends with Issuing=False.
- group: cert-manager.io
  kind: Certificate
  degraded: >-
    condition('Issuing').status != 'True' && condition('Ready').status == 'False' &&
    (condition('Issuing').status == 'False' || !(condition('Ready').reason in
      ['DoesNotExist', 'MissingData', 'SecretMismatch', 'RequestChanged', 'IncorrectIssuer', 'Pending', 'InProgress']))
  healthy: condition('Issuing').status != 'True' && condition('Ready').status == 'True'

- &ready
  group: cert-manager.io
  kind: Issuer
  degraded: condition('Ready').status == 'False'
  healthy: condition('Ready').status == 'True'
- {<<: *ready, kind: ClusterIssuer}
- {<<: *ready, group: external-secrets.io, kind: SecretStore}
- {<<: *ready, group: external-secrets.io, kind: ClusterSecretStore}
- {<<: *ready, group: external-secrets.io, kind: PushSecret}

# One that is synced only once never records a later generation.
- group: external-secrets.io
  kind: ExternalSecret
  degraded: condition('Ready').status == 'False'
  healthy: >-
    condition('Ready').status == 'True' &&
    (!has(status.syncedResourceVersion) || !has(metadata.generation) || spec.?refreshPolicy.orValue('') == 'CreatedOnce' ||
     status.syncedResourceVersion.startsWith(string(metadata.generation) + '-'))

# Older releases append to the conditions, so the last one is the present state.
- group: external-secrets.io
  kind: ClusterExternalSecret
  degraded: >-
    [status.conditions[size(status.conditions) - 1]].all(c, c.status == (c.type == 'Ready' ? 'False' : 'True'))
  healthy: >-
    [status.conditions[size(status.conditions) - 1]].all(c, c.type == 'Ready' && c.status == 'True')
