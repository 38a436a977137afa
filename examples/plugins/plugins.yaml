# The operator's side. With a principal, the ConfigMap and the Secret go in its namespace,
# and the ExecPlugin in the plugin server's file.
apiVersion: v1
kind: ConfigMap
metadata: {name: inventory}
data:
  baseUrl: http://127.0.0.1:4355
  token: $inventory:token
---
apiVersion: v1
kind: Secret
metadata: {name: inventory}
stringData: {token: example-token}
---
apiVersion: hubward.io/v1alpha1
kind: ExecPlugin
metadata: {name: assemble}
spec:
  command: [python3, tools/assemble.py]
  timeout: 30s
