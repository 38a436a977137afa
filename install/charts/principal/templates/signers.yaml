{{- with .Values.repo.allowedSigners -}}
{{- if $.Values.repo.allowedSignersConfigMap }}{{ fail "set repo.allowedSigners or repo.allowedSignersConfigMap, not both" }}{{ end -}}
apiVersion: v1
kind: ConfigMap
metadata:
  name: hubward-allowed-signers
  namespace: {{ quote $.Release.Namespace }}
  labels:
    {{- include "hubward.labels" $ | nindent 4 }}
data:
  allowed-signers: {{ quote . }}
{{- end }}
