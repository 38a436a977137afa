apiVersion: hubward.io/v1alpha1
kind: Project
metadata: {name: payments}
spec:
  documents:
    - {path: "teams/payments/**"}
  clusters: {matchLabels: {env: prod}}
  permit: {namespaces: ["pay-*"]}
