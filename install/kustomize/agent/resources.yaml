# Generated from install/charts/agent by "make generate".
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: hubward-agent
  namespace: "hubward"
  labels:
    app.kubernetes.io/name: hubward-agent
    app.kubernetes.io/part-of: hubward
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: hubward-agent:hubward
  labels:
    app.kubernetes.io/name: hubward-agent
    app.kubernetes.io/part-of: hubward
rules:
  # This is cluster-admin: the agent applies whatever the control repo says, and acts as each person who uses the proxy.
  - {apiGroups: ["*"], resources: ["*"], verbs: ["*"]}
  - {nonResourceURLs: ["*"], verbs: ["*"]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: hubward-agent:hubward
  labels:
    app.kubernetes.io/name: hubward-agent
    app.kubernetes.io/part-of: hubward
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "hubward-agent:hubward"}
subjects:
  - kind: ServiceAccount
    name: hubward-agent
    namespace: "hubward"

---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: hubward-agent
  namespace: "hubward"
  labels:
    app.kubernetes.io/name: hubward-agent
    app.kubernetes.io/part-of: hubward
spec:
  # Two agents at once would both write the inventory.
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels:
      app.kubernetes.io/name: hubward-agent
  template:
    metadata:
      labels:
        app.kubernetes.io/name: hubward-agent
        app.kubernetes.io/part-of: hubward
      annotations:
        prometheus.io/port: "8080"
        prometheus.io/scrape: "true"
    spec:
      serviceAccountName: hubward-agent
      # Service links would come as variables named HUBWARD_..., which stand for flags.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
        runAsUser: 65532
        runAsGroup: 65532
      containers:
        - name: agent
          args:
            - agent
            - --namespace=$(POD_NAMESPACE)
            - --token-file=/etc/hubward/join/token
            - --ops-listen=:8080
            - --proxy=full
            - --log-format=json
          env:
            - name: POD_NAMESPACE
              valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
          ports:
            - {name: ops, containerPort: 8080}
          image: "hubward:dev"
          imagePullPolicy: IfNotPresent
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          resources:
            limits:
              memory: 512Mi
            requests:
              cpu: 50m
              memory: 128Mi
          envFrom:
            - configMapRef:
                name: hubward-agent
                optional: true
          startupProbe:
            httpGet: {path: /healthz, port: ops}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: ops}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: ops}
            periodSeconds: 3
            timeoutSeconds: 3
          volumeMounts:
            - {name: join, mountPath: /etc/hubward/join, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: join
          secret:
            secretName: "hubward-join-token"
            # The agent removes the token once it has joined.
            optional: true
        - {name: tmp, emptyDir: {}}
