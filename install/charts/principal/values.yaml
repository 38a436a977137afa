repo:
  # The control repo, over HTTPS or SSH. Required.
  url: ""
  # A branch, tag or commit. Empty means the default branch.
  revision: ""
  # Such as 30s. Empty means the principal's default.
  pollInterval: ""
  # SSH allowed signers and armored OpenPGP keys, as text. With them, only commits that one of them signed are followed.
  allowedSigners: null
  # In their place, a ConfigMap of your own that has the file under the key allowed-signers.
  allowedSignersConfigMap: ""

# HOST:PORT at which agents and people reach the principal. Empty means the Service's name, which only this cluster can reach.
address: ""

replicas: 2

# Build it with `make image`.
image:
  repository: hubward
  tag: dev
  pullPolicy: IfNotPresent
imagePullSecrets: []

service:
  type: LoadBalancer
  port: 443
  nodePort: null
  annotations: {}

# A kubernetes.io/tls Secret with your own certificate for `address`. Empty means one from the principal's CA.
tlsSecret: ""

# Single sign-on; see docs/sso.md. Register https://ADDRESS/hubward/v1/sso/callback with the provider.
oidc:
  # The provider's URL. Empty means no single sign-on.
  issuer: ""
  clientID: ""
  # A Secret with the key client-secret. A public client needs none.
  clientSecretName: ""
  # A ConfigMap with the key ca.crt, which verifies the provider. Empty means the system's roots.
  caConfigMap: ""
  # Empty means the one that follows from `address`.
  redirectURL: ""
  # Besides openid. Empty means profile, email, groups and offline_access, where the provider has them.
  extraScopes: []
  usernameClaim: email
  groupsClaim: groups
  # "-" means no prefix.
  usernamePrefix: "oidc:"
  groupsPrefix: "oidc:"
  # Claims that every ID token must have, with these values.
  requiredClaims: {}

# Whether this release owns the CRDs. They stay when it is uninstalled.
installCRDs: true

# A sidecar that runs exec plugins, with none of the principal's credentials.
plugins:
  # The spec of each ExecPlugin, by name. With none, there is no sidecar.
  exec: {}
  # An image with the plugins' programs, and with hubward on its PATH. Empty means the principal's.
  image: ""
  resources:
    requests: {cpu: 10m, memory: 64Mi}
    limits: {memory: 512Mi}

resources:
  requests: {cpu: 100m, memory: 256Mi}
  limits: {memory: 1Gi}

logFormat: json
extraArgs: []
env: []
envFrom: []
extraVolumes: []
extraVolumeMounts: []

podAnnotations: {}
podLabels: {}
# On OpenShift, set these two to null.
runAsUser: 65532
runAsGroup: 65532
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
