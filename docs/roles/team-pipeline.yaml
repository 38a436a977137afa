apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: payments-planner
rules:
  - apiGroups: [hubward.io]
    resources: [projects]
    resourceNames: [payments]
    verbs: [get]
  - apiGroups: [hubward.io]
    resources: [clusters/plan]
    verbs: [create]
