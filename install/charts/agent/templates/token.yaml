{{- if and .Values.token .Values.tokenSecret }}
{{- fail "set token or tokenSecret, not both" }}
{{- end }}
{{- with .Values.token -}}
apiVersion: v1
kind: Secret
metadata:
  name: hubward-join-token
  namespace: {{ quote $.Release.Namespace }}
  labels:
    {{- include "hubward.labels" $ | nindent 4 }}
data:
  token: {{ trim . | b64enc }}
{{- end }}
