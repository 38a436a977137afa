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
          status:
            description: AppSetStatus is a summary of bounded size.
            properties:
              apps:
                description: AppCounts counts apps. An app may be in several counts.
                properties:
                  applied:
                    description: Applied counts apps whose wanted content is on the
                      cluster.
                    type: integer
                  failed:
                    description: Failed counts apps that do not render or apply, or
                      are degraded.
                    type: integer
                  healthy:
                    description: Healthy counts applied apps that are healthy.
                    type: integer
                  held:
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
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
