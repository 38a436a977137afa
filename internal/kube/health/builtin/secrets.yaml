# A new Certificate is not Ready for a moment before it is Issuing.
- group: cert-manager.io
  kind: Certificate
  degraded: >-
    condition('Issuing').status != 'True' && condition('Ready').status == 'False' &&
    !(condition('Issuing').status == '' && recent(condition('Ready')) && condition('Ready').reason in
      ['DoesNotExist', 'MissingData', 'SecretMismatch', 'RequestChanged', 'IncorrectIssuer'])
  healthy: condition('Issuing').status != 'True' && condition('Ready').status == 'True'
  message: >-
    condition('Issuing').status == 'False' ? condition('Issuing').message : ''

# An issuer's key pair often comes from a Certificate that is applied with it.
- &issuer
  group: cert-manager.io
  kind: Issuer
  degraded: condition('Ready').status == 'False' && !(condition('Ready').reason == 'ErrGetKeyPair' && recent(condition('Ready')))
  healthy: condition('Ready').status == 'True'
- {<<: *issuer, kind: ClusterIssuer}

- group: bitnami.com
  kind: SealedSecret
  degraded: condition('Synced').status == 'False'
  healthy: condition('Synced').status == 'True'

- &ready
  group: external-secrets.io
  kind: SecretStore
  degraded: condition('Ready').status == 'False'
  healthy: condition('Ready').status == 'True'
- {<<: *ready, kind: ClusterSecretStore}
- {<<: *ready, kind: PushSecret}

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
