apiVersion: hubward.io/v1alpha1
kind: AppSet
metadata: {name: search}
spec:
  generators:
    - clusters: {}
  template:
    metadata: {name: search}
    spec:
      destination: {namespace: search}
      source:
        path: charts/service
        helm: {valueFiles: [/teams/search/values.yaml]}
