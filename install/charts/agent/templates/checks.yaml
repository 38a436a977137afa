{{- /* An agent that is confined must still find the addresses of the services that checks may ask. */}}
{{- $names := dict }}
{{- range $service := .Values.checkServices }}
{{- $parts := regexSplit "[/:]" $service -1 }}
{{- if and $.Values.rbac.namespaces (not (has (first $parts) $.Values.rbac.namespaces)) }}
{{- $_ := set $names (first $parts) (append (get $names (first $parts) | default list) (index $parts 1) | uniq) }}
{{- end }}
{{- end }}
{{- $name := printf "%s:checks" (include "hubward.globalName" .) }}
{{- range $namespace, $services := $names }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ quote $name }}
  namespace: {{ quote $namespace }}
  labels:
    {{- include "hubward.labels" $ | nindent 4 }}
rules:
  - {apiGroups: [""], resources: [services, endpoints], resourceNames: {{ toJson $services }}, verbs: [get]}
  # The names of a Service's slices are not known in advance.
  - {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ quote $name }}
  namespace: {{ quote $namespace }}
  labels:
    {{- include "hubward.labels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ quote $name }}}
{{ include "hubward.subjects" $ }}
{{- end }}
