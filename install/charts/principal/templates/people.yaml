# Roles to bind people to. A workload cluster's own RBAC decides what they may do once they reach it.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: hubward-viewer
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- include "hubward.labels" . | nindent 4 }}
rules:
  - {apiGroups: [hubward.io], resources: [clusters, appsetstates], verbs: [get, list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: hubward-operator
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- include "hubward.labels" . | nindent 4 }}
rules:
  - {apiGroups: [hubward.io], resources: [clusters, appsetstates], verbs: [get, list, watch]}
  - {apiGroups: [hubward.io], resources: [clusters/proxy, clusters/approve, clusters/sync, appsetstates/rollout], verbs: ["*"]}
