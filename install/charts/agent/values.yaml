# What `hubward cluster join-token` printed. It is needed until the cluster has joined.
token: ""
# Or the name of a Secret of your own that has it under the key "token".
tokenSecret: ""
# The cluster's name, which only a reusable token needs.
name: ""
# HOST:PORT of the principal. Empty means the address in the token.
principal: ""

# What kubectl may do through the principal: "off", read-only or full.
proxy: full
# With false, it may neither reach Secrets nor run commands in pods.
proxySecrets: true

# The Prometheus services that the checks of a rollout may ask, such as monitoring/prometheus:9090.
# With rbac.namespaces, their namespaces must exist.
checkServices: []

rbac:
  # With [], the agent may do anything on the cluster. With some, which must exist, it may do anything in those.
  namespaces: []
  # These two need namespaces. They are whom the proxy may act as, and "*" is anyone, which gives the
  # whole cluster back to the agent. With no users the proxy is off. A person's other groups are left
  # out, so list those too that a policy on the cluster restricts.
  proxyUsers: []
  proxyGroups: []
  # This too needs namespaces: more rules for the whole cluster, such as for cluster-wide kinds that apps have.
  clusterRules: []
  # And so does this: the Projects' service accounts that are in other namespaces than those, each as {namespace, name}.
  serviceAccounts: []

# Build it with `make image`.
image:
  repository: hubward
  tag: dev
  pullPolicy: IfNotPresent
imagePullSecrets: []

resources:
  requests: {cpu: 50m, memory: 128Mi}
  limits: {memory: 512Mi}

logFormat: json
extraArgs: []
# Such as HTTPS_PROXY and NO_PROXY.
env: []
envFrom: []

podAnnotations: {}
podLabels: {}
# On OpenShift, set these two to null.
runAsUser: 65532
runAsGroup: 65532
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
