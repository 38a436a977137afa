apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
data:
  env: {{ .Values.env | quote }}
  domain: {{ .Values.domain | quote }}
