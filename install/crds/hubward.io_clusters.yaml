---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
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
