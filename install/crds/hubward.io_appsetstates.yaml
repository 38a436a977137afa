---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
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
