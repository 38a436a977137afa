apiVersion: hubward.io/v1alpha1
kind: AppSet
metadata: {name: settings}
spec:
  generators:
    - clusters: {}
  template:
    metadata: {name: settings}
    spec:
      destination: {namespace: platform}
      source: {path: platform/settings}
