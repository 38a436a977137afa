apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
data:
  host: {{ quote .Values.host }}
  replicas: {{ .Values.replicas | default 1 | quote }}
