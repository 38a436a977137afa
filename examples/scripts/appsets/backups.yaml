apiVersion: hubward.io/v1alpha1
kind: AppSet
metadata: {name: backups}
spec:
  generators:
    - matrix:
        generators:
          - clusters: {}
          - script: {path: tools/backups.star, input: {parameters: {store: "store.{{region}}.example.test"}}}
