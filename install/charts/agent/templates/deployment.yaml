{{- /* An unquoted off in a values file arrives as false. */}}
{{- $proxy := .Values.proxy | default "off" }}
{{- if and .Values.rbac.namespaces (not .Values.rbac.proxyUsers) }}
{{- $proxy = "off" }}
{{- end -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "hubward.metadata" . | nindent 2 }}
spec:
  # Two agents at once would both write the inventory.
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels:
      {{- include "hubward.selector" . | nindent 6 }}
  template:
    metadata:
      {{- include "hubward.podMetadata" . | nindent 6 }}
    spec:
      {{- include "hubward.podSettings" . | nindent 6 }}
      containers:
        - name: agent
          args:
            - agent
            - --namespace=$(POD_NAMESPACE)
            - --token-file=/etc/hubward/join/token
            - --ops-listen=:8080
            - --proxy={{ $proxy }}
            {{- if not .Values.proxySecrets }}
            - --proxy-secrets=false
            {{- end }}
            {{- with .Values.checkServices }}
            - --check-services={{ join "," . }}
            {{- end }}
            - --log-format={{ .Values.logFormat }}
            {{- with .Values.name }}
            - {{ print "--name=" . | quote }}
            {{- end }}
            {{- with .Values.principal }}
            - {{ print "--principal=" . | quote }}
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            {{- include "hubward.env" . | nindent 12 }}
          ports:
            - {name: ops, containerPort: 8080}
          {{- include "hubward.containerSettings" . | nindent 10 }}
          volumeMounts:
            - {name: join, mountPath: /etc/hubward/join, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: join
          secret:
            secretName: {{ .Values.tokenSecret | default "hubward-join-token" | quote }}
            # The agent removes the token once it has joined.
            optional: true
        - {name: tmp, emptyDir: {}}
