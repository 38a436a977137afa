apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: east-1-reader
rules:
  - apiGroups: [hubward.io]
    resources: [clusters, clusters/proxy]
    resourceNames: [east-1]
    verbs: [get]
