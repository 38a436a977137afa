{{/* Both charts have this file. Edit the agent's; `make generate` copies it to the principal's. */}}

{{- define "hubward.selector" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
{{- end }}

{{- define "hubward.labels" -}}
{{ include "hubward.selector" . }}
app.kubernetes.io/part-of: hubward
{{- end }}

{{- define "hubward.metadata" -}}
name: {{ .Chart.Name }}
namespace: {{ quote .Release.Namespace }}
labels:
  {{- include "hubward.labels" . | nindent 2 }}
{{- end }}

{{/* Names outside the release's namespace carry it, so that two releases on a cluster do not collide. */}}
{{- define "hubward.globalName" -}}
{{ .Chart.Name }}:{{ .Release.Namespace }}
{{- end }}

{{- define "hubward.subjects" -}}
subjects:
  - kind: ServiceAccount
    name: {{ .Chart.Name }}
    namespace: {{ quote .Release.Namespace }}
{{- end }}

{{- define "hubward.image" -}}
{{ .Values.image.repository }}{{ with .Values.image.tag }}:{{ toString . }}{{ end }}
{{- end }}

{{- define "hubward.podMetadata" -}}
labels:
  {{- merge (include "hubward.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 2 }}
annotations:
  {{- merge (dict) .Values.podAnnotations (dict "prometheus.io/scrape" "true" "prometheus.io/port" "8080") | toYaml | nindent 2 }}
{{- end }}

{{- define "hubward.podSettings" -}}
serviceAccountName: {{ .Chart.Name }}
# Service links would come as variables named HUBWARD_..., which stand for flags.
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  seccompProfile: {type: RuntimeDefault}
{{- range $key := list "runAsUser" "runAsGroup" }}
{{- with get $.Values $key }}
  {{ $key }}: {{ int64 . }}
{{- end }}
{{- end }}
{{- range $key := list "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
{{- with get $.Values $key }}
{{ dict $key . | toYaml }}
{{- end }}
{{- end }}
{{- end }}

{{- define "hubward.containerSecurity" -}}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{- define "hubward.containerSettings" -}}
image: {{ include "hubward.image" . | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
{{ include "hubward.containerSecurity" . }}
resources:
  {{- toYaml .Values.resources | nindent 2 }}
{{- with .Values.envFrom }}
envFrom:
  {{- toYaml . | nindent 2 }}
{{- end }}
startupProbe:
  httpGet: {path: /healthz, port: ops}
  periodSeconds: 2
  failureThreshold: 60
livenessProbe:
  httpGet: {path: /healthz, port: ops}
  timeoutSeconds: 5
  failureThreshold: 6
readinessProbe:
  httpGet: {path: /readyz, port: ops}
  periodSeconds: 3
  timeoutSeconds: 3
{{- end }}

{{- define "hubward.env" -}}
- name: POD_NAMESPACE
  valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
{{- with .Values.env }}
{{ toYaml . }}
{{- end }}
{{- end }}
