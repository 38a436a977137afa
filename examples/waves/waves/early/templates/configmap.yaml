apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
data:
  greeting: {{ quote .Values.greeting }}
  host: {{ quote .Values.host }}
  version: {{ quote .Chart.AppVersion }}
