apiVersion: v1
kind: Service
metadata:
  {{- include "hubward.metadata" . | nindent 2 }}
  {{- with .Values.service.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ .Values.service.type }}
  selector:
    {{- include "hubward.selector" . | nindent 4 }}
  ports:
    - name: tls
      port: {{ int .Values.service.port }}
      targetPort: tls
      {{- with .Values.service.nodePort }}
      nodePort: {{ int . }}
      {{- end }}
