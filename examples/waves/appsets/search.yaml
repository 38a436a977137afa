apiVersion: hubward.io/v1alpha1
kind: AppSet
metadata: {name: search}
spec:
  generators:
    - clusters: {}
  rollout:
    waves:
      - {name: canary, selector: {matchLabels: {cluster: east-1}}, soak: 3s}
      - {name: east, selector: {matchLabels: {region: east}}, soak: 3s}
      - {name: west, selector: {matchLabels: {region: west}}}
  template:
    metadata: {name: search}
    spec:
      destination: {namespace: search}
      source: {path: search}
