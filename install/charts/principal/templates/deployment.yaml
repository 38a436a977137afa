{{- $address := .Values.address | default (printf "%s.%s.svc:%d" .Chart.Name .Release.Namespace (int .Values.service.port)) -}}
{{- $signers := .Values.repo.allowedSignersConfigMap | default (.Values.repo.allowedSigners | empty | ternary "" "hubward-allowed-signers") -}}
{{- /* helm upgrade --reuse-values brings no new defaults. */ -}}
{{- $oidc := .Values.oidc | default dict -}}
{{- if and (not $oidc.issuer) (or $oidc.clientID $oidc.clientSecretName $oidc.caConfigMap) }}{{ fail "set oidc.issuer to the identity provider's URL" }}{{ end -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "hubward.metadata" . | nindent 2 }}
spec:
  replicas: {{ int .Values.replicas }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels:
      {{- include "hubward.selector" . | nindent 6 }}
  template:
    metadata:
      {{- include "hubward.podMetadata" . | nindent 6 }}
    spec:
      {{- include "hubward.podSettings" . | nindent 6 }}
      # The token is mounted by hand, so that the plugin sidecar does not get it.
      automountServiceAccountToken: false
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "hubward.selector" . | nindent 14 }}
      containers:
        - name: principal
          args:
            - principal
            - --namespace=$(POD_NAMESPACE)
            - {{ required "set repo.url to the control repo" .Values.repo.url | print "--repo=" | quote }}
            {{- with .Values.repo.revision }}
            - {{ print "--revision=" . | quote }}
            {{- end }}
            {{- with .Values.repo.pollInterval }}
            - {{ print "--poll-interval=" . | quote }}
            {{- end }}
            {{- if $signers }}
            - --allowed-signers=/etc/hubward/signers/allowed-signers
            {{- end }}
            - {{ print "--address=" $address | quote }}
            - --listen=:8443
            - --ops-listen=:8080
            # The brackets are for IPv6, and do IPv4 no harm.
            - --peer-address=[$(POD_IP)]:8443
            - --cache-dir=/var/cache/hubward
            - --log-format={{ .Values.logFormat }}
            {{- if .Values.tlsSecret }}
            - --tls-cert=/etc/hubward/tls/tls.crt
            - --tls-key=/etc/hubward/tls/tls.key
            {{- end }}
            {{- if .Values.plugins.exec }}
            - --plugin-socket=/run/hubward/plugins.sock
            {{- end }}
            {{- if $oidc.issuer }}
            - {{ print "--oidc-issuer=" $oidc.issuer | quote }}
            - {{ required "set oidc.clientID" $oidc.clientID | print "--oidc-client-id=" | quote }}
            {{- if $oidc.clientSecretName }}
            - --oidc-client-secret-file=/etc/hubward/oidc-client/client-secret
            {{- end }}
            {{- if $oidc.caConfigMap }}
            - --oidc-ca-file=/etc/hubward/oidc-ca/ca.crt
            {{- end }}
            {{- with $oidc.redirectURL }}
            - {{ print "--oidc-redirect-url=" . | quote }}
            {{- end }}
            {{- range $oidc.extraScopes }}
            - {{ print "--oidc-extra-scope=" . | quote }}
            {{- end }}
            {{- range $key := list "usernameClaim" "usernamePrefix" "groupsClaim" "groupsPrefix" }}
            {{- if hasKey $oidc $key }}
            - {{ print "--oidc-" (kebabcase $key) "=" (get $oidc $key) | quote }}
            {{- end }}
            {{- end }}
            {{- range $claim, $value := $oidc.requiredClaims }}
            - {{ print "--oidc-required-claim=" $claim "=" $value | quote }}
            {{- end }}
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            - name: POD_IP
              valueFrom: {fieldRef: {fieldPath: status.podIP}}
            {{- include "hubward.env" . | nindent 12 }}
          ports:
            - {name: tls, containerPort: 8443}
            - {name: ops, containerPort: 8080}
          {{- include "hubward.containerSettings" . | nindent 10 }}
          volumeMounts:
            - {name: service-account, mountPath: /var/run/secrets/kubernetes.io/serviceaccount, readOnly: true}
            - {name: cache, mountPath: /var/cache/hubward}
            - {name: tmp, mountPath: /tmp}
            {{- if $signers }}
            - {name: signers, mountPath: /etc/hubward/signers, readOnly: true}
            {{- end }}
            {{- if .Values.tlsSecret }}
            - {name: tls, mountPath: /etc/hubward/tls, readOnly: true}
            {{- end }}
            {{- if .Values.plugins.exec }}
            - {name: plugin-socket, mountPath: /run/hubward}
            {{- end }}
            {{- if $oidc.clientSecretName }}
            - {name: oidc-client, mountPath: /etc/hubward/oidc-client, readOnly: true}
            {{- end }}
            {{- if $oidc.caConfigMap }}
            - {name: oidc-ca, mountPath: /etc/hubward/oidc-ca, readOnly: true}
            {{- end }}
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
        {{- if .Values.plugins.exec }}
        - name: plugins
          image: {{ .Values.plugins.image | default (include "hubward.image" .) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command: [hubward]
          args:
            - plugin-server
            - --socket=/run/hubward/plugins.sock
            - --plugins=/etc/hubward/plugins/plugins.yaml
            - --log-format={{ .Values.logFormat }}
          {{- include "hubward.containerSecurity" . | nindent 10 }}
          resources:
            {{- toYaml .Values.plugins.resources | nindent 12 }}
          volumeMounts:
            - {name: plugin-socket, mountPath: /run/hubward}
            - {name: plugins, mountPath: /etc/hubward/plugins, readOnly: true}
            - {name: plugin-tmp, mountPath: /tmp}
        {{- end }}
      volumes:
        - name: service-account
          projected:
            sources:
              - serviceAccountToken: {path: token}
              - configMap: {name: kube-root-ca.crt}
        - {name: cache, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
        {{- with $signers }}
        - {name: signers, configMap: {name: {{ quote . }}}}
        {{- end }}
        {{- with .Values.tlsSecret }}
        - {name: tls, secret: {secretName: {{ quote . }}}}
        {{- end }}
        {{- if .Values.plugins.exec }}
        - {name: plugins, configMap: {name: hubward-exec-plugins}}
        - {name: plugin-socket, emptyDir: {}}
        - {name: plugin-tmp, emptyDir: {}}
        {{- end }}
        {{- with $oidc.clientSecretName }}
        - {name: oidc-client, secret: {secretName: {{ quote . }}}}
        {{- end }}
        {{- with $oidc.caConfigMap }}
        - {name: oidc-ca, configMap: {name: {{ quote . }}}}
        {{- end }}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "hubward.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "hubward.selector" . | nindent 6 }}
