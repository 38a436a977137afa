apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "hubward.metadata" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "hubward.metadata" . | nindent 2 }}
rules:
  - {apiGroups: [hubward.io], resources: [clusters, appsetstates], verbs: [get, list, watch, create, update, patch, delete]}
  - {apiGroups: [hubward.io], resources: [clusters/status, appsetstates/status], verbs: [update]}
  # Its keys and state, and the credentials for repos and plugins.
  - {apiGroups: [""], resources: [secrets], verbs: [get, list, watch, create, update, delete]}
  # The registrations of HTTP plugins.
  - {apiGroups: [""], resources: [configmaps], verbs: [list, watch]}
  - {apiGroups: [""], resources: [events], verbs: [create]}
  # Which clusters and projects a person's roles name, and so are worth an access review.
  - {apiGroups: [rbac.authorization.k8s.io], resources: [roles, rolebindings], verbs: [list, watch]}
  # Replicas elect a leader and find each other.
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, list, watch, create, update, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "hubward.metadata" . | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ .Chart.Name }}}
{{ include "hubward.subjects" . }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "hubward.globalName" . }}
  labels:
    {{- include "hubward.labels" . | nindent 4 }}
rules:
  # The hub says who a person is and what they may do.
  - {apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create]}
  - {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}
  - {apiGroups: [rbac.authorization.k8s.io], resources: [clusterroles, clusterrolebindings], verbs: [list, watch]}
  # People ask for kubeconfigs with signing requests. It can answer those for its own signer, and approve none.
  - {apiGroups: [certificates.k8s.io], resources: [certificatesigningrequests], verbs: [watch]}
  - {apiGroups: [certificates.k8s.io], resources: [certificatesigningrequests/status], verbs: [update]}
  - {apiGroups: [certificates.k8s.io], resources: [signers], resourceNames: ["kubeconfigs.hubward.io/{{ .Release.Namespace }}"], verbs: [sign]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ include "hubward.globalName" . }}
  labels:
    {{- include "hubward.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ include "hubward.globalName" . | quote }}}
{{ include "hubward.subjects" . }}
