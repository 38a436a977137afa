apiVersion: hubward.io/v1alpha1
kind: AppSet
metadata: {name: pay-api}
spec:
  generators:
    - clusters: {}
  template:
    metadata: {name: pay-api}
    spec:
      destination: {namespace: pay-api}
      source: {path: teams/payments/api}
