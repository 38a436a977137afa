{{- with .Values.plugins.exec -}}
apiVersion: v1
kind: ConfigMap
metadata:
  name: hubward-exec-plugins
  namespace: {{ quote $.Release.Namespace }}
  labels:
    {{- include "hubward.labels" $ | nindent 4 }}
data:
  plugins.yaml: |
    {{- range $name, $spec := . }}
    ---
    {{- dict "apiVersion" "hubward.io/v1alpha1" "kind" "ExecPlugin" "metadata" (dict "name" $name) "spec" $spec | toYaml | nindent 4 }}
    {{- end }}
{{- end }}
