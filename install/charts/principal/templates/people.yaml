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
  - {apiGroups: [hubward.io], resources: [clusters/suspend, clusters/rollback, clusters/resume, clusters/force], verbs: [create]}
  - {apiGroups: [hubward.io], resources: [notifications/test], verbs: [create]}
  - {apiGroups: [hubward.io], resources: [clusters/plan], verbs: [create]}
  - {apiGroups: [hubward.io], resources: [projects], verbs: [get]}
---
# For the control repo's pipeline: hubward diff --live and hubward wait, for every project.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: hubward-planner
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- include "hubward.labels" . | nindent 4 }}
rules:
  - {apiGroups: [hubward.io], resources: [clusters, appsetstates], verbs: [get, list, watch]}
  - {apiGroups: [hubward.io], resources: [clusters/plan], verbs: [create]}
  - {apiGroups: [hubward.io], resources: [projects], verbs: [get]}
---
# With a ClusterRoleBinding, this lets people make kubeconfigs for themselves, and for those whom they may impersonate.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: hubward-kubeconfig:{{ .Release.Namespace }}
  labels:
    {{- include "hubward.labels" . | nindent 4 }}
rules:
  - {apiGroups: [hubward.io], resources: [kubeconfigs], resourceNames: [{{ quote .Release.Namespace }}], verbs: [create]}
  - {apiGroups: [certificates.k8s.io], resources: [certificatesigningrequests], verbs: [create, get]}
