apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: payments-viewer
rules:
  - apiGroups: [hubward.io]
    resources: [projects]
    resourceNames: [payments]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: payments-operator
rules:
  - apiGroups: [hubward.io]
    resources: [projects]
    resourceNames: [payments]
    verbs: [get]
  - apiGroups: [hubward.io]
    resources: [projects/operate]
    resourceNames: [payments]
    verbs: [create]
