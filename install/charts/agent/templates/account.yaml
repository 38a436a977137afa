{{- if not .Values.rbac.namespaces }}
{{- range $key := list "proxyUsers" "proxyGroups" "clusterRules" }}
{{- if or (get $.Values.rbac $key) (not (hasKey $.Values.rbac $key)) }}
{{- fail (printf "rbac.%s needs rbac.namespaces: with none, the agent is a cluster administrator and may act as anyone" $key) }}
{{- end }}
{{- end }}
{{- if .Values.rbac.serviceAccounts }}
{{- fail "rbac.serviceAccounts needs rbac.namespaces: with none, the agent is a cluster administrator and may act as anyone" }}
{{- end }}
{{- end -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "hubward.metadata" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "hubward.globalName" . }}
  labels:
    {{- include "hubward.labels" . | nindent 4 }}
rules:
{{- if not .Values.rbac.namespaces }}
  # This is cluster-admin: the agent applies whatever the control repo says, and acts as each person who uses the proxy.
  - {apiGroups: ["*"], resources: ["*"], verbs: ["*"]}
  - {nonResourceURLs: ["*"], verbs: ["*"]}
{{- else }}
  # The UID of kube-system tells this cluster from another that claims its name.
  - apiGroups: [""]
    resources: [namespaces]
    resourceNames: {{ concat (list "kube-system" .Release.Namespace) .Values.rbac.namespaces | uniq | toJson }}
    verbs: [get]
  # Charts are rendered again when the cluster's APIs change.
  - {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [get, list, watch]}
  - {apiGroups: [apiregistration.k8s.io], resources: [apiservices], verbs: [get, list, watch]}
  # A claim's class says whether it waits for its first consumer.
  - {apiGroups: [storage.k8s.io], resources: [storageclasses], verbs: [get]}
  {{- range $resource, $names := dict "users" .Values.rbac.proxyUsers "groups" .Values.rbac.proxyGroups }}
  {{- if $names }}
  - apiGroups: [""]
    resources: [{{ $resource }}]
    {{- if not (has "*" $names) }}
    resourceNames: {{ toJson $names }}
    {{- end }}
    verbs: [impersonate]
  {{- end }}
  {{- end }}
  {{- with .Values.rbac.clusterRules }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ include "hubward.globalName" . }}
  labels:
    {{- include "hubward.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ include "hubward.globalName" . | quote }}}
{{ include "hubward.subjects" . }}
