# A script is run for each cluster and directory, and prints the App that they make, if any.
apiVersion: hubward.io/v1alpha1
kind: AppSet
metadata: {name: machines}
spec:
  generators:
    - matrix:
        generators:
          - clusters: {}
          - git: {directories: [{path: "machines/*"}]}
          - exec:
              name: assemble
              input: {parameters: {namespace: plugins-example}}
