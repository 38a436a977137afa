# Generated from install/charts/principal by "make generate".
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: hubward-principal
  namespace: "hubward"
  labels:
    app.kubernetes.io/name: hubward-principal
    app.kubernetes.io/part-of: hubward
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: hubward-principal

---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: hubward-principal
  namespace: "hubward"
  labels:
    app.kubernetes.io/name: hubward-principal
    app.kubernetes.io/part-of: hubward
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
    helm.sh/resource-policy: keep
  name: appsetstates.hubward.io
spec:
  group: hubward.io
  names:
    categories:
    - hubward
    kind: AppSetState
    listKind: AppSetStateList
    plural: appsetstates
    shortNames:
    - hwset
    singular: appsetstate
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.clusters
      name: Clusters
      type: integer
    - jsonPath: .status.apps.total
      name: Apps
      type: integer
    - jsonPath: .status.apps.healthy
      name: Healthy
      type: integer
    - jsonPath: .status.apps.failed
      name: Failed
      type: integer
    - jsonPath: .status.apps.held
      name: Held
      type: integer
    - jsonPath: .status.rollout.phase
      name: Rollout
      type: string
    - jsonPath: .status.rollout.wave
      name: Wave
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.message
      name: Message
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: AppSetState is the hub's record of one AppSet of the control
          repo.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: AppSetStateSpec is written by the principal, for the people
              who ask it.
            properties:
              requests:
                description: Requests are the last few things that people asked of
                  the rollout.
                items:
                  description: RolloutRequest is an action that the leader is to carry
                    out.
                  properties:
                    action:
                      description: RolloutAction is something that a person can do
                        to a rollout.
                      type: string
                    by:
                      type: string
                    force:
                      description: Force lets a promote pass a wave that is not healthy.
                      type: boolean
                    rollout:
                      description: Rollout and Wave are the RolloutStatus's ID and
                        wave as the person saw them.
                      type: string
                    serial:
                      description: Serial rises with each request; the leader acts
                        once on each higher one.
                      format: int64
                      type: integer
                    state:
                      description: State, if given, is the RolloutStatus's as the
                        person saw it.
                      type: string
                    wave:
                      type: string
                  required:
                  - action
                  - rollout
                  - serial
                  type: object
                type: array
            type: object
          status:
            description: AppSetStatus is a summary of bounded size.
            properties:
              apps:
                description: AppCounts counts apps. An app may be in several counts.
                properties:
                  applied:
                    description: Applied counts apps whose latest content is on the
                      cluster, by its agent's last report.
                    type: integer
                  earlier:
                    description: Earlier counts apps that have applied the earlier
                      content at which a rollout or a pin keeps them.
                    type: integer
                  failed:
                    description: Failed counts apps that do not render or apply, or
                      are degraded.
                    type: integer
                  healthy:
                    description: Healthy counts applied apps that a connected agent
                      reports as healthy.
                    type: integer
                  held:
                    type: integer
                  pinned:
                    type: integer
                  suspended:
                    description: Suspended and Pinned count apps whose agents have
                      said that they obey such an order.
                    type: integer
                  total:
                    type: integer
                required:
                - applied
                - failed
                - healthy
                - held
                - total
                type: object
              clusters:
                type: integer
              message:
                description: Message is the first thing to know about the AppSet,
                  if anything is amiss.
                type: string
              problems:
                description: Problems are the first few that evaluation found.
                items:
                  description: |-
                    Problem is something wrong in a control repo or in what it refers to. It is also an error, so that
                    a position survives wrapping.
                  properties:
                    app:
                      type: string
                    appSet:
                      type: string
                    cluster:
                      type: string
                    file:
                      description: File is relative to the root of its repo, or empty
                        when no file is at fault.
                      type: string
                    line:
                      description: Line counts from 1, and is 0 when unknown.
                      type: integer
                    message:
                      type: string
                    omitted:
                      description: Omitted is set on an entry that only stands for
                        so many problems that are not listed.
                      type: integer
                    project:
                      description: Project is that of the documents or apps at fault,
                        where it is known.
                      type: string
                    severity:
                      description: Severity says whether a Problem stops something.
                      type: string
                  required:
                  - file
                  - line
                  - message
                  - severity
                  type: object
                type: array
              rollout:
                description: Rollout is set for an AppSet that has waves.
                properties:
                  appSet:
                    type: string
                  checks:
                    description: Checks has each check of the waves that have come
                      to their soak. They stay until the next change.
                    items:
                      description: CheckStatus counts a wave's clusters by how they
                        stand with one check, and has the result of the one that stands
                        worst.
                      properties:
                        at:
                          description: At is when the cluster was asked.
                          format: date-time
                          type: string
                        bound:
                          description: Bound is such as "max 1" or "min 0.5, max 2".
                          type: string
                        cluster:
                          type: string
                        failed:
                          type: integer
                        message:
                          description: Message says why there is no value.
                          type: string
                        name:
                          type: string
                        outcome:
                          description: CheckOutcome is how a cluster stands with a
                            check.
                          type: string
                        passed:
                          type: integer
                        value:
                          description: Value is that of the series which is furthest
                            out of bounds, or nearest to one. It is text, as it may
                            be +Inf.
                          type: string
                        waiting:
                          type: integer
                        wave:
                          type: string
                      required:
                      - bound
                      - failed
                      - name
                      - outcome
                      - passed
                      - waiting
                      - wave
                      type: object
                    type: array
                  commit:
                    description: Commit brought the change, and CompletedCommit the
                      last one that reached every wave.
                    type: string
                  completedCommit:
                    type: string
                  due:
                    description: Due says that the clusters' reports call for another
                      phase or wave, and the leader has yet to record it.
                    type: boolean
                  earlierRollbacks:
                    description: EarlierRollbacks are the last few that a newer change
                      has followed, oldest first.
                    items:
                      description: 'AutomaticRollback is an abort that `onFailure:
                        rollback` brought about.'
                      properties:
                        at:
                          format: date-time
                          type: string
                        cause:
                          description: Cause is what would have halted the rollout,
                            with the first cluster's reason. It is empty for one who
                            may not see that.
                          type: string
                        commit:
                          description: Commit brought the change, which failed in
                            Wave.
                          type: string
                        wave:
                          type: string
                      required:
                      - at
                      - commit
                      - wave
                      type: object
                    type: array
                  failures:
                    description: Failures are the first few clusters that halted the
                      rollout, or made it roll back.
                    items:
                      description: ClusterFailure says why one cluster stands in a
                        rollout's way.
                      properties:
                        cluster:
                          type: string
                        message:
                          type: string
                      required:
                      - cluster
                      - message
                      type: object
                    type: array
                  history:
                    description: History is the last few things that happened, oldest
                      first.
                    items:
                      description: RolloutEvent is one step of a rollout, or one thing
                        that a person did to it.
                      properties:
                        at:
                          format: date-time
                          type: string
                        by:
                          type: string
                        message:
                          type: string
                        reason:
                          type: string
                        serial:
                          description: Serial rises with each event of the AppSet.
                          format: int64
                          type: integer
                      required:
                      - at
                      - message
                      - reason
                      - serial
                      type: object
                    type: array
                  id:
                    description: ID differs for each rollout, and changes with an
                      abort, so that a request meant for one cannot act on the next.
                    type: string
                  message:
                    type: string
                  notBack:
                    description: NotBack are the first few of the NotBackCount clusters
                      that have not reported the earlier content since an abort.
                    items:
                      description: ClusterFailure says why one cluster stands in a
                        rollout's way.
                      properties:
                        cluster:
                          type: string
                        message:
                          type: string
                      required:
                      - cluster
                      - message
                      type: object
                    type: array
                  notBackCount:
                    type: integer
                  phase:
                    description: RolloutPhase says what a rollout, or one of its waves,
                      is doing.
                    type: string
                  readOnly:
                    description: ReadOnly, in the principal's API, tells a person
                      who has grants by project that they may not steer it.
                    type: boolean
                  returning:
                    description: Returning counts those of both kinds that are still
                      on their way, and need no person so far.
                    type: integer
                  revertedCommits:
                    description: RevertedCommits are the last few whose change a later
                      commit took back before it had reached every wave.
                    items:
                      type: string
                    type: array
                  rollback:
                    description: Rollback is set while the rollout is Aborted, if
                      it did that by itself. A person's abort has none.
                    properties:
                      at:
                        format: date-time
                        type: string
                      cause:
                        description: Cause is what would have halted the rollout,
                          with the first cluster's reason. It is empty for one who
                          may not see that.
                        type: string
                      commit:
                        description: Commit brought the change, which failed in Wave.
                        type: string
                      wave:
                        type: string
                    required:
                    - at
                    - commit
                    - wave
                    type: object
                  startedAt:
                    format: date-time
                    type: string
                  state:
                    description: State is opaque, and changes with anything that a
                      decision about the rollout rests on.
                    type: string
                  unhealthy:
                    description: Unhealthy are the first few of the UnhealthyCount
                      clusters that have reported it, and not yet as healthy.
                    items:
                      description: ClusterFailure says why one cluster stands in a
                        rollout's way.
                      properties:
                        cluster:
                          type: string
                        message:
                          type: string
                      required:
                      - cluster
                      - message
                      type: object
                    type: array
                  unhealthyCount:
                    type: integer
                  wave:
                    description: Wave is the wave whose turn it is, or that halted
                      the rollout.
                    type: string
                  waves:
                    items:
                      description: WaveStatus counts the clusters of one wave that
                        have, or had, apps of the AppSet.
                      properties:
                        clusters:
                          type: integer
                        failed:
                          type: integer
                        healthy:
                          type: integer
                        name:
                          type: string
                        offline:
                          type: integer
                        offlineClusters:
                          description: OfflineClusters names the first few.
                          items:
                            type: string
                          type: array
                        phase:
                          description: RolloutPhase says what a rollout, or one of
                            its waves, is doing.
                          type: string
                        released:
                          description: Released clusters have been given the change.
                            Healthy and Failed count among those.
                          type: integer
                        soakUntil:
                          format: date-time
                          type: string
                      required:
                      - clusters
                      - failed
                      - healthy
                      - name
                      - offline
                      - phase
                      - released
                      type: object
                    type: array
                required:
                - appSet
                - id
                - phase
                type: object
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
    helm.sh/resource-policy: keep
  name: clusters.hubward.io
spec:
  group: hubward.io
  names:
    categories:
    - hubward
    kind: Cluster
    listKind: ClusterList
    plural: clusters
    shortNames:
    - hwc
    singular: cluster
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.connection
      name: Connection
      type: string
    - jsonPath: .status.shortCommit
      name: Commit
      type: string
    - jsonPath: .status.apps.total
      name: Apps
      type: integer
    - jsonPath: .status.apps.applied
      name: Applied
      type: integer
    - jsonPath: .status.apps.healthy
      name: Healthy
      type: integer
    - jsonPath: .status.apps.failed
      name: Failed
      type: integer
    - jsonPath: .status.apps.held
      name: Held
      type: integer
    - jsonPath: .status.agentVersion
      name: Agent
      priority: 1
      type: string
    - jsonPath: .status.kubernetesVersion
      name: Kubernetes
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.message
      name: Message
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          Cluster is the hub's record of one workload cluster: which agent speaks for it, what people have
          asked of that agent, and a summary of what it reports.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: ClusterSpec is written by the principal and the CLI.
            properties:
              agent:
                description: AgentIdentity pins the one agent that may speak for a
                  cluster.
                properties:
                  clusterUID:
                    description: ClusterUID is the UID of the cluster's namespace
                      kube-system. The key counts on that cluster alone.
                    type: string
                  expires:
                    description: Expires is when that certificate ends.
                    format: date-time
                    type: string
                  issuer:
                    description: Issuer is the SHA-256 of the public key of the authority
                      that signed the certificate for Key.
                    type: string
                  joinKey:
                    description: JoinKey is the key that the agent joined with, which
                      names it across renewals.
                    type: string
                  joinToken:
                    description: JoinToken is the ID of the token that the agent joined
                      with.
                    type: string
                  key:
                    description: Key is the SHA-256 of the agent's public key. It
                      is empty until the cluster joins.
                    type: string
                  nextKey:
                    description: NextKey is the key of a renewed certificate. It replaces
                      Key when the agent first uses it.
                    type: string
                  revoked:
                    description: Revoked refuses the agent until the cluster joins
                      again with a new token.
                    type: boolean
                  twin:
                    description: Twin is set while an agent on another cluster uses
                      the key.
                    properties:
                      clusterUID:
                        description: ClusterUID is empty if the twin may not read
                          it.
                        type: string
                      seen:
                        description: Seen is about when it last tried to connect.
                        format: date-time
                        type: string
                      undeclared:
                        description: Undeclared marks an agent that names its cluster
                          only in its hello, and not with its tunnels or renewals.
                        type: boolean
                    required:
                    - seen
                    type: object
                type: object
              approvals:
                description: Approvals are the plans that people have approved and
                  the agent has yet to carry out.
                items:
                  description: Approval lets the agent carry out one Plan.
                  properties:
                    action:
                      description: Action, ObjectCount and the first few Apps are
                        the plan's, for a principal that has not heard from the agent.
                      type: string
                    apps:
                      items:
                        type: string
                      type: array
                    at:
                      format: date-time
                      type: string
                    by:
                      type: string
                    objectCount:
                      type: integer
                    plan:
                      type: string
                    unsent:
                      description: |-
                        Unsent says that it was given while the agent was away, and has been kept from the agent so far. Only such an
                        approval can be withdrawn.
                      type: boolean
                  required:
                  - at
                  - by
                  - plan
                  type: object
                type: array
              forces:
                description: Forces are the contents that people have let past a window
                  or a wave.
                items:
                  description: |-
                    Force lets one content of an app, or its removal, pass the windows and waves that keep it from a cluster. The hub
                    keeps it for as long as a gate would otherwise stop that content, or take it back.
                  properties:
                    app:
                      type: string
                    by:
                      type: string
                    for:
                      description: For is the digest of the content, or "removal".
                      type: string
                    manualSync:
                      description: ManualSync says that it is a plain sync, which
                        passes only those of an AppProject's windows that have manualSync.
                      type: boolean
                    sequence:
                      description: Sequence is that of the release which the person
                        saw. A later abort recalls the content.
                      format: int64
                      type: integer
                    token:
                      description: Token is that of the sync request that came with
                        it.
                      format: int64
                      type: integer
                  required:
                  - app
                  - for
                  - sequence
                  - token
                  type: object
                type: array
              syncs:
                description: Syncs are the sync requests that the agent has yet to
                  carry out.
                items:
                  description: SyncRequest has the agent render and apply an app again,
                    even a manual one.
                  properties:
                    app:
                      type: string
                    by:
                      type: string
                    for:
                      description: |-
                        For is what the cluster was to have when the request was made: the digest of the app's content, "removal" or
                        "hold". The request lets no other change of a manual app through.
                      type: string
                    regenerate:
                      description: Regenerate has the app's generated values, such
                        as passwords, made anew.
                      type: boolean
                    token:
                      description: Token rises with each request; the agent acts once
                        on each higher one.
                      format: int64
                      type: integer
                  required:
                  - app
                  - token
                  type: object
                type: array
            type: object
          status:
            description: ClusterStatus is a summary of bounded size. The principal's
              API has the whole.
            properties:
              agentVersion:
                type: string
              approvedPlans:
                description: ApprovedPlans is the number of plans that are approved
                  and wait for the agent.
                type: integer
              apps:
                description: AppCounts counts apps. An app may be in several counts.
                properties:
                  applied:
                    description: Applied counts apps whose latest content is on the
                      cluster, by its agent's last report.
                    type: integer
                  earlier:
                    description: Earlier counts apps that have applied the earlier
                      content at which a rollout or a pin keeps them.
                    type: integer
                  failed:
                    description: Failed counts apps that do not render or apply, or
                      are degraded.
                    type: integer
                  healthy:
                    description: Healthy counts applied apps that a connected agent
                      reports as healthy.
                    type: integer
                  held:
                    type: integer
                  pinned:
                    type: integer
                  suspended:
                    description: Suspended and Pinned count apps whose agents have
                      said that they obey such an order.
                    type: integer
                  total:
                    type: integer
                required:
                - applied
                - failed
                - healthy
                - held
                - total
                type: object
              commit:
                description: Commit is the commit of the latest snapshot that the
                  agent has received.
                type: string
              connection:
                description: Connection says whether a cluster's agent is there.
                type: string
              failures:
                description: Failures are the first few apps that fail or are held.
                items:
                  description: AppFailure says why one app is not as wanted.
                  properties:
                    app:
                      type: string
                    message:
                      type: string
                  required:
                  - app
                  - message
                  type: object
                type: array
              kubernetesVersion:
                type: string
              message:
                description: Message is the first thing to know about the cluster,
                  if anything is amiss.
                type: string
              plans:
                description: Plans is the number of plans that wait for approval.
                type: integer
              runningCommit:
                description: RunningCommit is the latest commit that the cluster is
                  known to have applied whole, and ShortCommit its first digits.
                type: string
              shortCommit:
                type: string
              since:
                description: Since is when the connection last changed.
                format: date-time
                type: string
              suspension:
                description: Suspension is set while the whole cluster is suspended,
                  or has been asked to be.
                properties:
                  app:
                    description: App is empty for the suspension of whole clusters.
                    type: string
                  at:
                    format: date-time
                    type: string
                  by:
                    type: string
                  id:
                    type: string
                  kind:
                    description: OrderKind says what an order does.
                    type: string
                  reason:
                    type: string
                  until:
                    description: Until is when a suspension ends by itself, if it
                      does.
                    format: date-time
                    type: string
                required:
                - at
                - by
                - id
                - kind
                type: object
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}

---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: hubward-principal:hubward
  labels:
    app.kubernetes.io/name: hubward-principal
    app.kubernetes.io/part-of: hubward
rules:
  # The hub says who a person is and what they may do.
  - {apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create]}
  - {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}
  - {apiGroups: [rbac.authorization.k8s.io], resources: [clusterroles, clusterrolebindings], verbs: [list, watch]}
  # People ask for kubeconfigs with signing requests. It can answer those for its own signer, and approve none.
  - {apiGroups: [certificates.k8s.io], resources: [certificatesigningrequests], verbs: [watch]}
  - {apiGroups: [certificates.k8s.io], resources: [certificatesigningrequests/status], verbs: [update]}
  - {apiGroups: [certificates.k8s.io], resources: [signers], resourceNames: ["kubeconfigs.hubward.io/hubward"], verbs: [sign]}
---
# With a ClusterRoleBinding, this lets people make kubeconfigs for themselves, and for those whom they may impersonate.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: hubward-kubeconfig:hubward
  labels:
    app.kubernetes.io/name: hubward-principal
    app.kubernetes.io/part-of: hubward
rules:
  - {apiGroups: [hubward.io], resources: [kubeconfigs], resourceNames: ["hubward"], verbs: [create]}
  - {apiGroups: [certificates.k8s.io], resources: [certificatesigningrequests], verbs: [create, get]}

---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: hubward-principal:hubward
  labels:
    app.kubernetes.io/name: hubward-principal
    app.kubernetes.io/part-of: hubward
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "hubward-principal:hubward"}
subjects:
  - kind: ServiceAccount
    name: hubward-principal
    namespace: "hubward"

---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: hubward-principal
  namespace: "hubward"
  labels:
    app.kubernetes.io/name: hubward-principal
    app.kubernetes.io/part-of: hubward
rules:
  - {apiGroups: [hubward.io], resources: [clusters, appsetstates], verbs: [get, list, watch, create, update, patch, delete]}
  - {apiGroups: [hubward.io], resources: [clusters/status, appsetstates/status], verbs: [update]}
  # Its keys and state, and the credentials for repos and plugins.
  - {apiGroups: [""], resources: [secrets], verbs: [get, list, watch, create, update, delete]}
  # The registrations of HTTP plugins.
  - {apiGroups: [""], resources: [configmaps], verbs: [list, watch]}
  - {apiGroups: [""], resources: [events], verbs: [create]}
  # Which clusters and projects a person's roles name, and so are worth an access review.
  - {apiGroups: [rbac.authorization.k8s.io], resources: [roles, rolebindings], verbs: [list, watch]}
  # Replicas elect a leader and find each other.
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, list, watch, create, update, delete]}
---
# Roles to bind people to. A workload cluster's own RBAC decides what they may do once they reach it.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: hubward-viewer
  namespace: "hubward"
  labels:
    app.kubernetes.io/name: hubward-principal
    app.kubernetes.io/part-of: hubward
rules:
  - {apiGroups: [hubward.io], resources: [clusters, appsetstates], verbs: [get, list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: hubward-operator
  namespace: "hubward"
  labels:
    app.kubernetes.io/name: hubward-principal
    app.kubernetes.io/part-of: hubward
rules:
  - {apiGroups: [hubward.io], resources: [clusters, appsetstates], verbs: [get, list, watch]}
  - {apiGroups: [hubward.io], resources: [clusters/proxy, clusters/approve, clusters/sync, appsetstates/rollout], verbs: ["*"]}
  - {apiGroups: [hubward.io], resources: [clusters/suspend, clusters/rollback, clusters/resume, clusters/force], verbs: [create]}
  - {apiGroups: [hubward.io], resources: [notifications/test], verbs: [create]}
  - {apiGroups: [hubward.io], resources: [clusters/plan], verbs: [create]}
  - {apiGroups: [hubward.io], resources: [projects], verbs: [get]}
---
# For the control repo's pipeline: hubward diff --live and hubward wait, for every project.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: hubward-planner
  namespace: "hubward"
  labels:
    app.kubernetes.io/name: hubward-principal
    app.kubernetes.io/part-of: hubward
rules:
  - {apiGroups: [hubward.io], resources: [clusters, appsetstates], verbs: [get, list, watch]}
  - {apiGroups: [hubward.io], resources: [clusters/plan], verbs: [create]}
  - {apiGroups: [hubward.io], resources: [projects], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: hubward-principal
  namespace: "hubward"
  labels:
    app.kubernetes.io/name: hubward-principal
    app.kubernetes.io/part-of: hubward
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: hubward-principal}
subjects:
  - kind: ServiceAccount
    name: hubward-principal
    namespace: "hubward"
---
apiVersion: v1
kind: Service
metadata:
  name: hubward-principal
  namespace: "hubward"
  labels:
    app.kubernetes.io/name: hubward-principal
    app.kubernetes.io/part-of: hubward
spec:
  type: LoadBalancer
  selector:
    app.kubernetes.io/name: hubward-principal
  ports:
    - name: tls
      port: 443
      targetPort: tls

---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: hubward-principal
  namespace: "hubward"
  labels:
    app.kubernetes.io/name: hubward-principal
    app.kubernetes.io/part-of: hubward
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels:
      app.kubernetes.io/name: hubward-principal
  template:
    metadata:
      labels:
        app.kubernetes.io/name: hubward-principal
        app.kubernetes.io/part-of: hubward
      annotations:
        prometheus.io/port: "8080"
        prometheus.io/scrape: "true"
    spec:
      serviceAccountName: hubward-principal
      # Service links would come as variables named HUBWARD_..., which stand for flags.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
        runAsUser: 65532
        runAsGroup: 65532
      # The token is mounted by hand, so that the plugin sidecar does not get it.
      automountServiceAccountToken: false
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: hubward-principal
      containers:
        - name: principal
          args:
            - principal
            - --namespace=$(POD_NAMESPACE)
            - "--repo=$(HUBWARD_REPO)"
            - "--address=$(HUBWARD_ADDRESS)"
            - --listen=:8443
            - --ops-listen=:8080
            # The brackets are for IPv6, and do IPv4 no harm.
            - --peer-address=[$(POD_IP)]:8443
            - --cache-dir=/var/cache/hubward
            - --log-format=json
          env:
            - name: POD_IP
              valueFrom: {fieldRef: {fieldPath: status.podIP}}
            - name: POD_NAMESPACE
              valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
          ports:
            - {name: tls, containerPort: 8443}
            - {name: ops, containerPort: 8080}
          image: "hubward:dev"
          imagePullPolicy: IfNotPresent
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          resources:
            limits:
              memory: 1Gi
            requests:
              cpu: 100m
              memory: 256Mi
          envFrom:
            - configMapRef:
                name: hubward-principal
          startupProbe:
            httpGet: {path: /healthz, port: ops}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: ops}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: ops}
            periodSeconds: 3
            timeoutSeconds: 3
          volumeMounts:
            - {name: service-account, mountPath: /var/run/secrets/kubernetes.io/serviceaccount, readOnly: true}
            - {name: cache, mountPath: /var/cache/hubward}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: service-account
          projected:
            sources:
              - serviceAccountToken: {path: token}
              - configMap: {name: kube-root-ca.crt}
        - {name: cache, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
