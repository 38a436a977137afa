{{- range $account := .Values.rbac.serviceAccounts }}
{{- $name := printf "%s:as:%s" (include "hubward.globalName" $) $account.name }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ quote $name }}
  namespace: {{ quote $account.namespace }}
  labels:
    {{- include "hubward.labels" $ | nindent 4 }}
rules:
  # It reads the account to see that it still exists.
  - {apiGroups: [""], resources: [serviceaccounts], resourceNames: [{{ quote $account.name }}], verbs: [get, impersonate]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ quote $name }}
  namespace: {{ quote $account.namespace }}
  labels:
    {{- include "hubward.labels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ quote $name }}}
{{ include "hubward.subjects" $ }}
{{- end }}
