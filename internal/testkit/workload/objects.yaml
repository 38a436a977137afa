{{- define "metadata" }}
metadata:
  name: {{ .Release.Name }}
  labels:
    app: {{ .Release.Name }}
    workload: bench
{{- end }}
apiVersion: apps/v1
kind: Deployment
{{- include "metadata" . }}
spec:
  # No pods, so that the API server's work is all that is measured.
  replicas: 0
  selector:
    matchLabels:
      app: {{ .Release.Name }}
  template:
    metadata:
      annotations:
        stamp: {{ .Values.stamp | quote }}
      labels:
        app: {{ .Release.Name }}
    spec:
      serviceAccountName: {{ .Release.Name }}
      containers:
        - name: web
          image: example.test/web:1
          envFrom:
            - configMapRef:
                name: {{ .Release.Name }}
          ports:
            - containerPort: 8080
---
apiVersion: v1
kind: ConfigMap
{{- include "metadata" . }}
data:
  place: {{ .Values.place | quote }}
  stamp: {{ .Values.stamp | quote }}
---
apiVersion: v1
kind: Service
{{- include "metadata" . }}
spec:
  clusterIP: None
  ports:
    - name: http
      port: 80
      targetPort: 8080
  selector:
    app: {{ .Release.Name }}
---
apiVersion: v1
kind: ServiceAccount
{{- include "metadata" . }}
