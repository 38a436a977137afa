{{- if .Values.rbac.namespaces }}
{{- range $namespace := append .Values.rbac.namespaces .Release.Namespace | uniq }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ include "hubward.globalName" $ }}
  namespace: {{ quote $namespace }}
  labels:
    {{- include "hubward.labels" $ | nindent 4 }}
rules:
  {{- if has $namespace $.Values.rbac.namespaces }}
  - {apiGroups: ["*"], resources: ["*"], verbs: ["*"]}
  {{- else }}
  # The agent's identity, inventory and last good render.
  - {apiGroups: [""], resources: [secrets], verbs: [get, list, watch, create, update, delete]}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ include "hubward.globalName" $ }}
  namespace: {{ quote $namespace }}
  labels:
    {{- include "hubward.labels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ include "hubward.globalName" $ | quote }}}
{{ include "hubward.subjects" $ }}
{{- end }}
{{- end }}
